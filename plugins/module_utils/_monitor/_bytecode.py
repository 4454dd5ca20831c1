"""Python keeps no cache for an archive, and would compile the monitor's program twice in every tick."""

from __future__ import annotations

import io
import py_compile
import tempfile
import zipfile
from pathlib import Path


def added_to(program: bytes) -> bytes:
    """The sources stay, and another version of Python falls back on them."""
    buffer = io.BytesIO(program)
    with zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED) as archive, tempfile.TemporaryDirectory() as scratch:
        for name in archive.namelist():
            source, mode = archive.extract(name, scratch), py_compile.PycInvalidationMode.UNCHECKED_HASH
            py_compile.compile(source, f"{source}c", name, doraise=True, invalidation_mode=mode)
            archive.writestr(f"{name}c", Path(f"{source}c").read_bytes())
    return buffer.getvalue()
