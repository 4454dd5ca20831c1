"""Whose turn it is. Ansible's own `serial` and failure limits let a bad release through, so this decides instead."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

from .._core._answers import LastSwitch
from .._core._outcome import Entry, NextStep, State
from .._report._table import names
from ._turn import Pace

# For canaries that turn out to be busy when their turn comes.
SPARE_ROUNDS = 3
HARMLESS = ("passed", "deferred")
# On the run's board: a node's wish for a turn, and how its last step ended.
PLACE, OUTCOME = "place", "outcome"
# On the play's board: the Campaign, and the state of a playbook that is returning to deferred nodes.
EARLIER, RETURNING = "earlier", "returning"
# On the play's board: the goal of a host that has had a turn.
TURN = "turn"


@dataclass(frozen=True)
class Member:
    name: str
    # Why it gets no turn, if it gets none.
    obstacle: str | None = None
    # Members of one kind follow one canary. None needs no canary.
    kind: str | None = None
    pool: str | None = None
    # It may take a turn, but makes a poor canary.
    sick: bool = False
    # What it has to become for its obstacle to go.
    until: str = "idle"


@dataclass(frozen=True)
class Policy:
    sizes: Sequence[int]
    budget: int


class Batch(TypedDict):
    hosts: list[str]
    canary: bool


class Campaign(TypedDict):
    """What the rollouts of one run share: those for several containers, and those of later passes."""

    stamp: str
    batches: list[Batch]
    budget: int
    # Each host that has had a turn, after the subject and its kind.
    turns: list[tuple[str, str, str]]


def share(text: str, total: int) -> int:
    return total * int(text[:-1]) // 100 if text.endswith("%") else int(text)


def policy_of(paces: Sequence[Pace]) -> Policy:
    """Where hosts disagree, the most careful setting holds, batch by batch."""
    own = [
        Policy([max(1, share(size, len(paces))) for size in pace.batches], share(pace.budget, len(paces)))
        for pace in paces
    ]
    sizes = [min(_size(policy, number) for policy in own) for number in range(max(len(policy.sizes) for policy in own))]
    return Policy(sizes, min(policy.budget for policy in own))


def _size(policy: Policy, number: int) -> int:
    return policy.sizes[min(number, len(policy.sizes) - 1)]


def rounds_needed(members: Sequence[Member], policy: Policy) -> int:
    ready = [member for member in members if not member.obstacle]
    batches, covered = 0, 0
    while covered < len(ready):
        batches, covered = batches + 1, covered + _size(policy, batches)
    return len({member.kind for member in ready} - {None}) + batches + SPARE_ROUNDS + 1


def failures(history: Sequence[Batch], outcomes: Mapping[str, str | None]) -> dict[str, bool]:
    """The hosts whose turn has failed or has no outcome, each with whether it was a canary."""
    canaries = {name: batch["canary"] for batch in history for name in batch["hosts"]}
    return {name: canary for name, canary in canaries.items() if outcomes.get(name) not in HARMLESS}


def must_stop(failed: Mapping[str, bool], budget: int) -> bool:
    return len(failed) > budget or any(failed.values())


def next_batch(
    members: Sequence[Member],
    policy: Policy,
    history: Sequence[Batch],
    outcomes: Mapping[str, str | None],
    busy_pools: Mapping[str, str],
    earlier: Mapping[str, bool] | None = None,
    proven_before: Collection[str] = (),
) -> tuple[Batch, dict[str, Entry]]:
    """The next entry for `history`, and why the others have had no turn. `earlier` are the run's other failures."""
    started = {name for batch in history for name in batch["hosts"]}
    failed = {**(earlier or {}), **failures(history, outcomes)}
    stopped = must_stop(failed, policy.budget)
    why = f"left as it is: the rollout stopped after {names(list(failed))} failed"
    halt = Entry(State.HALTED, why, NextStep(playbook="status"))
    left, waiting = {}, []
    for member in (member for member in members if member.name not in started):
        obstacle = member.obstacle or busy_pools.get(member.pool or "")
        if obstacle:
            again = NextStep(f"when {member.until}")
            left[member.name] = Entry(State.DEFERRED, f"left as it is; {obstacle}", again)
        elif stopped:
            left[member.name] = halt
        else:
            left[member.name] = Entry(State.DEFERRED, "left as it is; too many canaries were busy", NextStep())
            waiting.append(member)
    # A pool's members go one after the other, and last, so that it is mixed for the shortest time.
    waiting.sort(key=lambda member: (member.sick, member.pool or ""))
    proven = {
        None,
        *proven_before,
        *(member.kind for member in members if member.name in started and outcomes.get(member.name) == "passed"),
    }
    canaries = [member for member in waiting if member.kind not in proven][:1]
    chosen = canaries or waiting[: _size(policy, sum(not batch["canary"] for batch in history))]
    for member in chosen:
        del left[member.name]
    return {"hosts": [member.name for member in chosen], "canary": bool(canaries)}, left


def pool_questions(waiting: Iterable[Member], peers: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """Who asks whose gate before the next batch. Hosts that still wait share out their pool, --limit or not."""
    askers: dict[str, list[str]] = {}
    for member in waiting:
        if member.pool:
            askers.setdefault(member.pool, []).append(member.name)
    return {
        name: list(peers[pool][index :: len(hosts)])
        for pool, hosts in askers.items()
        for index, name in enumerate(hosts)
    }


def busy_pools(peers: Mapping[str, Sequence[str]], answers: Mapping[str, str | None]) -> dict[str, str]:
    """`answers` has each peer's obstacle, or None for an idle one."""
    found = {}
    for pool, hosts in peers.items():
        for name in reversed(hosts):
            obstacle = answers.get(name, "did not answer")
            if obstacle:
                found[pool] = f"pool {pool} waits for {name} ({obstacle})"
    return found


def releases_to_reject(lasts: Iterable[LastSwitch | None]) -> list[str]:
    """Those of the newest rollout, and of earlier ones that it completed. Nodes that missed them stay put."""
    rollouts: dict[str, set[str]] = {}
    for last in filter(None, lasts):
        rollouts.setdefault(last["when"], set()).update(last["releases"])
    chosen: set[str] = set()
    for when in sorted(rollouts, reverse=True):
        if not chosen or chosen & rollouts[when]:
            chosen |= rollouts[when]
    return sorted(chosen)


def rollback_order(lasts: Iterable[LastSwitch | None]) -> dict[str, object]:
    """The releases that a rollback rejects unless others are named, and the containers that were switched to them."""
    records = list(filter(None, lasts))
    releases = releases_to_reject(records)
    switched = sorted({last["container"] for last in records if set(last["releases"]) & set(releases)})
    return {"fallbacks": {"swift_container_rollback_releases": releases}, "switched": switched}
