"""The fleet's jobs, put together from the ranks that each node shows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from .._core._outcome import Entry, NextStep, State
from .._report._jobs import Job, Standing
from . import _account
from ._causes import Rank
from ._job_conclusion import Results, action, next_step
from ._job_finding import hosts_of, jobs_among
from ._job_verdict import Look, Looks, Verdict, at, last_word, ranks_of, run_of

SHOWN_AS = {"passed": "succeeded", "unproven": "unknown", "unstarted": "failed", "diverging": "diverged"}


def standing(looks: Looks, verdict: Verdict) -> Standing | None:
    """As the list would show the job, for a run that has judged it. A supervised one may yet be healed."""
    ranks = list(ranks_of(looks).values())
    if not ranks or any(rank["reserved"] for rank in ranks):
        return None
    first, state = ranks[0], SHOWN_AS.get(verdict.state, verdict.state)
    return Standing(first["name"], first["output"], state, _account.number(first["origin"]), verdict.reason)


def _look(name: str, answer: Mapping[str, object] | None, unread: Mapping[str, str]) -> Look:
    """Of a node of the job that shows no rank."""
    if answer is None:
        return Look()
    return Look(rank=None, lost=bool(answer.get("lost")), said=unread.get(name) or str(answer.get("msg") or ""))


def _state(looks: Looks, stall_timeout: int) -> tuple[str, str, NextStep | None]:
    ranks = list(ranks_of(looks).values())
    running, asked = any(rank["running"] for rank in ranks), {host: look for host, look in looks.items() if look}
    # A node outside --limit says nothing against a job that runs.
    verdict = last_word(asked if running else looks, stall_timeout, 0)
    unproven = len(ranks) < len(asked) and all(rank["running"] or rank["code"] == 0 for rank in ranks)
    state = "unknown" if unproven or (verdict.state == "running" and not running) else verdict.state
    closed = next((rank["closed"] for rank in ranks if rank["closed"]), None)
    if (
        state in ("failed", "unstarted", "stalled", "stopped")
        and not closed
        and any(rank["reserved"] for rank in ranks)
    ):
        reason = next((str(rank["ended"]["reason"]) for rank in ranks if rank["ended"]), verdict.reason)
        return "recovering", reason, action("supervise", "unless a supervisor or a rollout is at work")
    if closed and not running and any(rank["ended"] for rank in ranks):
        verdict = replace(
            verdict, state="stopped" if closed["state"] == "stopped" else "failed", reason=closed["reason"]
        )
        state = verdict.state
    return SHOWN_AS.get(state, state), verdict.reason, next_step(verdict, ranks[0]["name"], looks)


def _job(looks: Looks, stall_timeout: int) -> Job:
    ranks, run = list(ranks_of(looks).values()), run_of(looks)
    first, saved = ranks[0], max(ranks, key=lambda rank: rank["run"]["checkpoint_step"] or 0)
    state, reason, step = _state(looks, stall_timeout)
    if step and not step.playbook:
        variables = {"swift_train_name": first["name"], **dict(step.variables)}
        step = replace(step, playbook="train", nodes=tuple(looks), variables=tuple(variables.items()))
    is_going = state == "recovering" or any(rank["running"] for rank in ranks)
    job = Job(
        name=first["name"],
        owner=first["owner"],
        nodes=list(looks),
        state=state,
        reason=reason,
        next=step and vars(step),
        kind=first["kind"],
        folder=first["output"],
        step=run["step"],
        max_steps=run["max_steps"],
        loss=run["loss"] if at(looks) else None,
        reward=run["reward"] if at(looks) else None,
        seconds_left=run["seconds_left"] if state == "running" else None,
        checkpoint=saved["run"]["checkpoint"],
        checkpoint_age_seconds=None if saved["checkpoint_age"] is None else round(saved["checkpoint_age"]),
        weights_only=saved["run"]["weights_only"],
        curve=[{key: point[key] for key in ("step", "loss", "reward")} for point in run["curve"]],
    )
    return job | _account.so_far(ranks_of(looks), state in ("running", "succeeded"), not is_going)


def jobs(answers: Results) -> Iterator[Job]:
    """`answers` has each host's plan, or its failure."""
    ranks: dict[str, dict[str, Rank]] = defaultdict(dict)
    unread = {host: {item["name"]: item["said"] for item in answers[host].get("unread", [])} for host in answers}
    for host, answer in answers.items():
        for rank in answer.get("ranks", []):
            if rank["running"] or not rank["moved_to"]:
                ranks[rank["name"]][host] = {**rank, "seen": 0}  # type: ignore[typeddict-item]
    shown = set()
    for name, parts in ranks.items():
        for job in jobs_among(parts):
            looks = {
                host: Look(rank=job[host]) if host in job else _look(name, answers.get(host), unread.get(host, {}))
                for host in hosts_of(job)
            }
            shown |= {(name, host) for host in looks}
            leader, *_others = job
            yield _job(looks, answers[leader]["stall_timeout"])
    for host, answer in answers.items():
        for item in answer.get("unread", []):
            if (item["name"], host) not in shown:
                nodes = list(dict.fromkeys([*item.get("hosts", []), host]))
                shown |= {(item["name"], node) for node in nodes}
                yield Job(name=item["name"], owner=item.get("owner"), nodes=nodes, state="unknown", reason=item["said"])


def entries(answers: Results) -> dict[str, Entry]:
    """A job is among the facts of the first of its nodes that this run has."""
    led: dict[str, list[Job]] = defaultdict(list)
    for job in jobs(answers):
        led[next(host for host in job["nodes"] if host in answers)].append(job)
    found = {}
    for host, answer in answers.items():
        running = [rank["name"] for rank in answer.get("ranks", []) if rank["running"]]
        unread = [item["name"] for item in answer.get("unread", [])]
        reason = [f"runs {', '.join(running)}"] * bool(running) + [f"cannot read {', '.join(unread)}"] * bool(unread)
        state = State.UNVERIFIED if unread else State.OK
        found[host] = Entry(state, "; ".join(reason) or "runs no job", facts={"jobs": led[host]})
    return found
