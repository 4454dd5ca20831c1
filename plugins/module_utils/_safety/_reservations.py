"""A job's hold on its node while none of its processes runs: between two attempts, or during a change."""

from __future__ import annotations

import time
from typing import Iterator, NamedTuple

from .._base import _state
from ._lease import Lease

FOLDER = "reservations/"


class Reservation(NamedTuple):
    job: str
    id: str
    # The latest attempt that it is for.
    attempt: int
    container: str
    who: str
    expires: int
    # The job waits for a change of the node, so it keeps off only other jobs.
    lent: bool = False

    def __str__(self) -> str:
        return f"kept for job {self.job} by {self.who}"


def of_job(name: str) -> Reservation | None:
    """One that nobody has renewed in time is none."""
    kept = _state.load(FOLDER + name)
    if kept.get("expires", 0) <= time.time():
        return None
    return Reservation(*(kept.get(key) for key in Reservation._fields))  # type: ignore[arg-type]


def current() -> Iterator[Reservation]:
    return filter(None, (of_job(name[len(FOLDER) :]) for name in _state.names() if name.startswith(FOLDER)))


def place(name: str, job_id: str, attempt: int, container: str, lease: Lease, lent: bool = False) -> None:
    kept = Reservation(name, job_id, attempt, container, lease.owner, int(time.time()) + lease.seconds, lent)
    _state.update(FOLDER + name, **kept._asdict())


def lift(name: str) -> None:
    _state.remove(FOLDER + name)
