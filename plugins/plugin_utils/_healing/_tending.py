"""A supervisor's rounds while it starts nothing: it watches, waits, fences or closes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from .._core._outcome import Entry, NextStep, State
from .._job import _job_conclusion
from .._job._account import STOPPED
from .._job._job_verdict import Verdict, last_word
from .._report._table import names
from ._diagnosis import PASSED, Going
from ._terms import Round, Terms
from ._views import Deed, Errand, Job, deed

KEEP = deed("keep")
# Between two looks at something unsettled, and at nodes for which the job waits.
SETTLE_SECONDS, WAIT_SECONDS = 5, 20
# A watch lasts a quarter of the attempt's age, within these.
SHORTEST_WATCH, LONGEST_WATCH = 60, 1800


@dataclass(frozen=True)
class Tending:
    terms: Terms
    job: Job

    @property
    def spares(self) -> list[str]:
        return [host for host in self.terms.spares if host not in self.job.hosts]

    @property
    def leaving(self) -> dict[str, Errand]:
        """For the nodes that the job has left."""
        left = self.job.claim.get("left", {})
        return {host: Errand([deed("leave", attempt=last, why=why)]) for host, (last, why) in left.items()}

    @property
    def freeing(self) -> Deed:
        return deed("free", attempt=self.job.claim["number"] + 1)

    def round(self, errands: Mapping[str, Errand], news: str = "", pause: int = 0) -> Round:
        return Round(self.job.claim, dict(errands), None, news, pause)

    def finish(self, state: State, reason: str, step: NextStep | None) -> Round:
        return Round(self.job.claim, end=Entry(state, f"job {self.job.name}: {reason}", step))

    def has_run(self, errands: Mapping[str, Errand]) -> bool:
        """Whether the last round had all of these."""

        def has_run(host: str, errand: Errand) -> bool:
            view = self.job.views.get(host, {})
            done = all(self.job.has_done(host, str(item["deed"])) for item in errand.deeds)
            return bool(view.get("lost") or (view and done and ("offer" in view or not errand.offer)))

        return all(has_run(host, errand) for host, errand in errands.items())

    def go_on(self, going: Going) -> Round:
        job = self.job
        in_vain = [host for host in self.spares if job.views.get(host, {}).get("reserved")]
        others = dict.fromkeys([] if job.ranks else self.spares, Errand())
        others |= dict.fromkeys(in_vain, Errand([deed("free", attempt=job.claim["number"])])) | self.leaving
        errands = others | dict.fromkeys(job.hosts, Errand([KEEP]))
        if not self.terms.wait:
            state = State.OK if going.runs and not job.lost else State.DEGRADED
            return self.finish(state, going.reason, NextStep()) if self.has_run(errands) else self.round(errands)
        seconds = min(max(int(job.now - job.claim.get("at", 0)) // 4, SHORTEST_WATCH), LONGEST_WATCH)
        seconds = SETTLE_SECONDS if going.unsettled else seconds if job.ranks else WAIT_SECONDS
        # A node that the job has left is seen to as soon as it is back.
        watched = [*job.hosts, *(host for host in self.leaving if job.views.get(host, {"lost": True}).get("lost"))]
        watches = {host: job.watching(host, seconds, *errands[host].deeds) for host in watched}
        return self.round(watches | {host: errands[host] for host in errands if host not in watches}, going.reason)

    def wait(self, errands: Mapping[str, Errand], reason: str, seconds: int = WAIT_SECONDS) -> Round:
        """Without swift_train_wait, the run ends once these errands have been run."""
        done = self.has_run(errands)
        if done and not self.terms.wait:
            return self.finish(State.DEGRADED, f"waiting, since {reason}", NextStep())
        return self.round(errands, f"waiting, since {reason}" * done, seconds * done)

    @property
    def unfenced(self) -> list[str]:
        """The nodes on which a rank of the attempt may still write."""
        job = self.job
        unended = [host for host in job.hosts if host in job.lost or job.trouble(host, "end")]
        ranks = set(map(job.hosts.index, unended))
        return [] if any(ranks <= set(folder["sealed"]) for folder in job.folders.values()) else unended

    def fence(self, errands: Mapping[str, Errand]) -> Round | None:
        """Adds the fence to the errands. None where no node can set it."""
        job, unfenced = self.job, self.unfenced
        able = [host for host in job.folders if host in errands and host not in unfenced]
        # The ranks of release 0.1.0 do not look for a fence.
        if "at" not in job.claim or not able or any(job.trouble(host, "fence") for host in job.views):
            return None
        fencing = errands[able[0]].plus(deed("fence", ranks=sorted(map(job.hosts.index, unfenced))))
        return self.round({**errands, able[0]: fencing}, f"fencing off {names(unfenced)}")

    def close(self, state: str, reason: str) -> Round:
        job = self.job
        closing = [deed("close", state=state, reason=reason), *[deed("end", ending=None)] * (state != PASSED)]
        errands = {host: self.leaving.get(host, Errand()).plus(self.freeing) for host in self.spares}
        errands = self.leaving | errands | dict.fromkeys(job.hosts, Errand(closing))
        if not self.has_run(errands):
            return self.round(errands)
        if state == PASSED:
            return self.finish(State.OK, reason, None)
        fencing = self.fence(errands) if self.unfenced else None
        when = last_word(job.looks, self.terms.stall_timeout, job.now).when if job.ranks and state != STOPPED else ""
        verdict = Verdict("stopped" if state == STOPPED else "failed", reason, when)
        step = _job_conclusion.next_step(verdict, job.name, job.looks) if job.ranks else NextStep(playbook="jobs")
        return fencing or self.finish(State.OK if state == STOPPED else State.FAILED, reason, step)
