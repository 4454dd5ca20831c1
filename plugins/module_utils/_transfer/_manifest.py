"""The manifest of an offline bundle: its parts, each a folder with a listing."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any, Collection, Dict, Iterable, Mapping, NamedTuple

from .._base._errors import Refusal
from .._base._files import sha256_of
from .._base._values import digest
from . import _listing

NAME, FORMAT = "manifest.json", 1
# `files` is its listing. The other keys depend on the kind of part.
Part = Dict[str, Any]
AGAIN = "Copy the offline bundle again, or run bundle.yml, which mends it."


class Findings(NamedTuple):
    # What is wrong with a file, by its path in the bundle.
    faults: dict[str, str]
    # One for each sound file. It changes when the file does.
    stamps: list[str]


def _word(text: str) -> str:
    return re.sub(r"[^\w.-]", "_", text)


def system_part(system: Mapping[str, Any]) -> str:
    """Service packs share a VERSION_ID, and differ in what VERSION has in brackets."""
    release = system["os_release"]
    edition = "".join(re.findall(r"\((.*?)\)", release.get("VERSION", ""))[:1]) if system["manager"] == "dnf" else ""
    version = release.get("VERSION_ID") or release.get("VERSION_CODENAME", "")
    words = [release.get("ID", "linux"), version, edition, system["machine"]]
    return "systems/" + _word("-".join(filter(None, words)).lower())


def image_part(reference: str) -> str:
    return f"images/{_word(reference)}"


def asset_part(revision: str) -> str:
    return f"assets/{revision}"


def installers_part(checksums: Iterable[str]) -> str:
    return f"installers/{digest(sorted(checksums))}"


def read(folder: Path) -> dict[str, Part] | None:
    """None where there is no bundle."""
    path = folder / NAME
    if not path.exists():
        return None
    try:
        document = json.loads(path.read_bytes())
        if document["format"] > FORMAT:
            raise Refusal(
                f"{path} is from a newer gpufleet.metax", "Set the controller up with that offline bundle's setup.sh."
            )
        parts: dict[str, Part] = document["parts"]
        is_sound = document["digest"] == digest(parts)
    except (ValueError, KeyError, TypeError):
        is_sound = False
    if not is_sound:
        raise Refusal(f"{path} is damaged", "Copy it again, or delete it and run bundle.yml.")
    _listing.require_inside(f"{name}/{file}" for name, part in parts.items() for file in part["files"])
    return parts


def text_of(parts: Mapping[str, Part]) -> str:
    return json.dumps({"format": FORMAT, "digest": digest(parts), "parts": parts}, indent=1, sort_keys=True) + "\n"


def stamp(path: Path, checksum: str) -> str:
    """Nobody can set the time of a change back, as `cp -p` does with that of a modification."""
    status = path.stat()
    return digest([checksum, status.st_size, status.st_mtime_ns, status.st_ctime_ns])


def check(folder: Path, parts: Mapping[str, Part], stamps: Collection[str]) -> Findings:
    """Reads every file, apart from those whose stamp shows that they have not changed since they were read."""
    found = Findings({}, [])
    files = {f"{name}/{file}": entry for name, part in parts.items() for file, entry in part["files"].items()}
    for name, (size, checksum) in files.items():
        try:
            now = stamp(folder / name, checksum)
            if now in stamps or ((folder / name).stat().st_size == size and sha256_of(folder / name) == checksum):
                found.stamps.append(now)
            else:
                found.faults[name] = "is damaged"
        except FileNotFoundError:
            found.faults[name] = "is missing"
        except OSError as error:
            found.faults[name] = f"cannot be read ({error.strerror})"
    return found


def examine(folder: Path, stamps: Collection[str]) -> dict[str, object] | None:
    """None where there is no bundle."""
    try:
        parts, refusal = read(folder), None
    except Refusal as error:
        parts, refusal = {}, str(error)
    if parts is None:
        return None
    return {"folder": str(folder), "parts": parts, "refusal": refusal, **check(folder, parts, set(stamps))._asdict()}
