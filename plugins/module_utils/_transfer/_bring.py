"""Fills a folder from its listing, beside a job: checked as it arrives, at a bounded rate, and never to a full disk."""

from __future__ import annotations

import hashlib
import os
import time
from contextlib import closing
from http.client import HTTPException
from pathlib import Path
from typing import BinaryIO, Callable, NamedTuple, Sequence

from .._base import _room
from .._base._errors import Refusal
from . import _listing
from ._listing import Listing
from ._origins import Origin, RangeIgnored, Stream

BLOCK = 1 << 18
# After so many bytes, the free space is looked at again and the page cache is given back.
STRIDE = 1 << 25


class Limits(NamedTuple):
    # What must stay free, for a running job's next checkpoint.
    keep_free: int = 0
    # Bytes a second, or 0 for any.
    rate: int = 0


class _Unfit(Exception):
    """An origin did not give the file. The text says why."""


def require_room(folder: Path, needed: int, limits: Limits) -> None:
    if needed:
        _room.require(folder, needed, limits.keep_free)


def _forget_pages(file: BinaryIO) -> None:
    """Starts writing them out. Otherwise 150 GB of weights would push a job's data out of the page cache."""
    if hasattr(os, "posix_fadvise"):  # Not on a controller with macOS.
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


class _Transfer:
    def __init__(self, folder: Path, needed: int, limits: Limits) -> None:
        self.folder, self.needed, self.limits = folder, needed, limits
        self.started, self.fetched = time.monotonic(), 0
        self.buffer = memoryview(bytearray(BLOCK))

    def _pace(self, count: int, file: BinaryIO) -> None:
        self.fetched += count
        if self.fetched % STRIDE < count:
            _forget_pages(file)
            require_room(self.folder, max(0, self.needed - self.fetched), self.limits)
        if self.limits.rate:
            time.sleep(max(0, self.started + self.fetched / self.limits.rate - time.monotonic()))

    def _copy(self, stream: Stream, left: int, file: BinaryIO, update: Callable[[memoryview], None]) -> None:
        while left:
            try:
                count = stream.readinto(self.buffer[:left])
            except (OSError, HTTPException) as error:
                raise _Unfit(f"cannot be read ({error})") from error
            if not count:
                raise _Unfit("ended early")
            update(self.buffer[:count])
            file.write(self.buffer[:count])
            left -= count
            self._pace(count, file)

    def _complete(self, file: BinaryIO, name: str, size: int, origin: Origin) -> str:
        """Adds what the file lacks, and gives its checksum."""
        digest = hashlib.sha256()
        for block in iter(lambda: file.read(min(BLOCK, size - file.tell())), b""):
            digest.update(block)
        if file.tell() < size:
            try:
                stream = origin.open(name, size, file.tell())
            except RangeIgnored:
                return ""
            except (OSError, HTTPException) as error:
                raise _Unfit(f"cannot be read ({getattr(error, 'strerror', None) or error})") from error
            with closing(stream):
                self._copy(stream, size - file.tell(), file, digest.update)
        return digest.hexdigest()

    def fetch(self, name: str, size: int, checksum: str, origin: Origin) -> None:
        """It never appends, so two nodes on storage without locks write the same bytes to the same places."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o644), "r+b") as file:
            # What an earlier run has left may be the wrong part.
            for _attempt in range(2 if _listing.size_of(path) else 1):
                if self._complete(file, name, size, origin) == checksum:
                    if file.read(1):
                        file.truncate(size)
                    os.fsync(file.fileno())
                    _forget_pages(file)
                    return
                file.seek(0)
                file.truncate()
        raise _Unfit("is damaged: its checksum is wrong")


def bring(files: Listing, origins: Sequence[Origin], folder: Path, limits: Limits) -> int:
    """Each file comes from the first origin that has it whole. Any other file goes. Returns the bytes fetched."""
    _listing.require_inside(files)
    folder.mkdir(parents=True, exist_ok=True)
    for name in set(_listing.names_in(folder)) - set(files):
        (folder / name).unlink()
    needed = sum(max(0, size - (_listing.size_of(folder / name) or 0)) for name, (size, _sum) in files.items())
    require_room(folder, needed, limits)
    transfer = _Transfer(folder, needed, limits)
    for name, (size, checksum) in files.items():
        trouble = f"{name} is nowhere to be had"
        for origin in origins:
            try:
                transfer.fetch(name, size, checksum, origin)
                break
            except _Unfit as error:
                trouble = f"{name} in {origin.place} {error}"
        else:
            raise Refusal(trouble, "Mend it there, or the connection; a rerun goes on where this stopped.")
    return transfer.fetched
