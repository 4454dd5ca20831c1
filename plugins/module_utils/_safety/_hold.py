"""A hold keeps all disruptive work off a node until an operator clears it."""

from __future__ import annotations

from typing import Any

from .._base import _state
from .._base._errors import Refusal
from ._gate import describe_hold
from ._operation import Result, result


def hold(params: dict[str, Any], dry: bool) -> Result:
    if not (params["why"] or "").strip():
        raise Refusal("A hold needs a reason", "Give it like -e 'metax_hold_reason=\"new riser\"'.")
    existing, new = _state.load("hold"), {"who": params["who"], "when": _state.now(), "why": params["why"]}
    if existing:
        return result("passed", f"already {describe_hold(existing)}")
    if not dry:
        _state.update("hold", **new)
        _state.audit("hold", who=params["who"], said=params["why"])
    return result("planned" if dry else "passed", describe_hold(new), True)


def unhold(params: dict[str, Any], dry: bool) -> Result:
    existing = _state.load("hold")
    if not existing:
        return result("passed", "had no hold")
    if not dry:
        _state.remove("hold")
        _state.audit("unhold", who=params["who"], said=describe_hold(existing))
    return result("planned" if dry else "passed", f"no longer {describe_hold(existing)}", True)
