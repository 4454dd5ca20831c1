"""Whether an attempt is over, and of what kind its end is."""

from __future__ import annotations

import re
from typing import NamedTuple

from ...module_utils._job._attempt_files import FENCE_SECONDS
from ...module_utils._job._job_save import hang_limit
from .._job._account import Ending
from .._job._causes import Rank, cause_of, culprits_first, has_failed
from .._job._job_verdict import Verdict, at, judge, run_of
from .._report._table import names
from ._views import Job

PASSED, USER, RESOURCES = "passed", "user", "resources"
LOST, REBOOTED, HANG, CRASH = "lost", "rebooted", "hang", "crash"
# Another attempt would end the same way.
FINAL = (USER, RESOURCES)
# An exception that the job's own code is not to blame for.
PASSING = re.compile(
    r"(CUDA|MACA|ECC) error|[NM]CCL|DistBackendError|Input/output error|Stale file handle|Address already in use"
    r"|EADDRINUSE|DataLoader worker .* is killed by signal: Killed"
)
# SIGABRT, SIGBUS and SIGSEGV, as torchrun, a shell and `swift` pass them on.
CRASHES = [code for number in (6, 7, 11) for code in (-number, 128 + number, 256 - number)]
# For all nodes to start their rank, and for a rank that is still writing a checkpoint to go on with it.
START_SECONDS, SAVE_SECONDS = 60, 15


class Going(NamedTuple):
    """Nothing is to be done yet."""

    reason: str
    # Whether another look is due in a few seconds, even if no node has news.
    unsettled: bool = False
    # Whether the job is known to be at work.
    runs: bool = True


def _kind(rank: Rank) -> str:
    complaint, cause = rank["complaint"], cause_of(rank)
    if rank["restarted"] == "node":
        return REBOOTED
    if (
        rank["folder_state"]
        or rank["memory_kill"]
        or complaint["kind"] in ("memory_kill", "full_disk", "shared_memory")
    ):
        return RESOURCES
    if complaint["kind"] in ("gpu_memory", "diverged"):
        return USER
    signalled = rank["code"] in CRASHES or complaint["worker_code"] in CRASHES
    passing = complaint["kind"] == "traceback" and PASSING.search(complaint["line"])
    return CRASH if cause.when or cause.secondary or rank["code"] is None or signalled or passing else USER


def _failure(job: Job, verdict: Verdict) -> Ending | Going:
    failed = [host for host in culprits_first(job.ranks) if has_failed(job.ranks[host])]
    if not failed:
        return Ending(
            kind=LOST if job.lost else USER, reason=verdict.reason.removesuffix("; it was left running"), host=None
        )
    host, rank = failed[0], job.ranks[failed[0]]
    saving = any(
        item["running"] and item["run"]["incomplete"] and item["quiet"] < SAVE_SECONDS for item in job.ranks.values()
    )
    if verdict.provisional or saving:
        return Going(verdict.reason, unsettled=True, runs=False)
    # Not every way of saying that a peer has gone is known.
    blames_the_lost = job.lost and (not cause_of(rank).when or cause_of(rank).secondary)
    first = None if cause_of(rank).secondary else host
    return Ending(kind=LOST if blames_the_lost else _kind(rank), reason=verdict.reason, host=first)


def _silent(job: Job) -> list[str]:
    """The nodes that cannot be read, and whose rank has stopped touching its file in the folder."""
    silences = [folder["silences"] for folder in job.folders.values()]
    exits = [folder["exits"] for folder in job.folders.values()]
    found = []
    for number, host in enumerate(job.hosts):
        seconds = [seen[str(number)] for seen in silences if str(number) in seen]
        finished = any(seen.get(str(number)) == 0 for seen in exits)
        found += [host] * bool(host not in job.ranks and seconds and min(seconds) > FENCE_SECONDS and not finished)
    return found


def _unseen(job: Job) -> Ending | Going:
    """No rank can be read. Only another node's look at the folder tells anything."""
    said = "; ".join(dict.fromkeys(job.views[host].get("said") or "it has no part in it" for host in job.hosts))
    for folder in job.folders.values():
        codes = [folder["exits"].get(str(number)) for number in range(len(job.hosts))]
        if set(codes) == {0} and folder["run"]["verdict"] == "succeeded":
            return Ending(kind=PASSED, reason=folder["run"]["reason"], host=None)
        # Only its own node can say whether it failed by the user's fault.
        if any(codes):
            return Going(f"it has ended, and {names(job.hosts)} cannot say why: {said}", runs=False)
    if _silent(job):
        return Ending(kind=LOST, reason=f"{names(_silent(job))} cannot be reached, and has gone silent", host=None)
    return Going(f"nothing is known of {names(job.hosts)}: {said}", runs=False)


def _unstarted(job: Job) -> Ending | Going | None:
    absent = [host for host in job.reached if host not in job.parts]
    troubles = [f"{host} did not start: {job.trouble(host, 'start')}" for host in absent if job.trouble(host, "start")]
    if not absent:
        return None
    if troubles or job.now - job.claim.get("at", 0) > START_SECONDS + 2 * len(job.hosts):
        return Ending(kind=CRASH, reason=(troubles or [f"{names(absent)} never started its rank"])[0], host=None)
    return Going(f"{names(absent)} has yet to start its rank", unsettled=True, runs=False)


def diagnose(job: Job, stall_timeout: int) -> Ending | Going:
    noted = next((part["ended"] for part in job.parts.values() if part["ended"]), None)
    early = noted or _unstarted(job)
    if early or not job.ranks:
        return early or _unseen(job)
    limit = hang_limit(stall_timeout, job.progress.pace.get("longest", 0))
    verdict, run = judge(job.looks, limit, job.now), run_of(job.looks)
    if run["verdict"] == "succeeded" and all(rank["code"] == 0 for rank in job.ranks.values()):
        return Ending(kind=PASSED, reason=run["reason"], host=None)
    if verdict.state == "stalled":
        return Ending(kind=HANG, reason=verdict.reason.partition(";")[0], host=None)
    if verdict.state not in ("running", "diverging"):
        return _failure(job, verdict)
    gone = _silent(job) or [host for host, part in job.parts.items() if host not in job.ranks and not part["running"]]
    if gone:
        said = job.views[gone[0]].get("said")
        return Ending(kind=LOST, reason=f"{names(gone)} has gone silent{at(job.looks)} ({said})", host=gone[0])
    return Going(verdict.reason)
