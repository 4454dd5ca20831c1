"""The shape of a plan, and of a planner."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, is_dataclass
from functools import reduce
from typing import Any, Protocol

from ...module_utils._base._merge import merged
from ._answers import Node, Probes
from ._outcome import Entry, NextStep, State
from ._run import Run
from ._settings import Subject

Arguments = dict[str, object]


@dataclass(frozen=True)
class Step:
    """One call of a module, which a role hands to the action metax_step whole."""

    module: str
    arguments: Mapping[str, object]
    # No plan carries a secret. These options get the value of the named variable when the step is taken.
    secrets: Mapping[str, str] = field(default_factory=dict)
    # The container whose variables those are.
    container: str | None = None
    # What the exports may say about the node once the step has passed.
    facts: Mapping[str, object] = field(default_factory=dict)
    # The parts of the offline bundle that go to the node first, each with its folder there.
    brings: Mapping[str, str] = field(default_factory=dict)


def operation(kind: str, /, **arguments: object) -> Step:
    """A step from the node's table of operations."""
    return Step("gpufleet.metax.metax_operation", {"operation": kind, "arguments": arguments})


@dataclass
class Plan:
    # What the entries are about. A later plan on the same subject replaces all that the run has said of it.
    subject: str
    work: list[str] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    # What the role's tasks need. It may hold steps and other dataclasses.
    arguments: dict[str, Any] = field(default_factory=dict)
    # Values for the run's board.
    shared: dict[str, object] = field(default_factory=dict)
    # Values for the play's board, which other hosts' plans find through `Run.reported`.
    reports: dict[str, object] = field(default_factory=dict)
    # Whether the later plans of the play may use the node's answers, until one of them has work.
    keeps_answers: bool = False
    # The plans for a node's several containers or images. They are recorded, and the role plans each again to act.
    parts: list[Plan] = field(default_factory=list)

    def add(self, key: str, value: object, description: str) -> None:
        self.arguments[key] = value
        self.work.append(description)

    def tell(self, state: State, reason: str, next_step: NextStep | None = None, minor: bool = False) -> None:
        self.entries.append(Entry(state, reason, next_step, minor=minor))

    def detail(self, *lines: str) -> None:
        self.entries.append(Entry(details=lines))

    def note(self, *lines: str) -> None:
        self.entries.append(Entry(notes=lines))

    def export(self, **facts: object) -> None:
        self.entries.append(Entry(facts=facts))


class Planner(Protocol):
    """A Python module with these three. Its settings name the subjects that it needs, and no others are read.

    A planner that sets TOLERANT gets the node even where a probe refused. One that sets READS_HEALTH exports it.
    Nobody reads the table of one that sets UNATTENDED, so there even a bad setting makes health unknown.
    """

    @property
    def Settings(self) -> Subject[Any]: ...

    def probes(self, settings: Any, run: Run) -> Probes: ...

    def plan(self, settings: Any, node: Node, run: Run) -> Plan: ...


def plain(value: object, subject: str = "") -> Any:
    """As JSON would have it, for Ansible. Each step is told the subject under which its outcome is recorded."""
    if is_dataclass(value):
        value = {**vars(value), "subject": subject} if isinstance(value, Step) else vars(value)
    if isinstance(value, Mapping):
        return {key: plain(item, subject) for key, item in value.items()}
    return [plain(item, subject) for item in value] if isinstance(value, (list, tuple)) else value


def merge_probes(*requests: Probes) -> Probes:
    """Several planners' questions as one call. Where two ask the same probe, their lists are joined."""
    joined: Probes = reduce(merged, requests, {})
    return joined
