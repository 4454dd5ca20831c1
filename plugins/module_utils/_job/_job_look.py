"""Looks at a job's rank from the host. Nothing runs in the container, so a look costs the job no memory."""

from __future__ import annotations

import base64
import os
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable

from .._base import _apart, _processes, _state
from .._base._errors import Refusal, tail
from .._base._processes import Process
from .._base._redact import secrets_in, secrets_of
from .._docker import _engine
from .._docker._inspected import Container
from .._gpu import _kernel_log
from . import _job_files, _job_secrets, _jobs
from ._jobs import JobRecord

START_SECONDS, READ_SECONDS = 3, 60
# For all of a node's jobs.
LIST_SECONDS = 120
# How far a line of the kernel's log may lie from a rank's end. Its clock drifts.
KILL_SECONDS = 600
# SIGKILL, as Python, a shell and `swift` pass it on.
KILLED = (-9, 137, 247)
# No code, or that of the SIGTERM which every process gets when its node shuts down.
CUT_OFF = (None, -15, 143, 241)


def _container(record: JobRecord) -> Container | None:
    """The one in which the job ran, or else the one that has taken its place."""
    with suppress(Refusal):
        found = (_engine.container(record[key]) for key in ("container_id", "container"))
        return min(filter(None, found), key=lambda item: not item.running, default=None)
    return None


class _View:
    def __init__(self, name: str, record: JobRecord, living: list[Process]) -> None:
        self.name, self.record, self.living = name, record, living
        self.processes = _jobs.among(living, record["container_id"], name)
        self.container = _container(record)

    def read(self, work: Callable[[Path], object]) -> Any:
        """As the container sees the folder, or through its volume while it does not run."""
        output, container = self.record["output"], self.container
        if container and container.running:
            return _apart.read(output, lambda: work(Path(output)), READ_SECONDS, container.pid)
        on_host = self.record.get("on_host") or (container and _jobs.on_host(container, output))
        if on_host:
            return _apart.read(output, lambda: work(Path(on_host)), READ_SECONDS)
        if self.processes:
            return _apart.read(output, lambda: work(Path(output)), READ_SECONDS, self.processes[0].pid)
        cause = f"{output} is within the container {self.record['container']}, which does not run"
        raise Refusal(cause, "Start Docker if it is down, and run site.yml.")

    def clean(self, text: str) -> str:
        known = secrets_of(self.container.environment if self.container else {}, self.record["request"]["words"])
        for process in self.processes[:1]:
            pairs = (item.partition("=") for item in process.read("environ").split("\0"))
            known |= secrets_in({name: value for name, _sign, value in pairs})
        return _job_secrets.without_secrets(self.name, text, known)

    def restarted(self) -> str | None:
        """What has been started anew since the job was: the node, or the container."""
        begun = {item.pid: _processes.time_of(item.started / os.sysconf("SC_CLK_TCK")) for item in self.living}
        if begun.get(1, 0) > self.record["started"]:
            return "node"
        if self.container and begun.get(self.container.pid, float("inf")) > self.record["started"]:
            return "container"
        return None


def _memory_kill(ended_ago: float, started: float) -> str | None:
    ended, kills = time.time() - ended_ago, _kernel_log.memory_kills(_kernel_log.newest(20).stdout)
    window = max(started, ended - KILL_SECONDS), ended + KILL_SECONDS
    return next(
        (line for uptime, line in reversed(kills) if window[0] <= _processes.time_of(uptime) <= window[1]), None
    )


def _owner(name: str, record: JobRecord) -> str | None:
    """Release 0.1.0 wrote it only into the audit log."""
    if record.get("attempt"):
        return str(record["attempt"]["owner"])
    return next((item.get("who") for item in _state.audited() if item.get("what") == f"start job {name}"), None)


def _facts(name: str, record: JobRecord) -> dict[str, object]:
    facts = {key: record.get(key) for key in ("rank", "kind", "started", "output")}
    return {**facts, **_jobs.identity(record), **_jobs.marks(name, record), "name": name, "owner": _owner(name, record)}


def _look(view: _View, lines: int) -> dict[str, Any]:
    record = view.record
    seen = view.read(lambda output: _job_files.rank(record, output))
    code, complaint = seen["code"], seen["complaint"]
    # The record is written just before the first process starts.
    starting = code is None and not record.get("stopped") and 0 <= time.time() - record["started"] < START_SECONDS
    running = starting or (bool(view.processes) and (code is None or bool(seen["moved_to"])))
    killed = code is None or code in KILLED or complaint["worker_code"] in KILLED or "Killed" in complaint["line"]
    suspect = killed and not running and not record.get("stopped")
    return {
        **seen,
        **_facts(view.name, record),
        "running": running,
        "log": f"{record['output']}/rank-{record['rank']}.log",
        "tail": tail(view.clean("\n".join(seen["tail"].split("\n")[-lines:])), lines) if lines else "",
        "complaint": {**complaint, "line": view.clean(complaint["line"])[:300]},
        "restarted": view.restarted() if code in CUT_OFF and not running else None,
        "memory_kill": _memory_kill(seen["ended_ago"], record["started"]) if suspect else None,
    }


def progress(name: str, record: JobRecord, processes: list[Process]) -> dict[str, object]:
    """`processes` are the job's own."""
    seen = _View(name, record, processes).read(lambda output: _job_files.rank(record, output))
    steps = {key: seen["run"][key] for key in ("step", "max_steps")}
    return {**steps, "progress": int(time.time() - seen["quiet"])}


def files_of(name: str, record: JobRecord) -> Callable[[Callable[[Path], object]], Any]:
    """Gives a function that does some work on the job's folder."""
    return _View(name, record, list(_processes.living())).read


def look(name: str, lines: int = 15) -> JobRecord | None:
    record = _state.load(_jobs.of_job(name))
    # The processes come before the files, so that an exit between the two is not missed.
    return _look(_View(name, record, list(_processes.living())), lines) if record else None


def look_at_all() -> dict[str, object]:
    """A job that cannot be read hides no other."""
    deadline, living = time.monotonic() + LIST_SECONDS, list(_processes.living())
    ranks, unread = [], []
    for name in _jobs.names():
        facts: dict[str, object] = {"name": name}
        try:
            record = _state.load(_jobs.of_job(name))
            facts = _facts(name, record)
            if time.monotonic() > deadline:
                raise Refusal(f"The node's jobs took more than {LIST_SECONDS} s to read", "Check their storage.")
            # The list of processes is older than a job that has been started meanwhile.
            is_new = record["started"] > time.time() - 2 * LIST_SECONDS
            ranks.append(_look(_View(name, record, list(_processes.living()) if is_new else living), 0))
        except Refusal as refusal:
            unread.append({**facts, "said": str(refusal)})
    return {"ranks": ranks, "unread": unread}


def log_part(name: str, offset: int) -> dict[str, object]:
    record = _state.load(_jobs.of_job(name))
    if not record:
        raise Refusal(f"There is no job {name} on this node", "Check its name.")
    view = _View(name, record, list(_processes.living()))
    part = view.read(lambda output: _job_files.log_part(record, output, offset))
    return {
        "packed": base64.b64encode(zlib.compress(view.clean(part["text"]).encode(), 1)).decode(),
        "next": part["next"],
    }
