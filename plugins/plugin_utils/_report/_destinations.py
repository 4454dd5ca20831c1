"""The files on the controller that a run is to write."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from ...module_utils._base._errors import Refusal
from .._core._settings import Variables


def writable(name: str, value: str) -> Path:
    path = Path(value).expanduser().absolute()
    existing = next(parent for parent in path.parents if parent.exists())
    if path.is_dir() or not existing.is_dir() or not os.access(existing, os.W_OK):
        raise Refusal(f"{name} names {path}, which cannot be written", "Name a file in a folder that you may write to.")
    return path


@dataclass(frozen=True)
class Destinations:
    json: Path | None
    prometheus: Path | None
    html: Path | None

    @classmethod
    def read(cls, given: Variables) -> Destinations:
        names = [f"metax_report_{kind}" for kind in ("json", "prometheus", "html")]
        return cls(*(given.parsed(name, writable) if given[name] else None for name in names))
