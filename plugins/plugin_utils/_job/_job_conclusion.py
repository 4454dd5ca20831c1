"""What train.yml says and does when its watching is over."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...module_utils._base._values import printable
from .._core._outcome import Entry, NextStep, State
from .._report._table import names
from ._causes import culprits_first, has_failed
from ._job_verdict import Looks, Verdict, at, last_word, lost_of, ranks_of, run_of

# The results of one of train.yml's steps, by host.
Results = Mapping[str, Mapping[str, Any]]
CURVE_ROWS = 8
STATES = {
    **dict.fromkeys(("passed", "running", "stopped"), State.OK),
    "diverging": State.DEGRADED,
    **dict.fromkeys(("unproven", "moved"), State.UNVERIFIED),
    **dict.fromkeys(("unstarted", "stalled", "failed", "diverged"), State.FAILED),
}


@dataclass(frozen=True)
class Conclusion:
    verdict: Verdict
    # The hosts whose rank is to be ended.
    stop: list[str]
    row: Entry
    # The curve, or the logs.
    shown: str


def action(word: str, when: str = "") -> NextStep:
    return NextStep(when, variables=(("swift_train_action", word),))


def curve(points: Sequence[Mapping[str, Any]]) -> str:
    measure = "reward" if any(point["reward"] is not None for point in points) else "loss"
    values = [point[measure] for point in points if point[measure] is not None]
    if len(values) < 2:
        return ""
    low, span, gap = min(values), (max(values) - min(values)) or 1, " " * (60 // len(values) - 1)
    heights = [round((value - low) / span * (CURVE_ROWS - 1)) for value in values]
    marks = [gap.join("*" if height == row else " " for height in heights).rstrip() for row in range(CURVE_ROWS)]
    rows = [f"{low + span * row / (CURVE_ROWS - 1):8.3f} |{marks[row]}" for row in reversed(range(CURVE_ROWS))]
    return "\n".join([*rows, f"{measure:>8} +{'-' * 10} steps {points[0]['step']} to {points[-1]['step']}"])


def logs(looks: Looks) -> str:
    ranks, lines = ranks_of(looks), []
    for host in (host for host in looks if host not in ranks):
        lines += ["", f"==> {host}: {looks[host].get('said') or 'it has no such job'}"]
    for position, host in enumerate(culprits_first(ranks)):
        rank = ranks[host]
        state = "running" if rank["running"] else "stopped" if rank["stopped"] else f"exit code {rank['code']}"
        first = ", failed first" * (position == 0 and has_failed(rank) and 1 < len(ranks) == len(looks))
        lines += ["", f"==> rank {rank['rank']} on {host} ({state}{first}): {rank['log']}", *rank["tail"].split("\n")]
    return "\n".join(map(printable, lines))


def unstarted(starts: Results) -> Verdict | None:
    for host, start in starts.items():
        if not start.get("done"):
            return Verdict("unstarted", f"{host} did not start: {start.get('said')}")
    return None


def next_step(verdict: Verdict, name: str, looks: Looks, has_logs: bool = False) -> NextStep | None:
    """With `has_logs`, the operator has the logs before them."""
    ranks, lost = list(ranks_of(looks).values()), lost_of(looks)
    if verdict.state in ("passed", "unproven"):
        return None
    if verdict.state == "moved":
        return NextStep(playbook="jobs", nodes=tuple(next(filter(None, (rank["moved_to"] for rank in ranks)))))
    if any(rank["running"] for rank in ranks) and verdict.state != "unstarted":
        return (
            action("watch") if verdict.state == "running" else action("stop", f"if {names(lost)} is down" * bool(lost))
        )
    # A run that has come to its end, if only by diverging, would end the same way again.
    cut_short = any(rank["code"] != 0 for rank in ranks) and "diverged" not in (
        verdict.state,
        run_of(looks).get("verdict"),
    )
    if len(ranks) < len(looks) and not (lost and cut_short):
        return action("watch", verdict.when or "when every node answers")
    if verdict.state != "stopped" and not verdict.when and not has_logs:
        return action("logs")
    when = verdict.when or "when mended" * (verdict.state != "stopped")
    if cut_short and all(rank["resumable"] and rank["kind"] != "script" for rank in ranks):
        return action("resume", when)
    if cut_short and not at(looks) and not any(rank["run"]["incomplete"] for rank in ranks):
        return action("start", when)
    afresh = (("swift_train_action", "start"), ("swift_train_name", f"{name}-again"))
    return NextStep(f"{when}, to start afresh" if when else "with its arguments, to start afresh", variables=afresh)


def _after_stop(verdict: Verdict, stops: Results, looks: Looks) -> Verdict:
    """The stop's own word counts, since a full disk keeps no record of it and may hide the job's files."""
    failed = [host for host, stop in stops.items() if not stop.get("done")]
    if failed:
        return Verdict("failed", f"it could not be stopped on {names(failed)}", verdict.when)
    if not any(stop["changed"] for stop in stops.values()):
        return verdict if len(ranks_of(looks)) == len(looks) else Verdict("stopped", "none of its processes runs")
    return verdict if verdict.state == "stopped" else Verdict("stopped", f"stopped{at(looks)}")


def with_save(row: Entry, action: str, saves: Results) -> Entry:
    """`saves` has the answers to the request for a checkpoint. Only the first rank's node gives one."""
    said = next((save for save in saves.values() if save.get("said")), None)
    if said and said["done"]:
        return replace(row, reason=f"{row.reason}; {said['said']}")
    why = said["said"].rstrip(".") if said else "its first rank does not run on these nodes"
    unsaved = replace(row, reason=f"{row.reason}; it could not be saved{' first' * (action == 'stop')}: {why}")
    return replace(unsaved, state=State.FAILED) if action == "save" else unsaved


def conclude(plan: Mapping[str, Any], starts: Results, stops: Results, looks: Looks, now: float) -> Conclusion:
    """`starts` and `stops` are empty unless this run has started or stopped the job."""
    refused, only_reads = unstarted(starts), plan["action"] == "logs"
    verdict = refused or last_word(looks, plan["stall_timeout"], now)
    verdict = _after_stop(verdict, stops, looks) if stops else verdict
    running = [host for host, rank in ranks_of(looks).items() if rank["running"]]
    # After a start that was refused, only what this run started is ended: the rest may be another operator's.
    stop = [host for host in running if not refused or starts[host].get("done")]
    stop = stop if verdict.state == "unstarted" and not only_reads else []
    reason = f"job {plan['name']}: {verdict.reason}" + "; the others were stopped" * bool(stop)
    step = NextStep("when mended") if refused else next_step(verdict, plan["name"], looks, only_reads)
    if only_reads and ranks_of(looks):
        return Conclusion(verdict, stop, Entry(State.OK, reason, step), logs(looks))
    return Conclusion(verdict, stop, Entry(STATES[verdict.state], reason, step), curve(run_of(looks).get("curve", [])))
