"""The offline bundle that a run installs from, as the planners know it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypedDict

from ...module_utils._base._errors import Refusal
from ...module_utils._transfer._manifest import Part

# On the play's board, under the bundle's folder. Each part's listing is there under the part's name.
BUNDLE = "bundle"
CONTROLLER = "the controller"
REFILL = "Run bundle.yml with this inventory, and carry the offline bundle in again."


class Opened(TypedDict):
    folder: str
    # The arguments of a `Host` for the node that has it, unless the controller has.
    holder: dict[str, Any] | None
    # Without their listings.
    parts: dict[str, Part]
    trouble: str | None


def lacks(folder: str, what: str) -> Refusal:
    return Refusal(f"The offline bundle {folder} lacks {what}", REFILL)


def few(items: Sequence[str]) -> str:
    return ", ".join(items[:4]) + f" and {len(items) - 4} more" * (len(items) > 4)
