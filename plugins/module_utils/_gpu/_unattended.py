"""Keeps readings that a timer takes out of the way of jobs and of work on the driver."""

from __future__ import annotations

from typing import ContextManager

from .._base import _state
from .._base._files import locking
from .._base._processes import Process

UNIT = "metax-monitor"


def is_the_monitors(process: Process) -> bool:
    """A user's own unit may have the same name."""
    cgroup = process.read("cgroup")
    return "/user.slice/" not in cgroup and f"/system.slice/{UNIT}.service\n" in cgroup


def reading() -> ContextManager[bool]:
    """Gives False while the GPUs must be left alone."""
    return locking(_state.lock_folder("readings"), 0.1, shared=True)


def paused(seconds: float) -> ContextManager[bool]:
    """Waits for a reading that is under way. One that outlasts the wait is stuck, and no reason to give up."""
    return locking(_state.lock_folder("readings"), seconds)
