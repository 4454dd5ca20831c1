"""How a job is doing, from what its ranks show. An exit code alone is no evidence: a diverged run exits 0."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

from .._core._outcome import Entry, NextStep, State
from .._report._table import names


class LoggedStep(TypedDict):
    step: int
    total: int
    left: str | None
    loss: float | None
    grad_norm: float | None


class Rank(TypedDict):
    """One node's part of a job, as the module swift_job shows it."""

    rank: int
    kind: str
    running: bool
    code: int | None
    stopped: str | None
    steps: list[LoggedStep]
    # Whether the job's folder has a complete checkpoint.
    resumable: bool
    quiet: float
    seen: float
    tail: str
    log: str


# The results of one of train.yml's steps, by host.
Results = Mapping[str, Mapping[str, Any]]
CURVE_ROWS = 8
STATES = {
    **dict.fromkeys(("passed", "running", "stopped"), State.OK),
    "unproven": State.UNVERIFIED,
    **dict.fromkeys(("unstarted", "stalled", "failed"), State.FAILED),
}


@dataclass(frozen=True)
class Verdict:
    # A key of STATES.
    state: str
    reason: str


@dataclass(frozen=True)
class Conclusion:
    verdict: Verdict
    # The hosts whose rank is to be ended.
    stop: list[str]
    row: Entry
    curve: str


def steps_of(ranks: Mapping[str, Rank | None]) -> list[LoggedStep]:
    """One rank logs, though with shared storage all see its file."""
    return max(
        (rank["steps"] for rank in ranks.values() if rank),
        key=lambda steps: [step["step"] for step in steps[-1:]],
        default=[],
    )


def progress(step: LoggedStep) -> str:
    loss = "not a number" if step["loss"] is None else f"{step['loss']:.4g}"
    return f"step {step['step']}/{step['total']}, loss {loss}"


def _last_words(rank: Rank) -> str:
    lines = [line.strip() for line in rank["tail"].splitlines() if line.strip("=- ")]
    errors = [line for line in lines if "Error" in line and "ChildFailedError" not in line]
    return f"{[*lines[-1:], *errors][-1][:200] if lines else 'no output'} (log: {rank['log']})"


def _ending(ranks: Mapping[str, Rank], steps: Sequence[LoggedStep]) -> Verdict:
    if not steps:
        if all(rank["kind"] == "script" for rank in ranks.values()):
            return Verdict("unproven", "the script exited 0, but no log of Swift's shows that it trained")
        return Verdict("failed", "every rank exited 0, but no step was logged")
    last = steps[-1]
    if last["grad_norm"] is None or not last["loss"]:
        return Verdict(
            "failed", f"the run diverged: {progress(last)}, gradient norm {last['grad_norm'] or 'not finite'}"
        )
    if last["step"] < last["total"]:
        return Verdict("failed", f"the run ended early, at {progress(last)}")
    return Verdict("passed", f"finished at {progress(last)}, from {steps[0]['loss'] or 0:.4g}")


def judge(ranks: Mapping[str, Rank | None], stall_timeout: float, now: float) -> Verdict:
    """A rank that is None has not been heard from. `seen` is when it last was, by the clock of `now`."""
    known, steps = {host: rank for host, rank in ranks.items() if rank}, steps_of(ranks)
    where = f" at {progress(steps[-1])}" if steps else ""
    for host, rank in known.items():
        if rank["stopped"] and not rank["running"] and rank["code"] != 0:
            return Verdict("stopped", f"stopped{where} by {rank['stopped']}")
        if not rank["running"] and rank["code"] != 0:
            how = "vanished" if rank["code"] is None else f"exited {rank['code']}"
            # Only with every rank heard from is it certain that no step was taken.
            state = "failed" if steps or len(known) < len(ranks) else "unstarted"
            return Verdict(state, f"rank {rank['rank']} on {host} {how}{where}: {_last_words(rank)}")
    if len(known) == len(ranks) and not any(rank["running"] for rank in known.values()):
        return _ending(known, steps)
    if len(known) < len(ranks):
        return Verdict("running", f"nothing is known of {names([host for host in ranks if host not in known])}{where}")
    quiet = min(rank["quiet"] + now - rank["seen"] for rank in known.values())
    if quiet > stall_timeout:
        return Verdict("stalled", f"no progress for {quiet:.0f} s{where}; it was left running")
    return Verdict("running", f"running{where}")


