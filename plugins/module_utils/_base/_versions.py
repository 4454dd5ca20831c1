"""Version strings of packages and drivers."""

from __future__ import annotations

import re
from typing import Iterable

# The MACA releases whose driver has another number.
DRIVER_OF_MACA = {"3.10.1": "3.100.0"}


def numbers(version: str) -> list[int]:
    """`1:2.5.014-3` gives 2, 5, 14, 3."""
    return [int(part) for part in re.findall(r"\d+", version.rpartition(":")[2])]


def kernel_order(release: str) -> list[list[tuple[int, int, str]]]:
    """Sorts as rpm does: a number beats letters, so that 553.5.1.el8_10 is newer than 553.el8_10."""
    parts = [re.findall(r"\d+|[a-zA-Z]+", part) for part in release.split("-", 1)]
    return [[(1, int(word), "") if word.isdigit() else (0, 0, word) for word in part] for part in parts]


def is_release(version: str, wanted: str) -> bool:
    """Whether `version` is `wanted` or a build of it: 3.8.0.10-1 is of 3.8.0, and 3.8.01 is not."""
    return numbers(version)[: len(numbers(wanted))] == numbers(wanted)


def driver_for(maca: str) -> str:
    """The release of the driver that goes with a release of MACA, or with a build of it."""
    return next((driver for known, driver in DRIVER_OF_MACA.items() if is_release(maca, known)), maca)


def newest_of_release(versions: Iterable[str], wanted: str) -> str | None:
    return max((version for version in versions if is_release(version, wanted)), key=numbers, default=None)
