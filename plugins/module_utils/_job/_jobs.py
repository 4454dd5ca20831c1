"""A named job on one node. Its processes are known by a variable in their environment, which they all inherit."""

from __future__ import annotations

import json
from typing import Any, Dict, Iterable, Mapping

from .._base import _processes, _state
from .._base._errors import Refusal, tail
from .._base._processes import Process
from .._base._values import digest
from .._docker import _engine
from .._docker._inspected import Container
from .._safety import _lease, _reservations

MARK = "METAX_JOB"
# What the node keeps about a job.
JobRecord = Dict[str, Any]


def of_job(name: str) -> str:
    return f"jobs/{name}"


def use_tool(container: Container, tool: str, command: str, job: Mapping[str, object]) -> dict[str, Any]:
    """Runs the program that handles a job's files in the container."""
    done = _engine.execute(container.id, ["python", "-c", tool, command, json.dumps(job)], 120)
    if not done.ok:
        cause = f"The job's files cannot be reached: {tail(done.output, 1) or done.trouble}"
        raise Refusal(cause, f"Check {job['output']} in the container, and that its python is 3.10 or later.")
    answer: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return answer


def processes(name: str) -> list[Process]:
    return processes_in(_state.load(of_job(name)).get("container_id"), name)


def processes_in(container_id: str | None, name: str) -> list[Process]:
    return among(_processes.living(), container_id, name)


def among(living: Iterable[Process], container_id: str | None, name: str) -> list[Process]:
    return _processes.marked(living, container_id, f"{MARK}={name}")


def names() -> list[str]:
    return [name.partition("/")[2] for name in _state.names() if name.startswith(of_job(""))]


def on_host(container: Container, path: str) -> str | None:
    """Where the host has a folder of the container, if it is in a volume."""
    covering = [place for place in container.binds if f"{path}/".startswith(f"{place.rstrip('/')}/")]
    place = max(covering, key=len, default=None)
    return container.binds[place] + path[len(place.rstrip("/")) :] if place else None


def identity(record: JobRecord) -> dict[str, object]:
    """A job of release 0.1.0 has no attempt, and is known by its nodes and its folder."""
    attempt = record.get("attempt") or {"id": digest([sorted(record["hosts"]), record["output"]]), "number": 0}
    return {"id": attempt["id"], "attempt": attempt["number"], "hosts": record["hosts"]}


def number_in(record: JobRecord, job_id: str) -> int | None:
    """The attempt of the job with that identity which the record is of, if it is of that job."""
    found: JobRecord = identity(record) if record else {}
    return int(found["attempt"]) if found.get("id") == job_id else None


def note(name: str, job_id: str, attempt: int, **values: object) -> None:
    """Changes the record only while it is of that attempt."""
    with _lease.alone():
        if number_in(_state.load(of_job(name)), job_id) == attempt:
            _state.update(of_job(name), **values)


def marks(name: str, record: JobRecord) -> dict[str, object]:
    """How the attempt began, and what supervisors and rollouts have noted since."""
    reservation = _reservations.of_job(name)
    return {
        **{key: record.get(key) for key in ("stopped", "ended", "closed", "loan")},
        "origin": record.get("attempt") or {},
        "reserved": bool(reservation),
        "lent": bool(reservation and reservation.lent),
    }


def find(name: str) -> dict[str, object] | None:
    """Whether the node has a part in the job. It needs neither Docker nor the job's folder."""
    record = _state.load(of_job(name))
    if not record:
        return None
    return {
        **identity(record),
        **marks(name, record),
        **{key: record[key] for key in ("container", "request")},
        "running": bool(processes(name)),
    }
