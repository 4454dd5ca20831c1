"""Whether a disk has room for what is to come."""

from __future__ import annotations

import shutil
from pathlib import Path

from ._errors import Refusal
from ._files import nearest_existing
from ._values import rough_size


def free_bytes(folder: str | Path) -> int:
    return shutil.disk_usage(nearest_existing(folder)).free


def require(folder: str | Path, needed: int, keep_free: int, hint: str = "") -> None:
    """What is kept free is for a running job's next checkpoint."""
    free = free_bytes(folder)
    if free < needed + keep_free:
        kept = f", and {rough_size(keep_free)} must stay free" * bool(keep_free)
        cause = f"{folder} has {free // 2**20} MiB free; {rough_size(needed)} is still to come{kept}"
        remedy = "Make room there" + ", or lower swift_image_keep_free" * bool(keep_free)
        raise Refusal(cause, f"{remedy}. {hint}".rstrip())
