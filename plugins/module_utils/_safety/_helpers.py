"""Tells a container's helpers from what people start through them.

Each helper has a session of its own, led by the shell that keeps it running. A kernel, a terminal and an SSH login
each begin another session, and any other child is work unless the helper had it from the start.
"""

from __future__ import annotations

import os
import re
from typing import NamedTuple, Sequence

from .._base import _processes, _state
from .._base._processes import Process
from .._base._values import digest
from .._docker._inspected import HELPERS, Container
from ._servers import among, oldest_first

# What the keeper runs between two starts of its helper.
PAUSE = ["sleep", "5"]
SECONDS_TO_DETACH = 10


class Helper(NamedTuple):
    name: str
    # The keeper's shells, and the one command that they run.
    shells: Sequence[Process]
    command: Sequence[Process]
    # What that command has started within its session.
    offspring: Sequence[Process]

    @property
    def has_ended(self) -> bool:
        return any(_words(item) == PAUSE for item in self.command)


def _words(process: Process) -> list[str]:
    return process.read("cmdline").split("\0")[:-1]


def _signature(process: Process) -> str:
    """Less the numbers and the options' values, since ports and temporary files differ from start to start."""
    return digest([process.name, [re.sub(r"\d+|=.*", "", word) for word in _words(process)]])


def running(container: Container, members: Sequence[Process]) -> list[Helper]:
    shells = {item: _words(item) for item in members if item.name == "sh"} if container.helpers else {}
    # A keeper's words are sh, -c, its script, and the helper's name.
    names = {item: words[3] for item, words in shells.items() if words[3:] and words[2].startswith(HELPERS)}
    found = []
    for keeper in (item for item in names if item.pid == item.session and names[item] in container.helpers):
        session = [item for item in members if item.session == keeper.pid]
        own = oldest_first([item for item in session if item in names])
        command = [item for item in session if item not in own and item.parent in [shell.pid for shell in own]]
        offspring = _processes.with_descendants(command, session)[len(command) :]
        found.append(Helper(names[keeper], own, command, oldest_first(offspring)))
    return found


def record_workers(container: Container, helpers: Sequence[Helper]) -> None:
    """Call this only when a new container that we have just started has come to rest."""
    signatures = [_signature(item) for helper in helpers for item in helper.offspring]
    _state.update(_state.of_proof(container.id), helper_workers=signatures)


def _daemons(container: Container, helpers: Sequence[Helper], members: Sequence[Process]) -> list[Process]:
    """What a helper has left behind that went into the background at its first start, as sshd does without -D."""
    second, keepers = os.sysconf("SC_CLK_TCK"), [item for helper in helpers for item in helper.shells]
    lives = [(helper.shells[0].started, helper.command[0].started + second) for helper in helpers if helper.has_ended]
    brief = [(start, end) for start, end in lives if end - start <= SECONDS_TO_DETACH * second]
    orphans = [item for item in members if item.parent == container.pid and item not in keepers]
    found = [item for item in orphans if any(start <= item.started <= end for start, end in brief)]
    return _processes.with_descendants(found, members)


def harmless(container: Container, members: Sequence[Process], unserved: bool) -> list[Process]:
    helpers = running(container, members)
    offspring = [item for helper in helpers for item in helper.offspring]
    recorded = _state.load(_state.of_proof(container.id)).get("helper_workers", []) if offspring else []
    own = [item for helper in helpers for item in (*helper.shells, *helper.command)]
    return own + among(recorded, offspring, _signature) + (_daemons(container, helpers, members) if unserved else [])


def silent(container: Container) -> list[str]:
    """The helpers of a running container that have a port, and do not listen on it."""
    ports = {name: port for name, port in container.helpers.items() if port and container.running}
    listening = _processes.listening_ports(container.pid) if ports else set()
    return [name for name, port in ports.items() if port not in listening]
