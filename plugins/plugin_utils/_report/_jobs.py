"""The fleet's jobs, as the table and the report files show them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

from .._core._outcome import Entry, NextStep, State
from ._command import Command

# In the order of the table.
STATES = ("running", "recovering", "stalled", "unknown", "diverged", "failed", "stopped", "succeeded")
# On the play's board: the Standing of the job that train.yml has seen to.
JOB = "job"


class Standing(NamedTuple):
    name: str
    folder: str
    state: str
    attempt: int
    reason: str


class Job(TypedDict, total=False):
    """One whose files could not be read has only the first five."""

    name: str
    owner: str | None
    nodes: list[str]
    state: str
    reason: str
    # The fields of a NextStep in the ledger, and the command in a report.
    next: Any
    kind: str
    folder: str
    step: int | None
    max_steps: int | None
    loss: float | None
    reward: float | None
    seconds_left: int | None
    checkpoint: str | None
    checkpoint_age_seconds: int | None
    weights_only: bool
    curve: list[dict[str, float | None]]
    attempts: int
    steps_lost: int
    # Of the time since its first start, what went into steps that are kept.
    kept_share: float | None
    earlier_attempts: list[dict[str, Any]]


def listed(rows: Mapping[str, Entry], command: Command) -> list[Job] | None:
    """None where the run did not look for jobs."""
    lists: list[Any] = [row.facts["jobs"] for row in rows.values() if "jobs" in row.facts]
    jobs = [dict.fromkeys(Job.__annotations__) | job for own in lists for job in own]
    for job in jobs:
        job["next"] = command.spell(job["next"] and NextStep.decode(job["next"]), State.OK, job["nodes"])
    return sorted(jobs, key=lambda job: (STATES.index(job["state"]), job["name"])) if lists else None


def duration(seconds: int | None) -> str:
    if seconds is None:
        return "-"
    parts = [(seconds // 86400, "d"), (seconds // 3600 % 24, "h"), (seconds // 60 % 60, "m"), (seconds % 60, "s")]
    first = next((index for index, (count, _unit) in enumerate(parts) if count), 3)
    return " ".join(f"{count}{unit}" for count, unit in parts[first : first + 2])


def figures(job: Job) -> dict[str, str]:
    """By the heading of their column."""
    measure = next((f"{key} {job.get(key):.4g}" for key in ("reward", "loss") if job.get(key) is not None), "-")
    return {
        "step": f"{job['step']}/{job['max_steps'] or '?'}" if job["step"] else "-",
        "loss or reward": measure,
        "time left": duration(job["seconds_left"]),
        "checkpoint age": duration(job["checkpoint_age_seconds"]) + ", weights only" * bool(job["weights_only"]),
        "attempts": str(job["attempts"] or "-"),
        "steps lost": "-" if job["steps_lost"] is None else str(job["steps_lost"]),
        "time kept": "-" if job["kept_share"] is None else f"{job['kept_share']:.0%}",
    }


def causes(job: Job) -> list[str]:
    return [
        f"attempt {past['attempt']} ({past['kind']}, {past['steps_lost']} steps lost): {past['reason']}"
        for past in job["earlier_attempts"] or []
    ]


def drawing(curve: Sequence[Mapping[str, float | None]], width: int, height: int) -> dict[str, str] | None:
    """The points of an SVG polyline, and its caption."""
    measure = "reward" if any(point["reward"] is not None for point in curve) else "loss"
    points = [(point["step"] or 0, value) for point in curve if (value := point[measure]) is not None]
    if len(points) < 2:
        return None
    first, last, values = points[0][0], points[-1][0], [value for _step, value in points]
    low, high = min(values), max(values)
    placed = [
        ((step - first) / (last - first) * width, (high - value) / (high - low or 1) * height) for step, value in points
    ]
    return {
        "points": " ".join(f"{x:.1f},{y:.1f}" for x, y in placed),
        "caption": f"{measure} between {low:.4g} and {high:.4g}, steps {first} to {last}",
    }
