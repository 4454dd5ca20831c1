"""From the end of an attempt to the start of the next: end all ranks, judge the nodes, take spares, and start."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from ...module_utils._base._errors import Refusal
from ...module_utils._base._values import digest
from .._core._outcome import NextStep, State
from .._job import _account, _job_launch
from .._job._account import INTERRUPTED, Ending, Origin
from .._report._table import names
from . import _replacing
from ._diagnosis import FINAL, HANG
from ._tending import KEEP, WAIT_SECONDS, Tending
from ._terms import Round
from ._views import Deed, Errand, deed

# Times the attempts in a row without a newer checkpoint.
BACKOFF_SECONDS = 10
# So many of the job's nodes are tested with a spare, as its partners and for comparison.
PEERS = 3


@dataclass(frozen=True)
class Recovery(Tending):
    found: Ending

    @cached_property
    def ending(self) -> Ending:
        """A GPU that fails may well raise an exception, so a node's health outranks what its rank says."""
        sick = [f"on {host} {said}" for host in self.job.reached if (said := self.job.views[host].get("sick"))]
        return Ending(kind="sick", reason=f"{sick[0]}; {self.found['reason']}", host=None) if sick else self.found

    @cached_property
    def fruitless(self) -> int:
        claim = self.job.claim
        if self.job.progress.saved > claim.get("from_step", 0):
            return 0
        return claim.get("fruitless", 0) + (self.found["kind"] != INTERRUPTED)

    @cached_property
    def faults(self) -> dict[str, _replacing.Fault]:
        return {host: fault for host in self.job.hosts if (fault := _replacing.fault_of(self.job, host, self.found))}

    @property
    def own(self) -> dict[str, Errand]:
        return dict.fromkeys(self.job.hosts, Errand([KEEP, deed("end", ending=self.found)], offer=True))

    def asking(self, more: dict[str, Deed] | None = None) -> dict[str, Errand]:
        """Every round asks all again, since each decision rests on one round's views."""
        spares = {host: replace(self.leaving.get(host, Errand()), offer=True) for host in self.spares}
        errands = self.leaving | spares | self.own
        return errands | {host: errands[host].plus(item) for host, item in (more or {}).items()}

    def decide(self) -> Round:
        job = self.job
        for host in (host for host in job.views if job.trouble(host, "start")):
            said = f"{host} did not start: {job.trouble(host, 'start')}"
            again = self.round(self.asking(), said, WAIT_SECONDS)
            return again if self.terms.wait else self.finish(State.DEGRADED, said, NextStep())
        if not self.has_run(self.own):
            bundle = self.found["kind"] == HANG and not any(part["ended"] for part in job.parts.values())
            errands = {host: replace(errand, bundle=bundle) for host, errand in self.own.items()}
            return self.round(errands, f"attempt {job.claim['number']} has ended: {self.found['reason']}")
        if self.ending["kind"] in FINAL:
            return self.close("failed", self.ending["reason"])
        if self.faults and not self.has_run(self.asking()):
            return self.round(self.asking())
        if self.unfenced:
            reason = f"its rank on {names(self.unfenced)} may still run, and cannot be fenced off"
            return self.fence(self.asking()) or self.wait(self.asking(), reason)
        if not job.folders:
            return self.wait(self.asking(), "no node can read its folder")
        # A rank may have finished a checkpoint just before the fence, and after the other nodes had looked.
        return self.round(self.asking()) if any(job.has_done(host, "fence") for host in job.views) else self.retry()

    def testing(self, hosts: list[str], why: str) -> Round | None:
        """None where all of them have been tested."""
        if not self.terms.accept_on_trouble or all(map(self.job.result, hosts)):
            return None
        return replace(self.round(self.asking(), f"testing {names(hosts)}, {why}"), trial=hosts)

    def retry(self) -> Round:
        job, faults = self.job, self.faults
        is_hidden = _replacing.is_repeated(job, self.found) and not any(fault.unusable for fault in faults.values())
        if is_hidden and (test := self.testing(job.hosts, "since it has failed again and no fault is visible")):
            return test
        unfit_spares = {host: fault for host in self.spares if (fault := _replacing.failure_in_test(job, host))}
        known = faults | unfit_spares
        blame = _replacing.quarantines(job, known)
        # A node that does not answer is quarantined only once the job has left it, since the job may wait for it.
        barring = {
            host: deed("quarantine", why=blame[host]) for host in blame if known[host].unusable and host not in job.lost
        }
        if not self.has_run({host: Errand([barring[host]]) for host in barring if host in unfit_spares}):
            return self.round(self.asking(barring))
        if self.fruitless >= self.terms.max_attempts:
            cause = f"given up after {self.fruitless} attempts in a row without a newer checkpoint"
            if not self.has_run({host: Errand([item]) for host, item in barring.items()}):
                return self.round(self.asking(barring))
            return self.close("failed", f"{cause}; {self.ending['reason']}")
        if job.claim.get("from_step") and not job.progress.saved:
            return self.close("failed", f"its checkpoints are gone; {self.ending['reason']}")
        chosen = _replacing.replacements(job, faults, self.spares if faults else [])
        missing = [
            f"{host} ({fault.reason})" for host, fault in faults.items() if fault.unusable and host not in chosen
        ]
        if missing:
            unfit = [f"; {host}: {why}" for host in self.spares if (why := _replacing.spare_objection(job, host))]
            errands = self.asking(dict.fromkeys(self.spares, self.freeing) | barring)
            return self.wait(errands, f"no spare can replace {', '.join(missing)}{''.join(unfit[:3])}")
        backoff = BACKOFF_SECONDS * self.fruitless
        delay = backoff - min((rank["ended_ago"] for rank in job.ranks.values()), default=backoff)
        if delay > 0:
            return self.wait(
                self.own if not faults else self.asking(), "its last attempt left no newer checkpoint", int(delay) + 1
            )
        if not all(_replacing.has_taken(job, spare) for spare in chosen.values()):
            taking = self.asking(dict.fromkeys(chosen.values(), deed("take")))
            return self.round(taking, f"taking {names(list(chosen.values()))}")
        peers = [host for host in job.hosts if host not in faults][:PEERS]
        if not all(map(job.result, chosen.values())) and (
            test := self.testing([*chosen.values(), *peers], "to prove the spare")
        ):
            return test
        left = _replacing.still_left(job) | {host: (job.claim["number"], blame.get(host, "")) for host in chosen}
        return self.launch([chosen.get(host, host) for host in job.hosts], left)

    def launch(self, hosts: list[str], left: dict[str, tuple[int, str]]) -> Round:
        job, claim = self.job, self.job.claim
        offers = {host: offer for host in hosts if (offer := job.views[host]["offer"])}
        origin = Origin(
            id=claim["id"],
            number=claim["number"] + 1,
            at=job.now,
            supervised=True,
            automatic=True,
            fruitless=self.fruitless,
            left={host: item for host, item in left.items() if host not in hosts},
            account=_account.closed(claim, job.progress, self.ending, job.now - claim.get("at", job.now)),
        )
        # Two supervisors that decide alike then make the same attempt.
        token = digest([claim["id"], origin["number"], hosts, offers[hosts[0]]["port"], job.progress.saved])
        try:
            decision = _job_launch.again(offers, token, origin)
        except Refusal as refusal:
            return self.wait(self.asking(), f"it cannot be resumed: {refusal}")
        errands = {host: Errand([deed("start", launch=launch)]) for host, launch in decision["launches"].items()}
        doubts = [
            f"{host} has not passed acceptance: {job.views[host]['tested']['reason']}."
            for host in hosts
            if job.result(host) not in (None, "passed")
        ]
        news = " ".join([f"attempt {origin['number']} starts on {names(hosts)}.", *decision["notes"], *doubts])
        return self.round(dict.fromkeys(job.hosts, Errand()) | errands, news)
