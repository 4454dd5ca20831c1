"""The files of a folder, each with its size and SHA-256."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Dict, Iterable, Iterator, Tuple

from .._base._errors import Refusal
from .._base._files import sha256_of

# By the path within the folder.
Listing = Dict[str, Tuple[int, str]]


def total(files: Listing) -> int:
    return sum(size for size, _checksum in files.values())


def require_inside(names: Iterable[str]) -> None:
    """A hub or a manifest must not lead anybody out of the folder."""
    for name in names:
        if not name.isprintable() or {"", ".", ".."} & set(name.split("/")):
            raise Refusal(f"A file cannot be called {name!r}", "Rename it at its source, or exclude it.")


def size_of(path: Path) -> int | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        return path.stat().st_size
    return None


def names_in(folder: Path) -> Iterator[str]:
    def fail(error: OSError) -> None:
        raise error

    for parent, _folders, names in os.walk(folder, onerror=fail, followlinks=True):
        yield from (Path(parent, name).relative_to(folder).as_posix() for name in names)


def of_folder(folder: Path, names: Iterable[str] | None = None) -> Listing:
    """Reads every file."""
    chosen = sorted(names_in(folder) if names is None else names)
    return {name: ((folder / name).stat().st_size, sha256_of(folder / name)) for name in chosen}


def lacking(folder: Path, files: Listing) -> Listing:
    """Those that are missing or of another size. None is read."""
    return {name: entry for name, entry in files.items() if size_of(folder / name) != entry[0]}
