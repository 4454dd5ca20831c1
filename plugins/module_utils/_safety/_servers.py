"""Tells a server's own workers from the jobs that it has been asked to run."""

from __future__ import annotations

import hashlib
import os
import re
import socket
import time
from collections import Counter
from contextlib import suppress
from datetime import datetime, timezone
from typing import Callable, Iterator, Sequence
from urllib.parse import urlsplit

from .._base import _processes, _state
from .._base._processes import Process
from .._docker._inspected import Container

# The most that is granted to a start that nobody watched. A switch's time includes the site's commands.
LONGEST_START = 120


def _signature(process: Process) -> str:
    """What a process runs, less the numbers, since ports and descriptors differ from start to start."""
    return hashlib.sha256(re.sub(r"\d+", "", process.name + process.read("cmdline")).encode()).hexdigest()[:16]


def oldest_first(processes: Sequence[Process]) -> list[Process]:
    return sorted(processes, key=lambda item: (item.started, item.pid))


def among(recorded: Sequence[str], processes: Sequence[Process], sign: Callable[[Process], str]) -> list[Process]:
    """The first processes that fit the recorded signatures, one for each."""
    places, found = Counter(recorded), []
    for process in processes:
        signature = sign(process)
        if places[signature]:
            places[signature] -= 1
            found.append(process)
    return found


def command_of(container: Container, members: Sequence[Process]) -> list[Process]:
    """The process that the container's init started first, if it has one."""
    return oldest_first([item for item in members if item.parent == container.pid])[:1]


def _offspring(container: Container, members: Sequence[Process]) -> list[Process]:
    return oldest_first(_processes.with_descendants(command_of(container, members), members)[1:])


def record_workers(container: Container) -> None:
    """Call this only when a server that we have just started first answers. It cannot have been given a job yet."""
    members = [item for item in _processes.living() if item.is_in_container(container.id)]
    _state.update(_state.of_proof(container.id), workers=[_signature(item) for item in _offspring(container, members)])


def _seconds(stamp: str) -> float:
    return datetime.fromisoformat(stamp[:19]).replace(tzinfo=timezone.utc).timestamp()


def _is_closed(url: str) -> bool:
    address = urlsplit(url)
    try:
        socket.create_connection((address.hostname, address.port or socket.getservbyname(address.scheme)), 2).close()
    except OSError as error:
        return isinstance(error, ConnectionRefusedError)
    return False


def is_crashing(container: Container) -> bool:
    """Whether Docker keeps restarting the server, and this start has not opened its port, and so has no job."""
    check = _state.load(_state.of_proof(container.id)).get("verification", {}) if container.restarts > 1 else {}
    if not check.get("ready_url") or time.time() - _seconds(container.started_at) > check["ready_timeout"]:
        return False
    return _is_closed(check["ready_url"])


def _watched_starts(name: str) -> Iterator[tuple[float, float]]:
    """When each audited operation that waited for this server began and ended."""
    titles, began = (f"the launch of {name}", f"switch {name}", f"rollback {name}"), None
    for entry in _state.audited():
        if entry.get("what") in titles:
            with suppress(KeyError, TypeError, ValueError):
                if began and entry["event"] in ("passed", "unverified"):
                    yield began, _seconds(entry["when"])
                began = _seconds(entry["when"]) if entry["event"] == "begin" else None


def _seconds_until_ready(container: Container) -> float:
    """From the audit log, whose times are whole seconds. For an unwatched start, what the first start took."""
    spans, started = list(_watched_starts(container.family)), _seconds(container.started_at)
    for began, ended in spans:
        if began <= started <= ended:
            return ended + 1 - started
    own = [span for span in spans if span[1] >= _seconds(container.created_at)] or spans[-1:]
    return min(own[0][1] + 1 - own[0][0], LONGEST_START) if own else 0


def workers(container: Container, members: Sequence[Process]) -> list[Process]:
    """The descendants of a server that are part of it."""
    offspring = _offspring(container, members)
    if not offspring:
        return []
    recorded = _state.load(_state.of_proof(container.id)).get("workers")
    if recorded is None:
        ready = command_of(container, members)[0].started + _seconds_until_ready(container) * os.sysconf("SC_CLK_TCK")
        return [item for item in offspring if item.started < ready]
    return among(recorded, offspring, _signature)
