"""Decides what maintain.yml does on a node."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from .._core._answers import Node, Probes
from .._core._asking import require_answers
from .._core._outcome import State
from .._core._plan import Plan, operation
from .._core._run import Run
from .._core._settings import Variables
from .._rollout._turn import Turn
from ._outage import Outage

# A Docker that does not answer is the gate's to judge.
TOLERANT = True


@dataclass(frozen=True)
class Settings:
    outage: Outage
    command: list[str]
    timeout: int
    reboot: bool

    @classmethod
    def read(cls, given: Variables) -> Settings:
        outage, command = given.read(Outage), given.parsed("metax_maintain_command", _values.command)
        if given["metax_maintain_timeout"] >= outage.frame.lease.seconds:
            cause = "metax_maintain_timeout is not below metax_lock_timeout, after which all work on a node is ended"
            raise Refusal(cause, "Raise metax_lock_timeout too.")
        return given.fill(cls, "metax_maintain_", outage=outage, command=command)


def probes(settings: Settings, run: Run) -> Probes:
    return {"gpus": {}, "containers": {}, "maintenance": {}}


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    require_answers(node, optional="containers")
    result, outage = Plan("maintenance"), settings.outage
    wanted = ["run metax_maintain_command"] * bool(settings.command) + ["reboot"] * settings.reboot
    if not wanted and node["maintenance"]["settled"]:
        result.tell(State.OK, "has no maintenance to finish")
        result.note("To maintain a node, set metax_maintain_command, metax_maintain_reboot or both.")
        return result
    if not node["maintenance"]["unfinished"] and outage.lacks_consent(node, result):
        return result
    task = {key: getattr(settings, key) for key in ("command", "timeout", "reboot")}
    step = operation("maintain", controller=None, **task, **outage.arguments(node))
    goal = f"maintenance {_values.digest([settings.command, settings.reboot])}"
    turn = Turn("maintenance", result.subject, step, 0, outage.pace, [], outage.container, "maintenance", goal=goal)
    result.add("turn", turn, " and ".join(wanted) or "prove the node and hand it back")
    return result
