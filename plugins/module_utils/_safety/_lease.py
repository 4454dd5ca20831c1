"""The node's lock. It belongs to the process that acts, and is free again when that ends or its time is up."""

from __future__ import annotations

import os
import threading
import time
from contextlib import ExitStack, contextmanager
from typing import Iterator, NamedTuple

from .._base import _processes, _state
from .._base._errors import Deferred
from .._base._files import exclusively, locking

ARGUMENT = {
    "type": "dict",
    "required": True,
    "options": {"owner": {"type": "str", "required": True}, "seconds": {"type": "int", "default": 7200}},
}
# Longer than a survey for a job, in which torch alone may take two minutes.
QUEUE_SECONDS = 300


class Lease(NamedTuple):
    owner: str = "an operator"
    seconds: int = 7200


@contextmanager
def alone() -> Iterator[None]:
    """Makes reading and writing the lock, or a claim, one step."""
    _state.STATE_DIR.mkdir(parents=True, exist_ok=True)
    with exclusively(_state.STATE_DIR, 30):
        yield


@contextmanager
def preparing_a_job() -> Iterator[None]:
    """Runs that survey the node for a job or start one take turns, since to the gate each looks like work.

    Enter it before the node's lock. It guards nothing: a run that gets no turn goes on, and the gate decides.
    """
    with ExitStack() as stack:
        folder = _state.STATE_DIR / _state.of_container("")
        if folder.is_dir():
            stack.enter_context(locking(folder, QUEUE_SECONDS))
        yield


def other_holder() -> str | None:
    """Who has the lock, in words, unless it is free or this process has it."""
    lease = _state.load("lock")
    if lease.get("expires", 0) < time.time():
        return None
    process = lease.get("process")
    if process == _processes.myself().identity() or process not in {item.identity() for item in _processes.living()}:
        return None
    return f"locked by {lease.get('owner')} for {lease.get('purpose')} since {lease.get('since')}"


@contextmanager
def held(lease: Lease, purpose: str) -> Iterator[None]:
    me = _processes.myself().identity()
    # Its successor must not find the last holder still at work.
    watchdog = threading.Timer(lease.seconds, os._exit, [1])
    watchdog.daemon = True
    with alone():
        _state.check_all()
        other = other_holder()
        if other:
            raise Deferred(other)
        expires = int(time.time()) + lease.seconds + 2
        _state.update("lock", owner=lease.owner, purpose=purpose, since=_state.now(), expires=expires, process=me)
    watchdog.start()
    try:
        yield
    finally:
        watchdog.cancel()
        with alone():
            if _state.load("lock").get("process") == me:
                _state.remove("lock")
