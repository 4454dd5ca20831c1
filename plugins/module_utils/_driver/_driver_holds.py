"""Which holds on the driver's packages are ours, and lifting those for an installer that may obey them."""

from __future__ import annotations

from typing import Collection, Sequence

from .._base import _state
from .._packages import _package_holds
from .._packages._package_holds import RECORD


def _note(key: str, names: Sequence[str]) -> None:
    if _state.load(RECORD).get(key) != sorted(set(names)):
        _state.update(RECORD, **{key: sorted(set(names))})


def take_stock(names: Sequence[str], manager: str) -> set[str]:
    """Returns those of the packages that the site holds."""
    held = set(names).intersection(_package_holds.held_by(manager)) if names else set()
    if names and "placed" not in _state.load(RECORD):
        # Release 0.1.0 kept no record, and held all of the packages or none.
        _note("placed", names if held == set(names) else [])
    return held.difference(_state.load(RECORD).get("placed", []))


def place(names: Sequence[str], manager: str, theirs: Collection[str] = ()) -> None:
    """Holds these packages, and those whose hold was lifted. A hold of the site's stays theirs when we put it back."""
    take_stock(names, manager)
    record = _state.load(RECORD)
    wanted = {*names, *_package_holds.holdable(record.get("lifted", []), manager)}
    missing = sorted(wanted.difference(_package_holds.held_by(manager))) if wanted else []
    if missing:
        # The record comes first, since a kill may follow.
        _note("placed", [name for name in (*record.get("placed", []), *missing) if name not in theirs])
        _package_holds.mark(missing, manager, hold=True)
    if "lifted" in record:
        _state.update(RECORD, lifted=None)


def lift(manager: str) -> None:
    record = _state.load(RECORD)
    held = _package_holds.held_by(manager) if record else []
    ours = [name for name in record.get("placed", []) if name in held]
    if ours:
        _note("lifted", [*record.get("lifted", []), *ours])
        _package_holds.mark(ours, manager, hold=False)
