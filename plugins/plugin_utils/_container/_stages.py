"""The order in which a node's containers change, so that none takes a GPU that another still has."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import combinations

from ...module_utils._base._errors import Refusal
from .._core._plan import Plan
from .._definition._gpu_choice import holders, shared

# PCI addresses by container; none stands for all.
Gpus = Mapping[str, list[str]]


def refuse_overlap(wanted: Mapping[str, Sequence[int | str]]) -> None:
    for one, other in combinations(wanted, 2):
        gpu = shared(wanted[one], wanted[other])
        if gpu:
            greedy = "".join(f" As it is, {name} has them all." for name in (one, other) if not wanted[name])
            cause = f"GPU {gpu} would belong both to {one} and to {other}"
            raise Refusal(cause, f"Give each its own gpus in swift_containers.{greedy}")


def in_order(wanted: Gpus, held: Gpus) -> tuple[list[list[str]], list[str]]:
    """Groups that can follow each other, and the containers that wait for each other in a circle."""
    awaited = {name: {other for other, _gpu in holders(gpus, held)} - {name} for name, gpus in wanted.items()}
    stages, left = [], list(wanted)
    while free := [name for name in left if awaited[name].isdisjoint(left)]:
        stages.append(free)
        left = [name for name in left if name not in free]
    return stages, left


def plan_of(parts: Mapping[str, Plan], stages: Sequence[Sequence[str]], planners: Mapping[str, str]) -> Plan:
    """A stage without work keeps its place, so that the nodes of a fleet take equal containers together."""
    waiting = [[{"name": name, "planner": planners[name]} for name in stage if parts[name].work] for stage in stages]
    return Plan("container", arguments={"stages": waiting} if any(waiting) else {}, parts=list(parts.values()))
