"""The containers that were made for one name: the current one, and those that are staged or retired."""

from __future__ import annotations

import json
from typing import Any

from . import _engine
from ._inspected import Container
from ._labels import CONTAINER, RELEASE


def listed() -> list[dict[str, Any]]:
    """Docker's short entry on each container with our labels."""
    entries: list[dict[str, Any]] = _engine.call(
        "GET", "/containers/json", all=1, filters=json.dumps({"label": [RELEASE]})
    )
    return [entry for entry in entries if entry["State"] != "removing"]


def current() -> list[Container]:
    """Each container of ours that bears its name."""
    names = sorted({entry["Labels"].get(CONTAINER, "") for entry in listed()} - {""})
    return [found for found in map(_engine.container, names) if found and found.is_current]


def aside(name: str, *states: str) -> list[Container]:
    """Those that do not bear the name. `states` are Docker's; none stands for all."""
    entries = [entry for entry in listed() if entry["Labels"].get(CONTAINER) == name]
    found = [_engine.container(entry["Id"]) for entry in entries if not states or entry["State"] in states]
    return [item for item in found if item and item.is_ours_as(name) and item.name != name]


def running_aside(name: str) -> list[str]:
    return sorted(item.name for item in aside(name, "running", "paused", "restarting"))
