"""Version strings of packages and drivers."""

from __future__ import annotations

import re
from typing import Iterable


def numbers(version: str) -> list[int]:
    """`1:2.5.014-3` gives 2, 5, 14, 3."""
    return [int(part) for part in re.findall(r"\d+", version.rpartition(":")[2])]


def is_release(version: str, wanted: str) -> bool:
    """Whether `version` is `wanted` or a build of it: 3.8.0.10-1 is of 3.8.0, and 3.8.01 is not."""
    return numbers(version)[: len(numbers(wanted))] == numbers(wanted)


def newest_of_release(versions: Iterable[str], wanted: str) -> str | None:
    return max((version for version in versions if is_release(version, wanted)), key=numbers, default=None)
