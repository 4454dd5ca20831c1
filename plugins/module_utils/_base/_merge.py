"""Joins nested settings: mappings by key, and lists by adding what is missing."""

from __future__ import annotations

from typing import Any


def merged(current: Any, wanted: Any) -> Any:
    if isinstance(current, dict) and isinstance(wanted, dict):
        return {**current, **{key: merged(current.get(key), value) for key, value in wanted.items()}}
    if isinstance(current, list) and isinstance(wanted, list):
        return current + [item for item in wanted if item not in current]
    return wanted
