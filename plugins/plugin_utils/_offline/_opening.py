"""Checks a bundle against its manifest, once in a play, and remembers on the controller which files were sound."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ...module_utils._base._files import write_atomically
from ...module_utils._base._values import digest
from ...module_utils._transfer import _manifest
from .._transfer._bundle import few

STAMPS = "~/.cache/gpufleet-metax/bundles"


def _path(host: str, folder: str) -> Path:
    return Path(STAMPS).expanduser() / f"{digest([host, folder])}.json"


def stamps(host: str, folder: str) -> list[str]:
    with suppress(OSError, ValueError):
        return list(json.loads(_path(host, folder).read_bytes()))
    return []


def keep_stamps(host: str, folder: str, found: list[str]) -> None:
    """Without them, the next run merely reads the files again."""
    with suppress(OSError):
        write_atomically(_path(host, folder), json.dumps(found).encode())


def complaint(host: str, folder: str, faults: Mapping[str, str]) -> str | None:
    if not faults:
        return None
    said = few([f"{name} {fault}" for name, fault in sorted(faults.items())])
    return f"In the offline bundle {folder} on {host}, {said}. Nothing was changed. {_manifest.AGAIN}"