def curve(steps: Sequence[LoggedStep]) -> str:
    losses = [step["loss"] for step in steps if step["loss"] is not None]
    if len(losses) < 2:
        return ""
    low, span, gap = min(losses), (max(losses) - min(losses)) or 1, " " * (60 // len(losses) - 1)
    heights = [round((loss - low) / span * (CURVE_ROWS - 1)) for loss in losses]
    marks = [gap.join("*" if height == row else " " for height in heights).rstrip() for row in range(CURVE_ROWS)]
    rows = [f"{low + span * row / (CURVE_ROWS - 1):8.3f} |{marks[row]}" for row in reversed(range(CURVE_ROWS))]
    return "\n".join([*rows, f"{'loss':>8} +{'-' * 10} steps {steps[0]['step']} to {steps[-1]['step']}"])


def unstarted(starts: Results) -> Verdict | None:
    for host, start in starts.items():
        if not start.get("done"):
            return Verdict("unstarted", f"{host} did not start: {start.get('said')}")
    return None


def _next_step(verdict: Verdict, name: str, ranks: Sequence[Rank | None]) -> NextStep | None:
    def action(word: str, when: str = "") -> NextStep:
        return NextStep(when, variables=(("swift_train_action", word),))

    known = [rank for rank in ranks if rank]
    if verdict.state in ("passed", "unproven"):
        return None
    if verdict.state == "unstarted":
        return NextStep("when mended")
    if any(rank["running"] for rank in known):
        return action("watch" if verdict.state == "running" else "stop")
    if len(known) < len(ranks):
        return action("watch", "when every node answers")
    # A run that has come to its end, if only by diverging, would end the same way again.
    cut_short = any(rank["code"] != 0 for rank in known)
    if cut_short and all(rank["resumable"] and rank["kind"] != "script" for rank in known):
        return action("resume")
    afresh = (("swift_train_action", "start"), ("swift_train_name", f"{name}-again"))
    return NextStep("with its arguments, to start afresh", variables=afresh)


def _after_stop(verdict: Verdict, stops: Results, ranks: Mapping[str, Rank | None]) -> Verdict:
    """The stop's own word counts, since a full disk keeps no record of it and may hide the job's files."""
    failed = [host for host, stop in stops.items() if not stop["done"]]
    if failed:
        return Verdict("failed", f"it could not be stopped on {names(failed)}")
    if not any(stop["changed"] for stop in stops.values()):
        return Verdict("stopped", "none of its processes runs") if verdict.state == "running" else verdict
    if verdict.state == "stopped":
        return verdict
    steps = steps_of(ranks)
    return Verdict("stopped", f"stopped at {progress(steps[-1])}" if steps else "stopped")


def conclude(plan: Mapping[str, Any], starts: Results, stops: Results, seen: Results, now: float) -> Conclusion:
    """When the watching is over. `starts` and `stops` are empty unless this run has started or stopped the job."""
    ranks = {host: look.get("rank") for host, look in seen.items()}
    refused = unstarted(starts)
    verdict = refused or judge(ranks, plan["stall_timeout"], now)
    verdict = _after_stop(verdict, stops, ranks) if stops else verdict
    if verdict.state == "running" and None in ranks.values():
        said = "; ".join(look.get("said") or "it has no such job" for look in seen.values() if not look.get("rank"))
        verdict = Verdict("failed", f"{verdict.reason}: {said}")
    running = [host for host, rank in ranks.items() if rank and rank["running"]]
    # After a start that was refused, only what this run started is ended: the rest may be another operator's.
    stop = [host for host in running if not refused or starts[host].get("done")] if verdict.state == "unstarted" else []
    reason = f"job {plan['name']}: {verdict.reason}" + "; the others were stopped" * bool(stop)
    row = Entry(STATES[verdict.state], reason, _next_step(verdict, plan["name"], list(ranks.values())))
    return Conclusion(verdict, stop, row, curve(steps_of(ranks)))
