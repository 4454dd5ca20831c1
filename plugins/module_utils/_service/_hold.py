"""A hold keeps disruptive work off a node until an operator clears it. Setting one takes no lock."""

from __future__ import annotations

from .._base import _state
from .._base._errors import Refusal
from .._base._outcome import Outcome, Result


def current() -> dict[str, str] | None:
    return _state.load("hold") or None


def _in_words(hold: dict[str, str]) -> str:
    """On one line, since a row shows only a message's first."""
    return " ".join(f"held by {hold.get('who')} since {hold.get('when')}: {hold.get('why')}".split())


def describe() -> str | None:
    hold = current()
    return _in_words(hold) if hold else None


def place(who: str, why: str | None, dry: bool) -> Result:
    if not why or not why.strip():
        raise Refusal("A hold needs a reason", "Give it like -e 'metax_hold_reason=\"new riser\"'.")
    existing, new = describe(), {"who": who, "when": _state.now(), "why": why}
    if existing:
        return Result(Outcome.PASSED, f"already {existing}")
    if not dry:
        _state.update("hold", **new)
        _state.try_audit("hold", who=who, said=why)
    return Result(Outcome.PLANNED if dry else Outcome.PASSED, _in_words(new), True)


def clear(who: str, dry: bool) -> Result:
    existing = describe()
    if not existing:
        return Result(Outcome.PASSED, "had no hold")
    if not dry:
        _state.remove("hold")
        _state.try_audit("unhold", who=who, said=existing)
    return Result(Outcome.PLANNED if dry else Outcome.PASSED, f"no longer {existing}", True)
