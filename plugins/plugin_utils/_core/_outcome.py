"""What a run has to say about a node. The table, the exports and the roles' results are all made of these entries."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, TypedDict

from ._answers import Result


class State(Enum):
    """From best to worst."""

    SKIPPED = "skipped"
    OK = "ok"
    PLANNED = "planned"
    DEGRADED = "degraded"
    PENDING = "pending"
    REJECTED = "rejected"
    UNVERIFIED = "unverified"
    DEFERRED = "deferred"
    HALTED = "halted"
    FAILED = "failed"
    REVERTED = "reverted"
    UNREACHABLE = "unreachable"

    @property
    def rank(self) -> int:
        return list(State).index(self)

    @property
    def is_bad(self) -> bool:
        return self.rank >= State.FAILED.rank


@dataclass(frozen=True)
class NextStep:
    """What to run next. By default that is the command that ran, limited to the node."""

    when: str = ""
    # One of this collection's, such as `site`.
    playbook: str = ""
    variables: tuple[tuple[str, str], ...] = ()
    # Hosts that the command needs besides the node.
    helpers: tuple[str, ...] = ()
    # A whole command that runs no playbook.
    command: str = ""
    # The hosts that it is for, where they are not the row's.
    nodes: tuple[str, ...] = ()

    @classmethod
    def decode(cls, data: Mapping[str, Any]) -> NextStep:
        """From its fields, as JSON has them."""
        lists = {key: tuple(data[key]) for key in ("helpers", "nodes")}
        return cls(**{**data, **lists, "variables": tuple(map(tuple, data["variables"]))})

    def __str__(self) -> str:
        words = [f"playbooks/{self.playbook}.yml" if self.playbook else "the same command"]
        words += [f"-e {name}={value}" for name, value in self.variables]
        return f"{self.when}: " * bool(self.when) + (self.command or " ".join(words))


WHEN_IDLE, WHEN_MENDED = NextStep("when idle"), NextStep("when mended")


class Notice(TypedDict):
    """An entry as the results of modules show it."""

    state: str
    reason: str
    next: str


# On the play's board: a job's request for an acceptance, and each node's result.
TRIAL, TESTED = "trial", "tested"


class Trial(TypedDict):
    nodes: list[str]
    # The play's hosts that visit them.
    carriers: list[str]
    job: str | None
    container: str | None


class Tested(TypedDict):
    # `passed`, `faulty`, `slow`, or `unproven` where the test could not tell.
    kind: str
    reason: str


@dataclass(frozen=True)
class Entry:
    state: State = State.SKIPPED
    reason: str = ""
    next: NextStep | None = None
    # Lines under the node's row, and under the table.
    details: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    # What the exports say about the node besides its row.
    facts: Mapping[str, object] = field(default_factory=dict)
    # A minor reason is shown only where no other entry has its state.
    minor: bool = False


def failure(message: str) -> Entry:
    """Only the first line is kept: it has the cause and the remedy, and evidence follows it."""
    return Entry(State.FAILED, message.strip().partition("\n")[0], WHEN_MENDED)


def entry_of(done: Result, facts: Mapping[str, object]) -> Entry:
    """From the result of an operation. The `facts` hold only if it has passed."""
    reason, details = done["msg"].partition("\n")[0], tuple(done.get("details", ()))
    if done["outcome"] == "passed":
        return Entry(State.OK, reason, details=details, facts=facts)
    state = State(done["outcome"])
    return Entry(
        state, reason, WHEN_MENDED if state.is_bad else NextStep() if state is State.PLANNED else WHEN_IDLE, details
    )


def rescued(task: str, result: Result) -> Entry:
    """From the result of a task that failed."""
    if result.get("lost"):
        return Entry(State.UNREACHABLE, " ".join(str(result.get("msg")).split()), NextStep("check SSH, then"))
    first = next((item for item in result.get("results", []) if item.get("failed")), result)
    return failure(str(first.get("msg") or f"{task} failed"))


def notices(entries: Iterable[Entry]) -> list[Notice]:
    found = []
    for entry in entries:
        if entry.reason:
            found.append(Notice(state=entry.state.value, reason=entry.reason, next=str(entry.next or "")))
        for kind, lines in (("detail", entry.details), ("note", entry.notes)):
            found += [Notice(state=kind, reason=line, next="") for line in lines]
    return found


def summary(entries: Iterable[Entry]) -> Entry:
    """Joins a node's entries into one, led by the worst."""
    entries = list(entries)
    major = {entry.state for entry in entries if not entry.minor}
    told = [entry for entry in entries if entry.reason and not (entry.minor and entry.state in major)]
    ranked = sorted(told, key=lambda entry: -entry.state.rank) or [Entry(reason="this run had nothing for the node")]
    worst = ranked[0]
    shown = [worst] if worst.state.is_bad else [entry for entry in ranked if entry.state is not State.OK] or ranked
    return Entry(
        worst.state,
        "; ".join(entry.reason for entry in shown),
        worst.next,
        tuple(line for entry in entries for line in entry.details),
        tuple(dict.fromkeys(line for entry in entries for line in entry.notes)),
        {key: value for entry in entries for key, value in entry.facts.items()},
    )
