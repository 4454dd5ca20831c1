"""Takes a named job off its nodes for a change, and puts it back. The nodes know how far that has got."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from ...module_utils._base._values import digest
from .._core._outcome import Entry, NextStep, State
from .._job import _account, _training
from .._job._account import INTERRUPTED, Ending, Origin
from .._report._table import names
from ._diagnosis import PASSED, Going, diagnose
from ._views import Deed, Errand, Job, deed

WATCH_SECONDS = 60
CHANGE, BACK = "change", "back"


@dataclass(frozen=True)
class Situation:
    """What the rolling playbook knows."""

    # switch, driver or maintenance.
    purpose: str
    play_hosts: Collection[str]
    # Those that wait to be idle, and those whose row is any other that is not ok.
    waiting: Collection[str]
    troubled: Collection[str]
    # Whether the rollout has stopped, and which of CHANGE and BACK this run has done for the job.
    halted: bool
    tried: Collection[str]
    save_timeout: int
    stall_timeout: int


@dataclass(frozen=True)
class Move:
    errands: dict[str, Errand] = field(default_factory=dict)
    # CHANGE or BACK, and for which hosts. It comes before the errands.
    work: str = ""
    hosts: list[str] = field(default_factory=list)
    # With this, the job is done with. It is added to the rows of its nodes.
    end: Entry | None = None
    news: str = ""


@dataclass(frozen=True)
class _Interruption:
    job: Job
    situation: Situation

    def all(self, *deeds: Deed, news: str = "") -> Move:
        return Move(dict.fromkeys(self.job.hosts, Errand(list(deeds))), news=news)

    def have_done(self, name: str) -> bool:
        return all(self.job.has_done(host, name) for host in self.job.reached)

    def trouble(self, name: str) -> str:
        job = self.job
        found = [f"{host}: {job.trouble(host, name)}" for host in job.hosts if job.trouble(host, name)]
        return next(iter(found + [f"{host} does not answer" for host in job.lost]), "")

    @property
    def check(self) -> Deed:
        return deed("check", whole_node=self.situation.purpose != "switch")

    @property
    def loans(self) -> dict[str, dict[str, object]]:
        return {host: part["loan"] for host in self.job.hosts if (part := self.job.part(host)) and part["loan"]}

    @property
    def changed(self) -> list[str]:
        """The nodes that run on something else than before, if that can be taken back."""
        keys = {"switch": ["container"], "driver": ["driver", "parameters"]}.get(self.situation.purpose, [])
        means = {host: (loan["means"], self.job.views[host].get("means") or {}) for host, loan in self.loans.items()}
        return [host for host, (old, new) in means.items() if any(old[key] != new.get(key) for key in keys)]  # type: ignore[index]

    @property
    def failure(self) -> str:
        return next((str(loan["failure"]) for loan in self.loans.values() if loan.get("failure")), "")

    def leave_alone(self, why: str) -> Move:
        return Move(end=Entry(details=(f"job {self.job.name} was not interrupted: {why}",)))

    def _objection(self) -> str:
        job, situation = self.job, self.situation
        troubled = [host for host in job.hosts if host in situation.troubled]
        for holds, why in [
            (troubled, f"{names(troubled)} cannot be changed now"),
            (situation.halted, "the rollout has stopped"),
            (not job.claim.get("saves"), "it was not started with the plugin that saves on request"),
            (len(job.ranks) < len(job.hosts), "not all of its ranks can be read"),
        ]:
            if holds:
                return why
        return ""

    def begin(self) -> Move:
        """Nothing is stopped before the checkpoint is whole."""
        job, first = self.job, self.job.hosts[0]
        if job.has_done(first, "lend"):
            return replace(self.leave_alone(self.trouble("lend")), errands={first: Errand([deed("go_on")])})
        if job.has_done(first, "save"):
            weights_only = job.progress.run.get("weights_only") and "it saves only its weights"
            why = self.trouble("save") or weights_only
            if why:
                return replace(
                    self.leave_alone(f"it could not be saved ({why})"), errands={first: Errand([deed("go_on")])}
                )
            return self.all(deed("lend", failure=None), news=f"saved at step {job.progress.saved}")
        if not any(part["running"] for part in job.parts.values()) or not set(job.hosts) & set(self.situation.waiting):
            return Move(end=Entry())
        why = self._objection() or (self.trouble("check") if self.have_done("check") else "")
        if why:
            return self.leave_alone(why)
        if not self.have_done("check"):
            return self.all(self.check)
        saving = Errand([deed("save", seconds=self.situation.save_timeout)])
        return Move(dict.fromkeys(job.hosts, Errand()) | {first: saving}, news="saving")

    def settle(self, entry: Entry, *before: Deed) -> Move:
        return replace(self.all(*before, deed("settle")), end=entry)

    def give_up(self, why: str, *before: Deed) -> Move:
        variables = (("swift_train_name", self.job.name), ("swift_train_action", "resume"))
        step = NextStep("when mended", "train", variables, nodes=tuple(self.job.hosts))
        return self.settle(Entry(State.FAILED, f"job {self.job.name} is saved, but does not run: {why}", step), *before)

    def pause(self, reason: str) -> Deed:
        return deed("pause", ending=Ending(kind=INTERRUPTED, reason=reason, host=None))

    def stop(self) -> Move:
        """The job has been saved, and waits."""
        job = self.job
        if self.have_done("pause"):
            return self.give_up(self.trouble("pause") or "its ranks did not end")
        is_whole = len(self.loans) == len(job.hosts)
        # A run that was cut off here has left the job at work, and by now far from that checkpoint.
        if not any(part["stopped"] for part in job.parts.values()) and not (self.have_done("lend") and is_whole):
            why = self.trouble("lend") or "an earlier run was cut off; run this again"
            return self.settle(self.leave_alone(why).end or Entry(), deed("go_on"))
        return self.all(self.pause("its nodes were changed"), news="stopping")

    def meanwhile(self) -> Move:
        """The job is stopped."""
        job, situation = self.job, self.situation
        waiting = [host for host in job.hosts if host in situation.waiting]
        look = dict.fromkeys(job.hosts, Errand())
        if waiting and not (situation.halted or situation.tried or self.failure):
            return Move(look, CHANGE, waiting)
        unchanged = [host for host in job.hosts if host in waiting or host in situation.troubled]
        if unchanged and self.changed and not self.failure and not job.has_done(self.changed[0], "lend"):
            return self.all(deed("lend", failure=f"{names(unchanged)} did not take the change"))
        if self.failure and self.changed and BACK not in situation.tried:
            return Move(look, BACK, self.changed, news=f"going back, since {self.failure}")
        if not self.have_done("check"):
            return self.all(deed("check", whole_node=False))
        return self.give_up(self.trouble("check")) if self.trouble("check") else self.resume()

    def resume(self) -> Move:
        job, claim = self.job, self.job.claim
        run, ending = job.progress.run, next(part["ended"] for part in job.parts.values() if part["ended"])
        if not run.get("checkpoint"):
            return self.give_up("its checkpoint cannot be read")
        origin: Origin = {key: value for key, value in claim.items() if key not in ("hosts", "request")}  # type: ignore[assignment]
        origin |= Origin(
            number=claim["number"] + 1,
            token=digest([claim["id"], claim["number"] + 1, INTERRUPTED]),
            at=job.now,
            from_step=job.progress.saved,
            automatic=True,
            fruitless=0,
            account=_account.closed(claim, job.progress, ending, job.now - claim["at"]),
        )
        origin.pop("image", None)
        command, overridden = _training.command(claim["request"], run["resume_args"], saves=True)
        launch = {"hosts": job.hosts, "request": claim["request"], "attempt": origin, "env": {}}
        launch |= {"command": command, "overridden": overridden}
        starts = {
            host: deed("start", launch=launch | {"rank": job.hosts.index(host)}, on_loan=True) for host in job.hosts
        }
        news = f"resuming from checkpoint-{job.progress.saved}"
        return Move({host: Errand([start]) for host, start in starts.items()}, news=news)

    def trial(self) -> Move:
        """The job has been resumed, and has to take a step."""
        job, step = self.job, self.job.claim["from_step"]
        found = diagnose(job, self.situation.stall_timeout)
        passed = not isinstance(found, Going) and found["kind"] == PASSED
        if passed or job.progress.step > step:
            resumed = f"job {job.name} was resumed from step {step}"
            if not self.failure:
                return self.settle(Entry(State.OK, resumed))
            state = State.REVERTED if BACK in self.situation.tried else State.FAILED
            return self.settle(Entry(state, f"{self.failure}; {resumed} as before", NextStep(playbook="status")))
        if isinstance(found, Going):
            seconds = 5 if found.unsettled else WATCH_SECONDS
            return Move({host: job.watching(host, seconds) for host in job.hosts})
        why = f"the job made no step after the change ({found['reason']})"
        if self.failure or not self.changed or len(job.parts) < len(job.hosts):
            return self.give_up(found["reason"], self.pause(found["reason"]))
        return self.all(deed("lend", failure=why), self.pause(why), news=why)

    def decide(self) -> Move:
        job = self.job
        outside = [host for host in job.hosts if host not in self.situation.play_hosts]
        if outside:
            return self.leave_alone(f"it also has {names(outside)}, which this run leaves out")
        if any(host not in job.views for host in job.hosts):
            return self.all()
        if not self.loans:
            return self.begin()
        if any(part["closed"] for host in job.hosts if (part := job.part(host))):
            return self.settle(Entry(details=(f"job {job.name} was stopped meanwhile, and is not resumed",)))
        if any(loan["attempt"] != job.claim["number"] for loan in self.loans.values()):
            return self.trial()
        if self.trouble("start"):
            return self.give_up(self.trouble("start"))
        is_stopped = all(part["ended"] and not part["running"] for part in job.parts.values())
        return self.meanwhile() if is_stopped else self.stop()


def decide(job: Job, situation: Situation) -> Move:
    return _Interruption(job, situation).decide()
