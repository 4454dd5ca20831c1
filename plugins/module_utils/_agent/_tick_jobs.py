"""How far each of a node's jobs has come, for the monitor."""

from __future__ import annotations

from typing import Any, Dict, Iterator

from .._base import _processes, _state
from .._base._errors import Refusal
from .._job import _jobs
from .._monitor._metrics import Sample

Look = Dict[str, Any]


def _of_job(name: str, living: list[_processes.Process], ended: dict[str, Look]) -> Iterator[Sample]:
    record, look = _state.load(_jobs.of_job(name)), ended.pop(name, {})
    running = bool(_jobs.among(living, record["container_id"], name))
    job = {"name": name, "id": _jobs.identity(record)["id"]}
    yield "metax_job_running", job, running
    is_known = not running and look.get("started") == record["started"]
    look = look if is_known else {"started": record["started"]}
    if not running:
        # Also if its folder cannot be read, which would otherwise be tried for ever.
        ended[name] = look
    if not is_known:
        # Each tick compiles what it imports, and on an idle node there is nothing to read.
        from .._job import _job_look

        look.update(_job_look.progress(name, record, living))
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
    living = list(_processes.living()) if names else []
    for name in names:
        try:
            yield from _of_job(name, living, ended)
        except Refusal as refusal:
            refusals.append(refusal)
    if refusals:
        raise refusals[0]
