"""Which of a container's processes are work."""

from __future__ import annotations

import time
from typing import NamedTuple, Sequence

from .._base import _processes
from .._base._processes import Process
from .._docker import _engine
from .._docker._inspected import IDLE_COMMAND, Container
from . import _helpers, _servers

# Docker takes a moment to notice that a container has ended.
SECONDS_TO_NOTICE = 3


class Members(NamedTuple):
    processes: Sequence[Process] = ()
    work: Sequence[Process] = ()


def _harmless(container: Container, members: Sequence[Process], unserved: bool) -> list[Process]:
    if not container.has_init:
        return []
    command = _servers.command_of(container, members)
    if not container.serves:
        # The script that starts the helpers takes the first four words, and then becomes the rest.
        return command if container.command[4 if container.helpers else 0 :] == IDLE_COMMAND else []
    if unserved or _servers.is_crashing(container):
        return _processes.with_descendants(command, members)
    return command + _servers.workers(container, members)


def of(name_or_id: str, unserved: bool = False) -> Members:
    """With `unserved`, the caller has watched this server since its start, and it has never answered."""
    deadline = time.monotonic() + SECONDS_TO_NOTICE
    container = _engine.container(name_or_id)
    while True:
        if not container or not container.running or container.restarting:
            return Members()
        members = [item for item in _processes.living() if item.is_in_container(container.id)]
        if container.pid in [item.pid for item in members]:
            harmless = _harmless(container, members, unserved) + _helpers.harmless(container, members, unserved)
            others = [item for item in members if item.pid != container.pid or not container.has_init]
            return Members(members, [item for item in others if item not in harmless])
        if time.monotonic() > deadline:
            raise OSError(f"the processes of container {container.name} cannot be seen")
        time.sleep(0.1)
        with _engine.remembering(None):
            container = _engine.container(name_or_id)
