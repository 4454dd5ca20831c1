"""Why a rank has failed. What its peers then say is only a symptom."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

from ...module_utils._job._job_look import KILLED


class Complaint(TypedDict):
    kind: str
    line: str
    worker_code: int | None


class Pace(TypedDict, total=False):
    """What job_callback.py has timed in an attempt. It is empty before the first step."""

    first: int
    step: int
    # Of all its steps, without saves and evaluations, and the longest time between the ends of two.
    seconds: float
    longest: float


class Rank(TypedDict):
    """One node's part of a job, as the module swift_job shows it."""

    name: str
    id: str
    attempt: int
    owner: str | None
    kind: str
    hosts: list[str]
    rank: int
    started: float
    output: str
    running: bool
    code: int | None
    stopped: str | None
    # How the attempt began, and what a supervisor has noted of its end. _healing/_views.py explains these.
    origin: dict[str, Any]
    ended: dict[str, str | None] | None
    closed: dict[str, str] | None
    reserved: bool
    age: float
    pace: Pace
    # The hosts of a later attempt in the same folder.
    moved_to: list[str] | None
    # The results of swift_run_info, and its curve if this attempt has logged.
    run: dict[str, Any]
    steps: list[dict[str, Any]]
    resumable: bool
    checkpoint_age: float | None
    # Seconds without progress, and since the end, at the time `seen` of the controller's clock.
    quiet: float
    ended_ago: float
    seen: float
    tail: str
    log: str
    complaint: Complaint
    # What the node adds: a folder that is full or gone, what was restarted, and the kernel's line about a kill.
    folder_state: str
    restarted: str | None
    memory_kill: str | None


@dataclass(frozen=True)
class Cause:
    # It follows "rank N on HOST".
    text: str
    # What has to happen before the job is run again. Without it, only the log can tell.
    when: str = ""
    # It may follow from another rank's failure.
    secondary: bool = False
    diverged: bool = False


MORE_MEMORY = "with more memory for the container, or fewer data loader workers"
OF_COMPLAINT = {
    "gpu_memory": ("ran out of GPU memory", "with a smaller batch, a smaller max_length or more sharding"),
    "full_disk": ("found its disk full", "when there is room"),
    "shared_memory": ("ran out of shared memory", "with fewer data loader workers, or more room in /dev/shm"),
}


def cause_of(rank: Rank) -> Cause:
    kind, line, code = rank["complaint"]["kind"], rank["complaint"]["line"], rank["code"]
    if rank["moved_to"]:
        return Cause("took no part in the last attempt", "when it is idle", secondary=True)
    if rank["restarted"] == "node":
        return Cause("ended when the node went down; it has booted since", "when health.yml passes")
    if rank["folder_state"] == "gone":
        return Cause(f"has lost its folder {rank['output']}", "when the folder is back")
    if kind in OF_COMPLAINT:
        return Cause(f"{OF_COMPLAINT[kind][0]}: {line}", OF_COMPLAINT[kind][1])
    if kind == "memory_kill" or rank["memory_kill"]:
        said = f": {rank['memory_kill']}" * bool(rank["memory_kill"])
        return Cause(f"was ended by the kernel's out-of-memory killer{said}", MORE_MEMORY)
    if rank["restarted"]:
        return Cause("ended when its container was stopped", "when the container runs")
    if kind == "diverged":
        return Cause(f"found that the run diverged: {line}", "with a lower learning rate", diverged=True)
    # A full disk takes neither the error nor the exit code.
    if rank["folder_state"] == "full" and (code is None or kind == "none"):
        return Cause(f"found the disk of {rank['output']} full", OF_COMPLAINT["full_disk"][1])
    if code in KILLED or rank["complaint"]["worker_code"] in KILLED:
        return Cause("was killed with SIGKILL", "when you know by whom")
    how = "vanished" if code is None else f"exited {code}"
    if kind == "symptom":
        return Cause(f"{how} after it lost its peers: {line}", secondary=True)
    said = f"with a Python traceback: {line}" if kind == "traceback" else f"after this output: {line or 'none'}"
    return Cause(f"{how} {said} (log: {rank['log']})")


def has_failed(rank: Rank) -> bool:
    return not rank["running"] and not rank["stopped"] and (rank["code"] != 0 or bool(rank["moved_to"]))


def culprits_first(ranks: Mapping[str, Rank]) -> list[str]:
    """A rank with a cause of its own comes before one that it took down, which may well have exited earlier."""

    def order(host: str) -> tuple[int, float]:
        rank = ranks[host]
        if not has_failed(rank):
            return 2, rank["rank"]
        return cause_of(rank).secondary, rank["seen"] - rank["ended_ago"]

    return sorted(ranks, key=order)
