"""Starts and stops one rank of a job."""

from __future__ import annotations

import json
import os
import signal
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Callable, Mapping, Sequence

from .._base import _processes, _state
from .._base._errors import Deferred, Refusal
from .._base._outcome import Outcome, Result
from .._base._redact import secrets_in
from .._container import _containers
from .._docker import _engine
from .._safety import _gate, _lease, _reservations
from .._workspace import _mounts
from . import _job_loan, _job_secrets, _jobs
from ._attempt_files import FOLDER

NOBODY = _lease.Lease()


@dataclass(frozen=True)
class Rank:
    number: int
    hosts: list[str]
    command: list[str]
    # What the user asked for. It is kept on the node, so that the job can be resumed.
    request: Mapping[str, object]
    env: Mapping[str, str] = field(repr=False)
    # Who takes the folder: the job's `id` and `owner`, and this attempt's `number` and `token`.
    attempt: Mapping[str, object] | None = None
    # The options that Swift must not take from its configuration file.
    overridden: Sequence[str] = ()

    @classmethod
    def parse(cls, launch: Mapping[str, Any], secret_env: str | None) -> Rank:
        env = {**launch["env"], **json.loads(secret_env or "{}")}
        more = launch.get("attempt"), launch.get("overridden", ())
        return cls(launch["rank"], launch["hosts"], launch["command"], launch["request"], env, *more)


def _require_successor(name: str, attempt: _jobs.JobRecord) -> None:
    """A run may have decided on this attempt before another started it, or before an operator stopped the job."""
    record = _state.load(_jobs.of_job(name))
    number = _jobs.number_in(record, attempt.get("id", ""))
    if number is not None and number >= attempt["number"]:
        raise Deferred(f"job {name} has been started by another run")
    if number is not None and number + 1 == attempt["number"] and attempt.get("automatic") and record.get("closed"):
        raise Deferred(f"job {name} is over: {record['closed']['reason']}")


def _reserve(name: str, attempt: _jobs.JobRecord, container: str, lease: _lease.Lease) -> None:
    _job_loan.forget(name)
    _reservations.lift(name)
    if attempt.get("supervised"):
        _reservations.place(name, attempt["id"], attempt["number"], container, lease)


def start(
    name: str, tool: str, rank: Rank, gate: _gate.Policy, lease: _lease.Lease = NOBODY, on_loan: bool = False
) -> Result:
    """`on_loan` resumes a job on a node that it has lent. The loan lasts until the job has taken a step."""
    container = _containers.running(gate.scope.container)
    if _jobs.processes(name):
        raise Deferred(f"job {name} has been started by another run")
    attempt = dict(rank.attempt or {})
    _require_successor(name, attempt)
    _gate.require(gate._replace(job=name), _gate.Purpose.JOB, _gate.scope_of(container))
    _mounts.require_sound(container)
    output = str(rank.request["output"])
    record = {"output": output, "kind": rank.request["kind"], "rank": rank.number}
    job = {**record, "command": rank.command, "config": rank.request.get("config"), "overridden": rank.overridden}
    job["attempt"] = attempt and f"{output}/{FOLDER}/{attempt['number']}"
    claim = rank.attempt and {**rank.attempt, "hosts": rank.hosts, "request": rank.request}
    offsets = _jobs.use_tool(container, tool, "prepare", {**job, "claim": claim})
    if offsets.get("taken_by"):
        raise Deferred(f"another run has just started a job in {output}, on {', '.join(offsets['taken_by'])}")
    for env in (container.environment, offsets.pop("env", {}), rank.env):
        _job_secrets.remember(name, secrets_in(dict(env)))
    with _lease.alone():
        _require_successor(name, attempt)
        _state.update(
            _jobs.of_job(name),
            **record,
            **dict.fromkeys(("stopped", "ended", "closed", *["loan"] * (not on_loan))),
            container=container.name,
            container_id=container.id,
            started=time.time(),
            offsets=offsets,
            hosts=rank.hosts,
            request=rank.request,
            attempt=rank.attempt,
            variables=sorted(rank.env),
            on_host=_jobs.on_host(container, output),
        )
        if not on_loan:
            _reserve(name, attempt, container.name, lease)
    options = {
        "Cmd": ["python", "-c", tool, "run", json.dumps(job)],
        "Env": [f"{key}={value}" for key, value in {**rank.env, _jobs.MARK: name}.items()],
    }
    created = _engine.call("POST", f"/containers/{container.id}/exec", options)
    _engine.call("POST", f"/exec/{created['Id']}/start", {"Detach": True})
    # The lock is kept until the gate can see the job.
    deadline = time.monotonic() + 60
    while not _jobs.processes(name) and _engine.call("GET", f"/exec/{created['Id']}/json")["ExitCode"] is None:
        if time.monotonic() > deadline:
            raise Refusal("Docker did not start the job within 60 s", "See 'journalctl -u docker' on the node.")
        time.sleep(0.05)
    return Result(Outcome.PASSED, f"started rank {rank.number}", True)


def _container_id(name: str, container: str) -> str | None:
    """Docker is asked only where the job's record is lost or damaged."""
    with suppress(Refusal):
        recorded: str | None = _state.load(_jobs.of_job(name)).get("container_id")
        if recorded:
            return recorded
    found = _engine.container(container) if _engine.is_present() else None
    return found.id if found else None


def _kill(name: str, container_id: str | None, grace: int, is_meant: Callable[[], bool]) -> Result:
    """Signalling `swift` alone would leave its children training."""
    doomed: set[str] = set()
    for number in (signal.SIGTERM, signal.SIGKILL):
        deadline, told = time.monotonic() + grace, set()
        while time.monotonic() < deadline:
            # Remembered, since an orphan that lacks the mark is no longer anybody's descendant.
            found = {item.identity() for item in _jobs.processes_in(container_id, name)}
            doomed |= found if is_meant() else set()
            left = [item for item in _processes.living() if item.identity() in doomed]
            if not left:
                return Result(Outcome.PASSED, f"job {name} was stopped", True)
            for process in (item for item in left if item.pid not in told):
                told.add(process.pid)
                with suppress(ProcessLookupError):
                    os.kill(process.pid, number)
            time.sleep(0.2)
    raise Refusal(
        f"Processes of job {name} survive SIGKILL", "They are stuck in the driver; save a support bundle and reboot."
    )


def end(name: str, grace: int, is_meant: Callable[[], bool]) -> Result:
    """Ends an attempt's processes. A later one's record is written before it has any, and then `is_meant` is false."""
    return _kill(name, _state.load(_jobs.of_job(name)).get("container_id"), grace, is_meant)


def stop(name: str, container: str, who: str, grace: int) -> Result:
    """Ends all of a job's processes. It is closed also where it has none, so that nothing resumes it by itself."""
    container_id, by = _container_id(name, container), f"{who} at {_state.now()}"
    runs = bool(_jobs.processes_in(container_id, name))
    # It may be this job that has filled the disk.
    with suppress(OSError, Refusal), _lease.alone():
        record = _state.load(_jobs.of_job(name))
        closed = record.get("closed") or {"state": "stopped", "reason": f"stopped by {by}"}
        if record:
            _state.update(_jobs.of_job(name), closed=closed, loan=None, stopped=by if runs else record.get("stopped"))
    with suppress(OSError, Refusal):
        _reservations.lift(name)
        _job_loan.forget(name)
    if not runs:
        return Result(Outcome.PASSED, f"job {name} does not run")
    return _kill(name, container_id, grace, lambda: True)
