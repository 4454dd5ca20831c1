"""A rollout's claim on a node, by which a second operator with another goal is told of the first."""

from __future__ import annotations

import time
from typing import Mapping

from .._base import _state
from .._base._errors import Deferred
from .._base._outcome import Outcome, Result
from . import _lease


def of_container(name: str) -> str:
    return f"container {name}"


def _record(subject: str) -> str:
    return f"claims/{subject.replace(' ', '-')}"


def _rival(subject: str, goal: str) -> Mapping[str, str] | None:
    """Two runs with one goal do each other no harm."""
    claim = _state.load(_record(subject))
    return claim if claim.get("expires", 0) > time.time() and claim.get("goal") != goal else None


def _in_words(claim: Mapping[str, str]) -> str:
    return f"{claim.get('who')} has been rolling out {claim.get('goal')} since {claim.get('since')}"


def require_unclaimed(subject: str, goal: str) -> None:
    rival = _rival(subject, goal)
    if rival:
        raise Deferred(_in_words(rival))


def place(lease: _lease.Lease, subject: str, goal: str, run: str, over: str | None) -> Result:
    """`run` names the controller's process. A rival's run and operator are the details, and either serves as `over`."""
    with _lease.alone():
        rival = _rival(subject, goal)
        if rival and rival.get("run") != run and over not in (rival.get("run", ""), rival.get("who", "")):
            return Result(Outcome.DEFERRED, _in_words(rival), details=[rival.get("run", ""), rival.get("who", "")])
        expires = int(time.time()) + lease.seconds
        _state.update(_record(subject), who=lease.owner, goal=goal, run=run, since=_state.now(), expires=expires)
    return Result(Outcome.PASSED, f"claimed for {goal}")


def lift(subject: str, goal: str) -> Result:
    with _lease.alone():
        if not _rival(subject, goal):
            _state.remove(_record(subject))
    return Result(Outcome.PASSED, f"no longer claimed for {goal}")
