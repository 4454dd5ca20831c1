"""Decides whether a build may start."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from .._base._errors import Deferred
from .._base._outcome import Outcome, Result
from .._safety import _gate, _lease
from . import _build


class Clearance(NamedTuple):
    cleared: bool
    # Whether this very build is already under way.
    running: bool
    gate: str

    def as_dict(self) -> dict[str, object]:
        waits = Result(Outcome.DEFERRED, f"the image was not built; {self.gate}")
        return {"changed": False, **self._asdict(), **({} if self.cleared or self.running else waits.as_dict())}


def ask(folder: Path, gate: _gate.Policy, lease: _lease.Lease) -> Clearance:
    """Asks under the node's lock. When it clears a build, it moves the last attempt's log aside."""
    try:
        with _lease.held(lease, "the start of a build"):
            verdict, running = _gate.ask(gate, _gate.Purpose.BUILD), _build.is_running(folder)
            cleared = verdict.passes and not running
            if cleared:
                _build.reset(folder)
            return Clearance(cleared, running, str(verdict))
    except Deferred as holder:
        return Clearance(False, _build.is_running(folder), f"busy: {holder}")
