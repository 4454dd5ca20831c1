"""Tells a site's agents, which may hold a GPU on an idle node, from its jobs."""

from __future__ import annotations

import re
import threading
from typing import Sequence

from .._base._processes import Process
from .._docker import _engine

NAME_LENGTH = 15  # The kernel keeps no more of a process's name.
SECONDS_TO_READ = 5
# The interpreter, and those of its options that leave the program to the next word.
PYTHON = re.compile(r"^python[\d.]*\0(-[bBEIOPqsSu]+\0|-[WX]\0?[^\0]+\0)*")
NO_PROGRAM = re.compile(r"python\0(-\w*\0)*")


def _command(words: Sequence[str]) -> str:
    return PYTHON.sub("python\0", "\0".join([words[0].rpartition("/")[2], *words[1:], ""]))


def _starts(entries: Sequence[str]) -> tuple[str, ...]:
    """Only the start of a command line counts: any word may stand among a job's arguments."""
    lines = [item.split() if len(item.split()) > 1 else ["python", "-m", item.replace("-", "_")] for item in entries]
    return tuple(start for start in map(_command, lines) if not NO_PROGRAM.fullmatch(start))


def _running(starts: tuple[str, ...], processes: Sequence[Process]) -> list[Process]:
    """Reading the command line of a process that is stuck in the driver can block. It then counts as a job."""
    found: list[Process] = []
    matching = (item for item in processes if _command(item.read("cmdline").split("\0")).startswith(starts))
    reader = threading.Thread(target=found.extend, args=(matching,), daemon=True)
    reader.start()
    reader.join(SECONDS_TO_READ)
    return found[:]


def _own_processes(name: str, processes: Sequence[Process]) -> list[Process]:
    """`docker exec` begins a session of its own, which a job keeps even when the container's init adopts it."""
    container = _engine.container(name) if _engine.is_present() else None
    if not container or container.is_ours:
        return []
    sessions = [item.session for item in processes if item.pid == container.pid]
    return [item for item in processes if item.session in sessions and item.is_in_container(container.id)]


def others(
    holders: Sequence[Process], allowed: Sequence[str], containers: Sequence[str], processes: Sequence[Process]
) -> list[Process]:
    """The holders that are no agents. `processes` are all of the node's."""
    left = [item for item in holders if item.name not in {name[:NAME_LENGTH] for name in allowed}]
    if not left:
        return []
    agents = _running(_starts(allowed), left)
    agents += [item for name in containers for item in _own_processes(name, processes)]
    return [item for item in left if item not in agents]
