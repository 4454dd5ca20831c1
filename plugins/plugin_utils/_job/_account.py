"""A job's attempts, why each ended, and where its time went. Each attempt carries the account of those before it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, TypedDict

from .._report._jobs import Job
from ._causes import Pace, Rank, cause_of, culprits_first, has_failed

MOST_ENDINGS, LONGEST_REASON = 20, 400
# The kinds of ending that somebody meant. They count against no job and no node.
STOPPED, INTERRUPTED = "stopped", "interrupted"


class Ending(TypedDict):
    kind: str
    reason: str
    # The node that failed first, if that is known.
    host: str | None


class Past(Ending):
    attempt: int
    step: int
    steps_lost: int


class Account(TypedDict):
    attempts: int
    steps_lost: int
    seconds: float
    # None where an attempt ran without the plugin that times its steps.
    kept_seconds: float | None
    endings: list[Past]


class Origin(TypedDict, total=False):
    """How an attempt began. A job of release 0.1.0 has none of this."""

    id: str
    owner: str
    number: int
    token: str
    # By the controller's clock.
    at: float
    from_step: int
    container: str
    image: str
    # The revision behind each /assets/NAME in its arguments.
    assets: dict[str, str]
    processes: int
    # Whether it has the plugin, and the names in its swift_train_env.
    saves: bool
    variables: list[str]
    supervised: bool
    # Whether it follows the attempt before without an operator's word.
    automatic: bool
    # The attempts in a row before it that left no newer checkpoint.
    fruitless: int
    # The nodes that the job has left, each with its last attempt there and the reason for any quarantine.
    left: dict[str, tuple[int, str]]
    account: Account


class Progress(NamedTuple):
    """How far an attempt has come."""

    pace: Pace
    # The results of swift_run_info.
    run: Mapping[str, Any]

    @property
    def saved(self) -> int:
        return self.run.get("checkpoint_step") or 0

    @property
    def step(self) -> int:
        return max(self.pace.get("step", 0), self.run.get("step") or 0, self.saved)

    def seconds_up_to(self, step: int) -> float:
        first, last = self.pace.get("first", 0), self.pace.get("step", 0)
        return self.pace["seconds"] * max(0, step - first) / (last - first) if last > first else 0


NEW = Account(attempts=0, steps_lost=0, seconds=0, kept_seconds=0, endings=[])


def number(origin: Mapping[str, Any]) -> int:
    """Which start of the job it is, as the account counts them."""
    return int(origin.get("account", NEW)["attempts"]) + 1


def progress_of(ranks: Mapping[str, Rank]) -> Progress:
    return max((Progress(rank["pace"], rank["run"]) for rank in ranks.values()), key=lambda item: item.step)


def ending_of(ranks: Mapping[str, Rank]) -> Ending:
    """For an attempt that an operator resumes."""
    for rank in ranks.values():
        if rank["ended"]:
            return Ending(kind=str(rank["ended"]["kind"]), reason=str(rank["ended"]["reason"]), host=None)
    stops = [rank["stopped"] for rank in ranks.values() if rank["stopped"]]
    failed = [host for host in culprits_first(ranks) if has_failed(ranks[host])]
    if failed and not stops:
        rank = ranks[failed[0]]
        return Ending(kind="failed", reason=f"rank {rank['rank']} on {failed[0]} {cause_of(rank).text}", host=None)
    return Ending(kind=STOPPED, reason=f"stopped by {stops[0]}" if stops else "it had ended", host=None)


def _with(origin: Origin, progress: Progress, kept_step: int, seconds: float) -> Account:
    before = origin.get("account", NEW)
    timed = before["kept_seconds"] if origin.get("saves") else None
    return Account(
        attempts=number(origin),
        steps_lost=before["steps_lost"] + progress.step - kept_step,
        seconds=before["seconds"] + max(0, seconds),
        kept_seconds=None if timed is None else timed + progress.seconds_up_to(kept_step),
        endings=before["endings"],
    )


def closed(origin: Origin, progress: Progress, ending: Ending, seconds: float) -> Account:
    """The account that the next attempt carries."""
    account, reason = _with(origin, progress, progress.saved, seconds), ending["reason"][:LONGEST_REASON]
    figures = {"attempt": account["attempts"], "step": progress.step, "steps_lost": progress.step - progress.saved}
    past: Past = {**ending, "reason": reason, **figures}  # type: ignore[typeddict-item]
    return {**account, "endings": [*account["endings"], past][-MOST_ENDINGS:]}


def so_far(ranks: Mapping[str, Rank], keeps_its_steps: bool, is_over: bool) -> Job:
    """With the attempt that these ranks are of. The steps of one that runs count as kept until it fails."""
    first, progress = min(ranks.values(), key=lambda rank: rank["ended_ago"]), progress_of(ranks)
    seconds = first["age"] - first["ended_ago"] * is_over
    account = _with(first["origin"], progress, progress.step if keeps_its_steps else progress.saved, seconds)  # type: ignore[arg-type]
    kept = account["kept_seconds"]
    return {
        "attempts": account["attempts"],
        "steps_lost": account["steps_lost"],
        "kept_share": min(1, round(kept / account["seconds"], 3)) if kept is not None and account["seconds"] else None,
        "earlier_attempts": list(map(dict, account["endings"])),
    }
