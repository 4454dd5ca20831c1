"""All that a node can tell the supervisor of a job, in one look."""

from __future__ import annotations

import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Dict

from .._base import _apart, _state
from .._base._errors import Refusal
from .._base._files import read_text
from .._base._values import digest
from .._container import _containers
from .._docker import _engine
from .._driver import _driver_store, _kernel_module
from .._job import _job_files, _job_look, _job_save, _jobs
from .._job._attempt_files import FENCE_SECONDS
from .._safety import _reservations
from .._service import _quarantine

POLL_SECONDS = 5
# The controller's _healing/_views.py has its shape.
View = Dict[str, Any]


def means(container: str) -> dict[str, object]:
    """What a job runs on, as far as a change of it can be taken back."""
    found = None
    with suppress(Refusal):
        found = _engine.container(container)
    return {
        "container": found and found.id,
        "driver": _driver_store.current_release(),
        "parameters": dict(re.findall(r"(\w+)=(\S+)", read_text(_kernel_module.OPTIONS) or "")),
    }


def _sign(view: View, stall_timeout: int) -> str:
    """Changes with whatever a supervisor would want to hear of at once."""
    part, rank, folder = (view[key] or {} for key in ("part", "rank", "folder"))
    limit = _job_save.hang_limit(stall_timeout, (rank.get("pace") or {}).get("longest", 0))
    return digest(
        [
            [part.get(key) for key in ("attempt", "running", "closed", "lent")],
            [rank.get("code"), rank.get("quiet", 0) > limit, bool(rank.get("pace") or rank.get("steps"))],
            [folder.get("attempts"), folder.get("exits")],
            sorted(number for number, seconds in folder.get("silences", {}).items() if seconds > FENCE_SECONDS),
        ]
    )


def look(name: str, container: str, output: str | None, stall_timeout: int) -> View:
    """Without `output`, the folder is the one in the node's record."""
    record, reservation = _state.load(_jobs.of_job(name)), _reservations.of_job(name)
    view: View = {"part": _jobs.find(name), "rank": None, "folder": None, "said": "", "means": None}
    view.update(reserved=reservation and reservation._asdict(), quarantine=(_quarantine.current() or {}).get("why"))
    try:
        view["rank"] = _job_look.look(name, 0)
    except Refusal as refusal:
        view["said"] = refusal.cause
    try:
        path = output or record.get("output")
        if path and not (view["said"] and path == record["output"]):
            pid = _containers.running(container).pid
            view["folder"] = _apart.read(path, lambda: _job_files.overview(Path(path)), _job_look.READ_SECONDS, pid)
    except Refusal as refusal:
        view["said"] = view["said"] or refusal.cause
    if record.get("loan"):
        view["means"] = means(record["container"])
    return {**view, "sign": _sign(view, stall_timeout)}


def watch(name: str, container: str, output: str | None, stall_timeout: int, sign: str | None, seconds: int) -> View:
    """Returns as soon as the view no longer has that sign."""
    deadline = time.monotonic() + seconds
    while True:
        view = look(name, container, output, stall_timeout)
        if view["sign"] != sign or time.monotonic() >= deadline:
            return view
        time.sleep(min(POLL_SECONDS, seconds))
