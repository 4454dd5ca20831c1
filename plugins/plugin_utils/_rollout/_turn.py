"""What all disruptive work is given, and how a role asks for a place in a rollout."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from .._core._plan import Arguments, Step
from .._core._safety import JOB_PATTERN, Gate, Lease
from .._core._settings import Variables
from .._health._judging import Limits


@dataclass(frozen=True)
class Hooks:
    before: list[str]
    after: list[str]
    timeout: int
    node: str
    scheduler: str

    @classmethod
    def read(cls, given: Variables) -> Hooks:
        before, after = (given.parsed(f"metax_rollout_{when}_command", _values.command) for when in ("before", "after"))
        return cls(before, after, given["metax_rollout_command_timeout"], given.run.host, given["metax_scheduler"])


@dataclass(frozen=True)
class Frame:
    """The settings of the frame that a node puts around disruptive work."""

    gate: Gate
    lease: Lease
    hooks: Hooks
    health: Limits

    @classmethod
    def read(cls, given: Variables) -> Frame:
        return cls(given.read(Gate), given.read(Lease), given.read(Hooks), given.read(Limits))

    def arguments(self, gpus: list[str]) -> Arguments:
        return {**vars(self), "gate": replace(self.gate, gpus=gpus)}


@dataclass(frozen=True)
class Patience:
    """What a rolling playbook does about busy nodes."""

    wait: int
    jobs: list[str]
    # These are read only where a job is named.
    save_timeout: int = 0
    stall_timeout: int = 0
    stop_timeout: int = 0

    @classmethod
    def read(cls, given: Variables) -> Patience:
        if given["metax_rollout_wait"] < 0:
            raise Refusal("metax_rollout_wait is negative", "Give it in seconds, or 0 not to wait.")
        name = "metax_interrupt_jobs"
        jobs = [_values.matching(f"A name in {name}", job, JOB_PATTERN, "qwen-sft") for job in given[name]]
        limits = [given[f"swift_train_{what}_timeout"] for what in ("save", "stall", "stop") if jobs]
        return cls(given["metax_rollout_wait"], list(dict.fromkeys(jobs)), *limits)


@dataclass(frozen=True)
class Pace:
    """Numbers, or percentages of the nodes that take part."""

    batches: list[str]
    budget: str

    @classmethod
    def read(cls, given: Variables) -> Pace:
        given.read(Patience)  # It is used only after the first pass.
        name = "metax_rollout_batches"
        sizes = [_values.matching(name, size, r"[1-9]\d*%?", "[2, 4, 25%]") for size in given[name] or ["0"]]
        return cls(sizes, given.matching("metax_rollout_max_failures", r"\d+%?", "0 or 5%"))


ALL_AT_ONCE = Pace(["100%"], "100%")


@dataclass(frozen=True)
class Turn:
    # What the gate is asked about. All nodes of a play with one purpose share a rollout, whatever their subjects.
    purpose: str
    subject: str
    step: Step
    # Seconds after which the controller gives the step up; 0 where it bounds its own waits.
    timeout: int
    pace: Pace
    gpus: list[str]
    container: str
    # Nodes of one kind follow one canary. None needs no canary, and no look at health.
    kind: str | None = None
    needs_health: bool = False
    # What the nodes are to run, in words. Two runs with different goals do not share a fleet. A way out has none.
    goal: str | None = None
