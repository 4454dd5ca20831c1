"""An image as a compressed archive beside a small JSON file that describes it."""

from __future__ import annotations

import errno
import json
import os
import re
from contextlib import contextmanager, suppress
from http.client import HTTPException
from pathlib import Path
from typing import Any, Iterator

from .._base._errors import Refusal, tail
from .._base._files import read_text, sha256_of, write_atomically
from .._base._process import run, which
from .._docker import _engine, _images
from .._transfer._http import Open, Unavailable, download, size_at
from .._transfer._listing import of_folder

FORMAT = 1
SQUASHED = "NFS treats root as nobody by default (root_squash). Give that user access, export with no_root_squash"
REMEDIES = {
    errno.EACCES: SQUASHED,
    errno.EPERM: SQUASHED,
    errno.EROFS: "Mount it for writing",
    errno.ENOSPC: "Make room",
}
SUFFIX = ".tar.gz"


def _stem(reference: str) -> str:
    return re.sub(r"[/:]", "_", reference)


def described_at(location: str, reference: str) -> str:
    """The first address that a node asks for."""
    return location.partition("#")[0] if "#" in location else f"{location}/{_stem(reference)}.json"


def _stamp(path: Path) -> list[int] | None:
    return [path.stat().st_size, path.stat().st_mtime_ns] if path.exists() else None


@contextmanager
def _using(folder: str, variable: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = REMEDIES.get(error.errno or 0, "Mend that")
        cause = f"The folder {folder} cannot be used ({error.strerror or error})"
        raise Refusal(cause, f"{remedy}, or set {variable} to another folder.") from error


def export(reference: str, folder: str, room: _images.Room, timeout: int) -> dict[str, object]:
    with _using(folder, "swift_image_archive_folder"):
        return _export(reference, folder, room, timeout)


def _saved(archive: Path, described: Path, changed: bool) -> dict[str, object]:
    description = json.loads(described.read_bytes())
    files = {archive.name: (description["bytes"], description["sha256"]), **of_folder(archive.parent, [described.name])}
    return {"changed": changed, "path": str(archive), "files": files}


def _export(reference: str, folder: str, room: _images.Room, timeout: int) -> dict[str, object]:
    image = _images.describe(reference)
    if image is None:
        raise Refusal(f"The image {reference} is not on this node", "Run build.yml.")
    archive, described = (Path(folder) / f"{_stem(reference)}{suffix}" for suffix in (SUFFIX, ".json"))
    with suppress(ValueError, KeyError):
        old = json.loads(read_text(described) or "")
        if (old["fingerprint"], old["stamp"]) == (image["fingerprint"], _stamp(archive)):
            return _saved(archive, described, False)
    _images.require_room([(folder, room.needed or image["bytes"])], room.keep_free)
    partial = archive.with_name(f".{archive.name}.partial")
    write_atomically(partial, b"")
    # By name, since saving by ID would drop it.
    script = f'docker save "$1" | {"pigz" if which("pigz") else "gzip"} -1 >"$2"'
    done = run(["bash", "-o", "pipefail", "-c", script, "-", reference, str(partial)], timeout)
    if not done.ok:
        partial.unlink()
        raise Refusal(
            f"Saving {reference} failed: {tail(done.output, 1) or done.trouble}", "Mend that and run it again."
        )
    checksum = sha256_of(partial)
    os.replace(partial, archive)
    description = {
        "format": FORMAT,
        "sha256": checksum,
        "bytes": archive.stat().st_size,
        "stamp": _stamp(archive),
        "fingerprint": image["fingerprint"],
    }
    write_atomically(described, json.dumps(description, indent=2).encode() + b"\n")
    return _saved(archive, described, True)


def _description(address: str, remote: bool, open_from: Open) -> dict[str, Any]:
    try:
        found: dict[str, Any] = json.loads(
            open_from(address, 0).read(1 << 16) if remote else Path(address).read_bytes()
        )
        if found["format"] != FORMAT or not {"sha256", "bytes", "fingerprint"} <= set(found):
            raise ValueError(f"it is not of format {FORMAT}")
    except (OSError, HTTPException, ValueError, KeyError, TypeError) as error:
        if isinstance(error, PermissionError) and not remote:
            raise
        raise Unavailable(address, error, "Run build.yml, which writes it.") from error
    return found


def load(
    reference: str, location: str, room: _images.Room, timeout: int, downloads: str, open_from: Open
) -> dict[str, object]:
    location = re.sub("^file://", "", location)
    local = (
        (downloads, "swift_image_download_folder") if "://" in location else (location, "swift_image_archive_folder")
    )
    with _using(*local):
        return _load(reference, location, room, timeout, downloads, open_from)


def _load(
    reference: str, location: str, room: _images.Room, timeout: int, downloads: str, open_from: Open
) -> dict[str, object]:
    location, _separator, checksum = location.partition("#sha256=")
    base = f"{location}/{_stem(reference)}"
    remote, address = "://" in base, location if checksum else base + SUFFIX
    wanted: dict[str, Any] = (
        # One signature opens one file, so there the address itself has to say what the description would.
        {"sha256": checksum, "bytes": size_at(address, open_from) if remote else Path(address).stat().st_size}
        if checksum
        else _description(f"{base}.json", remote, open_from)
    )
    # Named by checksum, so that the rest of an older archive is never taken for the start of this one.
    archive = Path(downloads) / f"{_stem(reference)}.{wanted['sha256'][:12]}" if remote else Path(address)
    needs = [(downloads, wanted["bytes"] - (_stamp(archive) or [0])[0])] if remote else []
    # Docker unpacks to a temporary copy first, and gzip leaves about two fifths.
    _images.require_room([*needs, (_images.folders()[0], room.needed or 5 * wanted["bytes"])], room.keep_free)
    if remote:
        archive.parent.mkdir(parents=True, exist_ok=True)
        download(address, archive, wanted["bytes"], open_from)
    if not archive.exists() or sha256_of(archive) != wanted["sha256"]:
        if remote:
            archive.unlink()
        remedy = "Nothing was loaded. Delete it, and run build.yml to write it afresh."
        raise Refusal(f"The archive {address} is corrupt: its checksum is wrong", remedy)
    done = run(["docker", "load", "--quiet", "--input", str(archive)], timeout)
    if not done.ok:
        raise Refusal(
            f"Loading {address} failed: {tail(done.output, 1) or done.trouble}", "Mend that and run it again."
        )
    if remote:
        archive.unlink()
    image = _images.describe(reference)
    if image is None or image["fingerprint"] != wanted.get("fingerprint", image["fingerprint"]):
        if image:
            _engine.call("DELETE", f"/images/{reference}")
        if checksum:
            raise Refusal(f"{address} does not hold {reference}", "Sign the address of that image's archive.")
        raise Refusal(f"{address} does not hold the image that its description names", "Delete both and run build.yml.")
    return {"changed": True}
