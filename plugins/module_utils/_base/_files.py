"""Small file operations that do not leave half a file behind."""

from __future__ import annotations

import fcntl
import hashlib
import os
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Iterable, Iterator

from ._errors import Refusal


def read_text(path: str | Path) -> str | None:
    """The file's text, or None where there is no such file (or, under /proc, no such process any more)."""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError, ProcessLookupError):
        return None


def write_atomically(path: str | Path, content: bytes, mode: int = 0o644) -> None:
    write_in_parts(path, [content], mode)


def write_in_parts(path: str | Path, parts: Iterable[bytes], mode: int) -> None:
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        target.parent.mkdir(parents=True)
        target.parent.chmod(0o755)
    handle, draft = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    try:
        with os.fdopen(handle, "wb") as out:
            os.fchmod(handle, mode)
            out.writelines(parts)
            out.flush()
            os.fsync(handle)
        os.replace(draft, target)
    except OSError as error:
        error.filename = str(target)
        raise
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


def read_end(path: Path, size: int) -> str:
    """The last `size` bytes of a log, or nothing where there is none."""
    if not path.exists():
        return ""
    with path.open("rb") as log:
        log.seek(max(0, path.stat().st_size - size))
        return log.read().decode("utf-8", "replace")


def nearest_existing(path: str | Path) -> Path:
    """The path itself, or the folder in which it would be made."""
    return next(item for item in (Path(path), *Path(path).parents) if item.exists())


def sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as data:
        for block in iter(lambda: data.read(1 << 20), b""):
            digest.update(block)
    return digest.hexdigest()


@contextmanager
def locking(folder: Path, seconds: float, shared: bool = False) -> Iterator[bool]:
    """Holds a flock on the folder. It gives False if another process has stood in the way for all that time.

    Over NFS only the lock on a file holds between machines, so a file will do too.
    """
    handle = os.open(folder, os.O_RDWR if os.path.isfile(folder) else os.O_RDONLY)
    deadline, taken = time.monotonic() + seconds, False
    try:
        while not taken and time.monotonic() <= deadline:
            try:
                fcntl.flock(handle, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
                taken = True
            except BlockingIOError:
                time.sleep(0.02)
        yield taken
    finally:
        # A child that hangs on dead storage shares the handle, and would keep the lock.
        fcntl.flock(handle, fcntl.LOCK_UN)
        os.close(handle)


@contextmanager
def exclusively(folder: Path, seconds: float) -> Iterator[None]:
    """For work that must not go on without the lock."""
    with locking(folder, seconds) as taken:
        if not taken:
            raise Refusal(f"Another process keeps {folder} locked", "Find it with lslocks.")
        yield


def is_locked(path: Path) -> bool:
    """Whether a process holds an exclusive flock on the file."""
    try:
        with path.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False
