"""How far each of a node's jobs has come, for the monitor."""

from __future__ import annotations

import time
from typing import Any, Dict, Iterator

from .._base import _state
from .._base._errors import Refusal
from .._job import _job_look, _jobs
from .._monitor._metrics import Sample

Look = Dict[str, Any]
# A record is written before the first process starts, and Docker may be slow to start it.
START_SECONDS = 300


def _of_job(name: str, ended: dict[str, Look]) -> Iterator[Sample]:
    record, look = _state.load(_jobs.of_job(name)), ended.pop(name, {})
    has_ended = look.get("started") == record["started"]
    processes = [] if has_ended else _jobs.processes_in(record["container_id"], name)
    job = {"name": name, "id": _jobs.identity(record)["id"]}
    yield "metax_job_running", job, bool(processes)
    look = look if has_ended else {"started": record["started"]}
    if not processes and time.time() - record["started"] > START_SECONDS:
        # Also if its folder cannot be read, which would otherwise be tried for ever.
        ended[name] = look
    if not has_ended:
        look.update(_job_look.progress(name, record, processes))
    if "progress" in look:
        yield "metax_job_progress_timestamp_seconds", job, look["progress"]
    for key in ("step", "max_steps"):
        if look.get(key) is not None:
            yield f"metax_job_{key}", {"name": name}, look[key]


def samples(ended: dict[str, Look]) -> Iterator[Sample]:
    """`ended` keeps the last look at each job that has ended. One that cannot be read is refused after the others."""
    names, refusals = _jobs.names(), []
    for name in set(ended) - set(names):
        del ended[name]
    for name in names:
        try:
            yield from _of_job(name, ended)
        except Refusal as refusal:
            refusals.append(refusal)
    if refusals:
        raise refusals[0]
