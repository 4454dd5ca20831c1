"""Runs an operation on a node: detached from SSH, under the lock, and audited."""

from __future__ import annotations

import json
import os
import traceback
from typing import Callable

from .._base import _login, _state
from .._base._errors import Deferred, Refusal, refusal_of
from .._base._outcome import Outcome, Result
from . import _lease
from ._lease import Lease

Work = Callable[[], Result]


def attempt(work: Work) -> Result:
    """The result of the work, also where it raises."""
    try:
        return work()
    except Deferred as reason:
        return Result(Outcome.DEFERRED, str(reason))
    except Refusal as refusal:
        return Result(Outcome.FAILED, str(refusal))
    except OSError as error:
        return Result(Outcome.FAILED, str(refusal_of(error)))
    except Exception as error:
        return Result(Outcome.FAILED, f"{error}. Mend that, then run this again.\n{traceback.format_exc()}")


def _leave_ssh() -> None:
    os.setsid()
    os.chdir("/")
    for stream in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    _login.leave()


def _detached(work: Work) -> Result:
    reading, writing = os.pipe()
    if os.fork() == 0:
        try:
            os.close(reading)
            _leave_ssh()
            with os.fdopen(writing, "w") as answer:
                json.dump(attempt(work), answer)
        finally:
            os._exit(0)
    os.close(writing)
    # The lease bounds this wait, and work without one has deadlines of its own.
    with os.fdopen(reading) as answer:
        text = answer.read()
    if not text:
        ended = "The work on the node was killed or outlasted metax_lock_timeout. Run this again to finish or undo it."
        return Result(Outcome.FAILED, ended, True)
    outcome, *rest = json.loads(text)
    return Result(Outcome(outcome), *rest)


def _audit_end(done: Result, who: str, title: str) -> None:
    _state.try_audit(done.outcome.value, who=who, what=title, said=done.msg.partition("\n")[0])


def _locked(lease: Lease, title: str, work: Work) -> Result:
    with _lease.held(lease, title):
        _state.audit("begin", who=lease.owner, what=title)
        done = attempt(work)
        _audit_end(done, lease.owner, title)
        return done


def perform(lease: Lease, title: str, work: Work) -> Result:
    return _detached(lambda: _locked(lease, title, work))


def perform_unwatched(lease: Lease, title: str, work: Work, keep: Callable[[Result], None]) -> None:
    """Returns at once. `keep` gets the result, once the lock is free again."""
    if os.fork() == 0:
        try:
            _leave_ssh()
            keep(attempt(lambda: _locked(lease, title, work)))
        finally:
            os._exit(0)


def perform_beside_the_lock(who: str, title: str, work: Work) -> Result:
    """For a way out, which no lock, damaged file of other work or full disk may block."""

    def audited() -> Result:
        _state.try_audit("begin", who=who, what=title)
        done = attempt(work)
        _audit_end(done, who, title)
        return done

    return _detached(audited)
