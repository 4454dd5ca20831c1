"""A node's support bundle, as an archive on the controller."""

from __future__ import annotations

import io
import re
import tarfile
import time
from collections.abc import Mapping
from pathlib import Path

from ...module_utils._base._files import write_atomically
from ._destinations import writable

SUFFIX = ".tar.gz"


def path_for(host: str, folder: str) -> Path:
    name = re.sub(r"[^\w.-]", "_", host) + time.strftime("-%Y%m%d-%H%M%S")
    return writable("metax_bundle_folder", f"{folder}/{name}{SUFFIX}")


def save(path: Path, files: Mapping[str, str]) -> None:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            data = text.encode(errors="replace")
            entry = tarfile.TarInfo(f"{path.name.removesuffix(SUFFIX)}/{name.replace('..', '_')}")
            entry.size, entry.mtime = len(data), int(time.time())
            archive.addfile(entry, io.BytesIO(data))
    write_atomically(path, buffer.getvalue(), 0o600)
