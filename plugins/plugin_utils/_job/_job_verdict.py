"""How a job is doing, from what its ranks show."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

from ...module_utils._run._reading import place
from .._report._table import names
from ._causes import Rank, cause_of, culprits_first, has_failed

# For so long a rank that has only lost its peers is not blamed, while another may still be on its way out.
SETTLE_SECONDS = 45


class Look(TypedDict, total=False):
    rank: Rank | None
    # Why there is no rank, and whether that is because the node does not answer.
    said: str
    lost: bool


# By host. One that has not been asked has an empty look.
Looks = Mapping[str, Look]


@dataclass(frozen=True)
class Verdict:
    # passed, unproven, running, diverging, stalled, stopped, moved, unstarted, failed or diverged.
    state: str
    reason: str
    # What has to happen before the job is run again. Without it, only the log can tell.
    when: str = ""
    # Whether another look may still find the real cause.
    provisional: bool = False

    @property
    def goes_on(self) -> bool:
        return self.provisional or self.state in ("running", "diverging")


def ranks_of(looks: Looks) -> dict[str, Rank]:
    return {host: rank for host, look in looks.items() if (rank := look.get("rank"))}


def lost_of(looks: Looks) -> list[str]:
    return [host for host, look in looks.items() if look.get("lost")]


def run_of(looks: Looks) -> dict[str, Any]:
    """One rank logs, though with shared storage all see its file, some of them late."""
    runs = [rank["run"] for rank in ranks_of(looks).values()]
    return max(runs, key=lambda run: (run["step"] or 0, run["verdict"] != "unfinished"), default={"step": None})


def progress(run: Mapping[str, Any]) -> str:
    return place(run["step"], run["max_steps"], run["loss"], run["reward"]) if run["step"] else ""


def at(looks: Looks) -> str:
    return f" at {progress(run_of(looks))}" if run_of(looks)["step"] else ""


def _dead(lost: list[str], effect: str) -> Verdict:
    dead = f"the node {names(lost)} does not answer" if len(lost) == 1 else f"the nodes {names(lost)} do not answer"
    return Verdict("failed", dead + effect, f"when {names(lost)} can be reached")


def _failure(looks: Looks, now: float) -> Verdict | None:
    ranks, lost = ranks_of(looks), lost_of(looks)
    host = next((host for host in culprits_first(ranks) if has_failed(ranks[host])), None)
    cause = cause_of(ranks[host]) if host else None
    running = [host for host, rank in ranks.items() if rank["running"]]
    stops = [
        rank["stopped"] for rank in ranks.values() if rank["stopped"] and not rank["running"] and rank["code"] != 0
    ]
    if stops and (not cause or cause.secondary):
        return Verdict(
            "stopped", f"stopped{at(looks)} by {stops[0]}" + f"; it still runs on {names(running)}" * bool(running)
        )
    if not host or not cause:
        return None
    if lost and (cause.secondary or (ranks[host]["complaint"]["kind"] == "none" and not cause.when)):
        return _dead(lost, f", and without it the job has ended{at(looks)}")
    # Only with every rank heard from is it certain that no step was taken.
    state = "diverged" if cause.diverged else "failed" if at(looks) or len(ranks) < len(looks) else "unstarted"
    fresh = ranks[host]["ended_ago"] + now - ranks[host]["seen"] < SETTLE_SECONDS
    reason = f"rank {ranks[host]['rank']} on {host} {cause.text}"
    reason = f"{at(looks).strip()}, {reason}" if at(looks) else reason
    return Verdict(state, reason, cause.when, cause.secondary and fresh and bool(running))


def _ending(looks: Looks) -> Verdict:
    """Every rank has exited 0."""
    run = run_of(looks)
    if run["verdict"] == "unknown":
        if all(rank["kind"] == "script" for rank in ranks_of(looks).values()):
            return Verdict("unproven", "the script exited 0, but no log of ms-swift shows that it trained")
        return Verdict("failed", "every rank exited 0, but no step was logged")
    if run["verdict"] == "succeeded":
        return Verdict("passed", run["reason"])
    return Verdict("diverged" if run["verdict"] == "diverged" else "failed", run["reason"], "with other arguments")


def judge(looks: Looks, stall_timeout: float, now: float) -> Verdict:
    ranks, lost = ranks_of(looks), lost_of(looks)
    running = [rank for rank in ranks.values() if rank["running"]]
    moved = [rank["moved_to"] for host, rank in ranks.items() if rank["moved_to"] and host not in rank["moved_to"]]
    if moved and not running:
        return Verdict("moved", f"its folder has since been taken by a job of that name on {names(moved[0])}")
    gone = [rank["output"] for rank in ranks.values() if rank["folder_state"] == "gone"]
    if len(gone) == len(looks) and not running:
        return Verdict("unproven", f"it does not run, and its folder {gone[0]} is gone")
    failure = _failure(looks, now)
    if failure:
        return failure
    if len(ranks) == len(looks) and not running:
        return _ending(looks)
    quiet = min((rank["quiet"] + now - rank["seen"] for rank in ranks.values()), default=0)
    if running and quiet > stall_timeout and (lost or len(ranks) == len(looks)):
        stalled = f"no progress for {quiet:.0f} s{at(looks)}; it was left running"
        return _dead(lost, f": {stalled}") if lost else Verdict("stalled", stalled)
    if len(ranks) < len(looks):
        return Verdict(
            "running", f"nothing is known of {names([host for host in looks if host not in ranks])}{at(looks)}"
        )
    if run_of(looks)["verdict"] == "diverged":
        return Verdict("diverging", f"it still runs, but {run_of(looks)['reason']}")
    return Verdict("running", f"running{at(looks)}")


def last_word(looks: Looks, stall_timeout: float, now: float) -> Verdict:
    """When nobody looks again. A rank that could not be read is then no running one."""
    verdict, lost = judge(looks, stall_timeout, now), lost_of(looks)
    unread = {host: look for host, look in looks.items() if look and not look.get("rank")}
    if verdict.state != "running" or not unread:
        return verdict
    if lost:
        still = "; the other ranks still run" * any(rank["running"] for rank in ranks_of(looks).values())
        return _dead(lost, f"; the job was last seen{at(looks)}" * bool(at(looks)) + still)
    said = "; ".join(dict.fromkeys(look.get("said") or "it has no such job" for look in unread.values()))
    return Verdict("failed", f"{verdict.reason}: {said}")
