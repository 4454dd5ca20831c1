"""The files .attempts/N.* of a job's folder, through which nodes and ranks tell each other about one attempt."""

from __future__ import annotations

import json
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Iterable, NamedTuple, Sequence

from .._base._files import write_atomically, write_in_parts
from .._run import _checkpoints, _reading

FOLDER = ".attempts"
# A rank that has not seen its fence for 30 s is frozen by job_keeper.py. The rest is a margin.
FENCE_SECONDS = 45
UNSEEN = "it does not see the mark"


class Attempt(NamedTuple):
    output: Path
    number: int

    def path(self, kind: str) -> Path:
        return self.output / FOLDER / f"{self.number}.{kind}"

    def read(self, kind: str) -> dict[str, Any]:
        return _checkpoints.mapping_in(self.path(kind))

    def write(self, kind: str, **content: object) -> None:
        write_atomically(self.path(kind), json.dumps(content).encode())

    def remove(self, kind: str) -> None:
        with suppress(FileNotFoundError):
            self.path(kind).unlink()


def _renew(path: Path) -> None:
    """A write that is still on its way then goes to a file that nobody reads."""
    with suppress(FileNotFoundError), path.open("rb") as old:
        write_in_parts(path, iter(lambda: old.read(1 << 20), b""), path.stat().st_mode & 0o777)


def _set_aside_what_is_open(attempt: Attempt, ranks: Iterable[int]) -> None:
    output = attempt.output
    whole = _checkpoints.newest(output, _checkpoints.mapping_in(output / "args.json"))[0]
    for step, folder in _checkpoints.numbered(output):
        if step > (whole.step if whole else 0):
            with suppress(FileNotFoundError):
                shutil.move(str(folder), attempt.path(folder.name))
    for name in (_reading.LOG, *(f"rank-{rank}.log" for rank in ranks)):
        _renew(output / name)


def fence(attempt: Attempt, ranks: Sequence[int]) -> None:
    """Returns when these ranks, whose nodes do not answer, have ended or can no longer write."""
    attempt.path("fence").touch()
    deadline = time.monotonic() + FENCE_SECONDS
    while True:
        names = os.listdir(attempt.output / FOLDER)
        silent = [rank for rank in ranks if attempt.path(f"fenced-{rank}").name not in names]
        if not silent or time.monotonic() > deadline:
            break
        time.sleep(0.5)
    # Of two supervisors, the slower must not touch the files of the next attempt.
    if f"{attempt.number + 1}.json" not in names:
        if silent:
            _set_aside_what_is_open(attempt, silent)
        attempt.write("sealed", ranks=sorted({*ranks, *attempt.read("sealed").get("ranks", [])}))


def silences(output: Path) -> dict[str, float]:
    """For how long each rank has not touched its file. The storage's own clock counts, since a node's may be wrong."""
    now, clock = time.time(), output / FOLDER / "clock"
    with suppress(OSError):
        clock.touch()
        now = clock.stat().st_mtime
    found = {}
    for path in output.glob("rank-*.alive"):
        # Opening it gets past NFS's cache.
        with suppress(FileNotFoundError), path.open("rb") as alive:
            found[path.stem[5:]] = now - os.fstat(alive.fileno()).st_mtime
    return found


def leave_mark(output: Path, token: str) -> None:
    (output / FOLDER).mkdir(parents=True, exist_ok=True)
    (output / FOLDER / f"mark-{token}").touch()


def sees_mark(output: Path, token: str) -> bool:
    mark = output / FOLDER / f"mark-{token}"
    for _try in range(10):
        # Listing each folder on the way makes NFS forget that it was not there.
        for folder in reversed(list(mark.parents)[:4]):
            with suppress(OSError):
                os.listdir(folder)
        if mark.exists():
            return True
        time.sleep(0.5)
    return False
