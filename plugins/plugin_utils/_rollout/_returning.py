"""When a rolling playbook goes back to the nodes that it has deferred."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from .._core._outcome import WHEN_IDLE, Entry, State
from ._rollout import Campaign, failures, must_stop

POLL_SECONDS = 15
# A node may also be deferred for something that its gate does not show, such as its health.
PASS_SECONDS = 600


@dataclass
class Progress:
    """How far a run has got with its returning. Times are those of the monotonic clock."""

    until: float
    last_pass: float
    # The named jobs that may still be interrupted, and those that are next in turn.
    named: list[str]
    queue: list[str]
    # For the first of those: the work that has been done, and whether its last errands are out.
    tried: list[str] = field(default_factory=list)
    ending: bool = False
    # Whether an interruption has gone wrong.
    failed: bool = False
    # The deferred nodes' gates at the last poll, and whether a new poll has come in.
    gates: dict[str, str | None] = field(default_factory=dict)
    polled: bool = False
    rounds: int = 0


def waits_to_be_idle(row: Entry) -> bool:
    return row.state is State.DEFERRED and row.next == WHEN_IDLE


def has_stopped(campaign: Campaign, outcomes: Mapping[str, str | None]) -> bool:
    return must_stop(failures(campaign["batches"], outcomes), campaign["budget"])


def is_worth_a_pass(before: Mapping[str, str | None], gates: Mapping[str, str | None], seconds: float) -> bool:
    """Each gate is its obstacle, or None. One container of a busy node may have become idle, so any change counts."""
    return seconds > PASS_SECONDS or any(gate != before.get(host, gate or "busy") for host, gate in gates.items())


def way_back(means: Mapping[str, object]) -> dict[str, object]:
    """The order for the planner of a driver's change. The installer is the one that the node has kept."""
    return {
        "way_back": True,
        "metax_driver_version": means["driver"],
        "metax_driver_parameters": means["parameters"],
        "metax_driver_files": [],
    }
