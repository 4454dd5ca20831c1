"""The monitor's policy and history. They lie in a folder of their own, so damage there holds up no other work."""

from __future__ import annotations

from dataclasses import fields
from pathlib import Path
from typing import Any, Dict

from .._base import _state
from ._history import History

POLICY, HISTORY = "monitor/policy", "monitor/history"
# The controller's _watch/_plan_monitor.py has its shape.
Policy = Dict[str, Any]


def folder() -> Path:
    return _state.STATE_DIR / "monitor"


def load_history() -> History:
    stored = _state.load(HISTORY)
    return History(**{item.name: stored[item.name] for item in fields(History) if item.name in stored})


def save_history(history: History) -> None:
    _state.update(HISTORY, **vars(history))
