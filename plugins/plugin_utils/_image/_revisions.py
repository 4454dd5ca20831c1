"""The revisions of the recipes, and which of them a host gets."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ...module_utils._base import _values
from .._core._settings import Variables, load_yaml

NAME = "swift_image_revision"
LATER = load_yaml(Path(__file__).parent / "data" / "revisions.yml")
ALL = (1, *LATER)
FIRST, NEWEST = ALL[0], ALL[-1]


def chosen(given: Variables) -> int | None:
    value = given[NAME]
    return None if value is None else int(_values.choice(NAME, value, list(map(str, ALL))))


def offer(revision: int) -> list[str]:
    """What the table tells a fleet that has adopted an older revision."""
    mends = "; ".join(f"revision {number} {data['mends']}" for number, data in LATER.items() if number > revision)
    return [
        f"The image stays at revision {revision} of its recipe, and {mends}. To take it, set {NAME}: {NEWEST} in the "
        f"inventory and run site.yml. To stay without this note, set it to {revision}."
    ] * bool(mends)


def wanted(given: Variables) -> int:
    return chosen(given) or given.run.revision(given["swift_container_name"]) or NEWEST


def adopting(given: Variables, revision: int) -> Variables:
    return Variables(given.look_up, replace(given.run, revision=lambda _container: revision))
