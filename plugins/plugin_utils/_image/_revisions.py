"""The revisions of the recipes, and which of them a host gets."""

from __future__ import annotations

from pathlib import Path

from ...module_utils._base import _values
from .._core._settings import Variables, load_yaml

NAME = "swift_image_revision"
LATER = load_yaml(Path(__file__).parent / "data" / "revisions.yml")
FIRST, NEWEST = 1, max(LATER)


def chosen(given: Variables) -> int | None:
    value = given[NAME]
    return None if value is None else int(_values.choice(NAME, value, [str(number) for number in (FIRST, *LATER)]))


def wanted(given: Variables) -> int:
    return chosen(given) or given.run.revision or NEWEST
