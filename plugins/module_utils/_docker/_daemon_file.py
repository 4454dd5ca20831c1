"""Reads and writes files in the format of daemon.json. None stands for no file."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Mapping

from .._base._errors import Refusal
from .._base._files import write_atomically


def content_of(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def decoded(content: bytes | None) -> dict[str, object]:
    config = json.loads((content or b"").decode("utf-8-sig", "replace").strip() or "{}")
    if not isinstance(config, dict):
        raise ValueError("it does not hold an object")
    return config


def encoded(config: Mapping[str, object]) -> bytes:
    return json.dumps(config, indent=2).encode() + b"\n"


def load(path: Path) -> dict[str, object]:
    try:
        return decoded(content_of(path))
    except ValueError as error:
        raise Refusal(f"{path} is not valid JSON ({error})", "Mend it by hand; it was left as it is.") from error


def mode_of(path: Path) -> int:
    return path.stat().st_mode & 0o777 if path.exists() else 0o644


def put(path: Path, content: bytes | None) -> None:
    if content is not None:
        write_atomically(path, content, mode_of(path))
    elif path.exists():
        path.unlink()
