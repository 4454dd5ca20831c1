"""Which nodes a job's next attempt runs on, and which it quarantines."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .._job._account import Ending, Past
from ._diagnosis import CRASH, HANG, REBOOTED
from ._views import Job

MOST_QUARANTINES = 3
# Such a node is replaced, but nothing is known against it.
UNREAD = "health is unknown"
FAILED_TEST = "it failed acceptance"
# A healthy node that is only busy, perhaps with another supervisor's start, is not given up at once.
PATIENCE_SECONDS = 60
# A spare with such a result of its test comes after those that have passed, or have yet to be tested.
DOUBTS: dict[str | None, int] = {"unproven": 1, "slow": 2}


class Fault(NamedTuple):
    reason: str
    # Whether the node is to blame, and whether the job can run there at all.
    blamed: bool
    unusable: bool = True


def objection(job: Job, host: str) -> str | None:
    """Why the next attempt cannot start on a node that has been asked for its offer."""
    view = job.views[host]
    offer = view.get("offer")
    if not offer:
        return view.get("unfit") or view.get("said") or "it was not asked"
    lacking = set(job.claim.get("variables", [])) - set(offer["variables"])
    lack = offer.get("lack") and f"its container {offer['lack'][0]}"
    return offer["obstacle"] or lack or (f"its swift_train_env lacks {min(lacking)}" if lacking else None)


def _last_ending(job: Job) -> list[Past]:
    """That of the attempt before, if there was one."""
    return job.claim["account"]["endings"][-1:] if "account" in job.claim else []


def _failed_first_before(job: Job, ending: Ending) -> bool:
    """At the same step again it is rather the job's doing."""
    past = _last_ending(job)
    same = [item for item in past if (item["kind"], item["host"]) == (CRASH, ending["host"])]
    return any(abs(item["step"] - job.progress.step) > 1 for item in same) and not job.claim.get("fruitless")


def is_repeated(job: Job, ending: Ending) -> bool:
    past = _last_ending(job)
    return bool(past) and all(item["kind"] in (CRASH, HANG) for item in (*past, ending))


def failure_in_test(job: Job, host: str) -> Fault | None:
    """The limits for slowness are guesses, so a slow node is only replaced where a spare is at hand."""
    result = job.result(host)
    if result not in ("faulty", "slow"):
        return None
    reason = f"{FAILED_TEST}: {job.views[host]['tested']['reason']}"
    return Fault(reason, blamed=result == "faulty", unusable=result == "faulty")


def _has_culprit(job: Job) -> bool:
    """The first to fail may then only have been the first to notice."""
    return any(
        job.result(host) == "faulty" or FAILED_TEST in (job.views[host].get("quarantine") or "") for host in job.hosts
    )


def fault_of(job: Job, host: str, ending: Ending) -> Fault | None:
    view = job.views[host]
    if host in job.lost:
        return Fault("it did not answer", blamed=True)
    if job.trouble(host, "end") or view.get("sick"):
        return Fault(job.trouble(host, "end") or str(view["sick"]), blamed=True)
    if failure_in_test(job, host):
        return failure_in_test(job, host)
    if objection(job, host):
        return Fault(str(objection(job, host)), blamed=False)
    if host == ending["host"] and ending["kind"] == REBOOTED:
        return Fault("it went down during the job", blamed=True, unusable=False)
    if (
        host == ending["host"]
        and ending["kind"] == CRASH
        and _failed_first_before(job, ending)
        and not _has_culprit(job)
    ):
        return Fault("it failed first twice in a row", blamed=True, unusable=False)
    return None


def spare_objection(job: Job, host: str) -> str | None:
    offer, failure = job.views[host].get("offer"), failure_in_test(job, host)
    if failure and failure.unusable:
        return failure.reason
    if objection(job, host) or not offer:
        return objection(job, host)
    if host not in job.folders:
        return "it does not see the job's folder"
    kept = [other for peer in job.reached if (other := job.views[peer].get("offer"))]
    for key, what in (("image", "another image"), ("processes", "another number of GPUs")):
        if offer[key] != (kept[0][key] if kept else job.claim.get(key, offer[key])):
            return f"it has {what}"
    if offer.get("assets", {}) != job.claim.get("assets", offer.get("assets", {})):
        return "it has other revisions of the job's assets"
    return job.trouble(host, "take") or None


def has_taken(job: Job, host: str) -> bool:
    reserved = job.views[host].get("reserved")
    return bool(reserved and (reserved["id"], reserved["attempt"]) == (job.claim["id"], job.claim["number"] + 1))


def replacements(job: Job, faults: dict[str, Fault], spares: Sequence[str]) -> dict[str, str]:
    """A spare for each faulty node that gets one. Those that the job cannot do without come first."""
    ended_ago = min((rank["ended_ago"] for rank in job.ranks.values()), default=PATIENCE_SECONDS)
    due = [
        host for host, fault in faults.items() if fault.blamed or not fault.unusable or ended_ago >= PATIENCE_SECONDS
    ]
    fit = [host for host in spares if not spare_objection(job, host)]
    fit.sort(key=lambda host: (DOUBTS.get(job.result(host), 0), not has_taken(job, host)))
    chosen = zip(sorted(due, key=lambda host: not faults[host].unusable), fit, strict=False)
    return {host: spare for host, spare in chosen if faults[host].unusable or job.result(spare) != "slow"}


def _is_quarantined(job: Job, host: str) -> bool:
    return bool(job.views.get(host, {}).get("quarantine"))


def still_left(job: Job) -> dict[str, tuple[int, str]]:
    """Without the nodes that have been seen to since, and that an operator has let go."""

    def is_open(host: str) -> bool:
        return not job.has_done(host, "leave") or bool(job.trouble(host, "leave")) or _is_quarantined(job, host)

    return {host: (number, why) for host, (number, why) in job.claim.get("left", {}).items() if is_open(host)}


def quarantines(job: Job, faults: dict[str, Fault]) -> dict[str, str]:
    """The reason for each. A fault that many nodes show is more likely that of a setting or a switch."""
    reasons = {host: str(job.views[host]["quarantine"]) for host in faults if _is_quarantined(job, host)}
    # A node that does not answer may be in quarantine already.
    mark = f"({job.claim['id'][:6]}): "
    barred = [host for host, view in job.views.items() if mark in (view.get("quarantine") or "")]
    counted = {*still_left(job), *reasons, *job.lost, *barred}
    for host in (host for host, fault in faults.items() if fault.blamed and host not in reasons):
        if len(counted | {host}) <= MOST_QUARANTINES and not faults[host].reason.startswith(UNREAD):
            counted.add(host)
            reasons[host] = f"job {job.name}, attempt {job.claim['number']} {mark}{faults[host].reason}"
    return reasons
