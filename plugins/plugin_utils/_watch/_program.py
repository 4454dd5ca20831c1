"""The node's own code as one archive that Python runs, with no need for Ansible."""

from __future__ import annotations

import hashlib
import io
import zipfile
from functools import cache

from .._core._settings import ROOT

PACKAGE = "metax_fleet"
MAIN = f"from {PACKAGE}._agent._tick import main\n\nmain()\n"


@cache
def _files() -> dict[str, bytes]:
    tree = ROOT / "plugins" / "module_utils"
    files = {"__main__.py": MAIN.encode(), f"{PACKAGE}/__init__.py": b""}
    for path in sorted(tree.glob("*/*.py")):
        files[f"{PACKAGE}/{path.parent.name}/__init__.py"] = b""
        files[f"{PACKAGE}/{path.parent.name}/{path.name}"] = path.read_bytes()
    return files


def version() -> str:
    """Of the sources, since two controllers may compress them differently."""
    return hashlib.sha256(b"\0".join(name.encode() + text for name, text in _files().items())).hexdigest()[:12]


def packed() -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in _files().items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
