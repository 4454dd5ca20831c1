"""Decides what rollback.yml does on a node. It asks nothing of the image, the network or the wanted container."""

from __future__ import annotations

from dataclasses import dataclass

from .._core._answers import Node, Probes
from .._core._outcome import NextStep, State
from .._core._plan import Plan, operation
from .._core._run import Run
from .._core._settings import Variables
from .._rollout._turn import ALL_AT_ONCE, Frame, Turn
from ._releases import hashes, mark, prove, settle_first
from ._verification import Verification


@dataclass(frozen=True)
class Settings:
    frame: Frame
    verification: Verification
    reject: list[str]

    @classmethod
    def read(cls, given: Variables) -> Settings:
        reject = given.parsed("swift_container_rollback_releases", hashes)
        return cls(given.read(Frame), given.read(Verification), reject)


def probes(settings: Settings, run: Run) -> Probes:
    name = settings.frame.gate.container
    return {"gpus": {}, "container": settings.verification.question(name), "releases": {"name": name}}


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    name, reject = settings.frame.gate.container, settings.reject
    container, record = node["container"], node["releases"]
    gpus = container["gpus"] if container else []
    arguments = {"name": name, "verify": settings.verification.argument(node), **settings.frame.arguments(gpus)}
    result = Plan(f"container {name}", arguments={"last": record["last"]})
    if settle_first(record, arguments, result):
        return result
    if set(reject) - set(record["rejected"]):
        result.add("mark", mark(arguments, reject=reject), f"reject release {', '.join(reject)}")
    if not container or not container["ours"]:
        result.tell(State.OK, f"has no container {name} of ours")
    elif container["release"] not in (*reject, *record["rejected"]):
        why = "it needs no rollback" if reject else "it was never switched"
        result.tell(State.OK, f"{name} stays on release {container['release']}; {why}")
        if record["unproven"]:
            prove(arguments, result)
    elif record["previous"]:
        step, timeout = operation("rollback", **arguments), settings.frame.lease.seconds + 60
        turn = Turn("rollback", result.subject, step, timeout, ALL_AT_ONCE, gpus)
        result.add("turn", turn, f"take {name} back from release {container['release']} to {record['previous']}")
    else:
        cause = f"{name} runs the rejected release {container['release']}, and has no earlier container"
        result.tell(State.FAILED, cause, NextStep("with the earlier settings in the inventory", "site"))
    return result
