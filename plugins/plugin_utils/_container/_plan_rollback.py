"""Decides what rollback.yml does on a node. It asks nothing of the image, the network or the wanted container."""

from __future__ import annotations

from dataclasses import dataclass

from .._core._answers import Node, Probes
from .._core._outcome import NextStep, State
from .._core._plan import Plan, operation
from .._core._run import Run
from .._core._settings import Variables
from .._definition._gpu_choice import holders
from .._definition._verification import Verification
from .._rollout._turn import ALL_AT_ONCE, Frame, Turn
from ._releases import hashes, mark, prove, settle_first

RELEASES = "swift_container_rollback_releases"


@dataclass(frozen=True)
class Settings:
    frame: Frame
    verification: Verification
    reject: list[str]
    # Whether the container is one of swift_containers.
    is_listed: bool

    @classmethod
    def read(cls, given: Variables) -> Settings:
        reject, switched = given.parsed(RELEASES, hashes), given.run.order.get("switched")
        if given.chosen and switched is not None and given.chosen not in switched and not given.as_given(RELEASES):
            # The newest rollout was about the node's other containers.
            reject = []
        return cls(given.read(Frame), given.read(Verification), reject, bool(given.chosen))


def probes(settings: Settings, run: Run) -> Probes:
    name = settings.frame.gate.container
    own: Probes = {"gpus": {}, "container": settings.verification.question(name), "releases": {"name": name}}
    return own | ({"neighbours": {"name": name}} if settings.is_listed else {})


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    name, reject = settings.frame.gate.container, settings.reject
    container, record = node["container"], node["releases"]
    gpus = container["gpus"] if container else []
    arguments = {"name": name, "verify": settings.verification.argument(node), **settings.frame.arguments(gpus)}
    result = Plan(f"container {name}", arguments={"last": record["last"] and {**record["last"], "container": name}})
    in_the_way = [] if run.check_mode else holders(record["previous_gpus"], node.get("neighbours", {}))
    if settle_first(record, arguments, result):
        return result
    if set(reject) - set(record["rejected"]):
        result.add("mark", mark(arguments, reject=reject), f"reject release {', '.join(reject)}")
    if not container or not container["ours"]:
        result.tell(State.OK, f"has no managed container {name}")
    elif container["release"] not in (*reject, *record["rejected"]):
        why = "it needs no rollback" if reject or record["last"] else "it was never switched"
        result.tell(State.OK, f"{name} stays on release {container['release']}; {why}")
        if record["unproven"]:
            prove(arguments, result)
    elif record["previous"] and in_the_way:
        other, gpu = in_the_way[0]
        cause = f"{name} runs a rejected release, and its earlier container has GPU {gpu}, which {other} has now"
        result.tell(State.DEFERRED, cause, NextStep(f"when {other} is rolled back, narrowed or retired"))
    elif record["previous"]:
        step, timeout = operation("rollback", **arguments), settings.frame.lease.seconds + 60
        turn = Turn("rollback", result.subject, step, timeout, ALL_AT_ONCE, gpus, name)
        result.add("turn", turn, f"take {name} back from release {container['release']} to {record['previous']}")
    else:
        cause = f"{name} runs the rejected release {container['release']}, and has no earlier container"
        result.tell(State.FAILED, cause, NextStep("with the earlier settings in the inventory", "site"))
    return result
