"""The containers of swift_containers together: what each needs, and in which order the role sees to them."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._base._errors import Refusal
from .._core._answers import Node, Probes
from .._core._plan import Plan
from .._core._roster import Roster, answers_about, each, questions_about
from .._core._run import Run
from .._core._settings import Variables
from .._definition import _gpu_choice
from .._definition._spec import refuse_shared_ports
from . import _plan_container, _plan_retire, _stages


@dataclass(frozen=True)
class Settings:
    present: dict[str, _plan_container.Settings]
    absent: dict[str, _plan_retire.Settings]

    @classmethod
    def read(cls, given: Variables) -> Settings:
        roster = given.read(Roster)
        present = each(given, roster.present, _plan_container.Settings)
        _stages.refuse_overlap({name: own.container.gpus for name, own in present.items()})
        refuse_shared_ports(port for own in present.values() for port in own.container.ports)
        return cls(present, each(given, roster.absent, _plan_retire.Settings))

    def unlisted(self, node: Node) -> dict[str, list[str]]:
        return {name: gpus for name, gpus in node["neighbours"].items() if name not in (*self.present, *self.absent)}

    def stages(self, node: Node) -> list[list[str]]:
        """Of the containers that are to be there. It refuses GPUs that they cannot get."""
        held, wanted = node["neighbours"], {}
        for name, own in self.present.items():
            chosen = _gpu_choice.resolve(own.container.gpus, own.frame.health.expected_gpus, node["gpus"]["pci"])
            wanted[name] = [gpu["bus_id"] for gpu in chosen]
        _stages.refuse_overlap(wanted)
        for name in (name for name in wanted if wanted[name] != held.get(name)):
            for other, gpu in _gpu_choice.holders(wanted[name], self.unlisted(node)):
                cause = f"GPU {gpu} would belong both to {name} and to {other}, which is not in swift_containers"
                raise Refusal(cause, f"List {other} there, with other gpus or with state: absent.")
        stages, circle = _stages.in_order(wanted, held)
        if circle:
            cause = f"{' and '.join(circle)} each want GPUs that another of them has to give up first"
            raise Refusal(
                cause, "Take two runs. In the first, give one container only GPUs that no other has, or make it absent."
            )
        return stages


def probes(settings: Settings, run: Run) -> Probes:
    asked = {name: _plan_container.probes(own, run) for name, own in settings.present.items()}
    asked |= {name: _plan_retire.probes(own, run) for name, own in settings.absent.items()}
    return {"neighbours": {"name": ""}} | questions_about(asked)


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    stages, unlisted = settings.stages(node), settings.unlisted(node)
    parts = {name: _plan_retire.plan(own, answers_about(name, node), run) for name, own in settings.absent.items()}
    for name, own in settings.present.items():
        # By its turn, the others should have given up its GPUs.
        parts[name] = _plan_container.plan(own, answers_about(name, node) | {"neighbours": unlisted}, run)
    planners = {name: "retire" if name in settings.absent else "swift_container" for name in parts}
    result = _stages.plan_of(parts, [list(settings.absent), *stages], planners)
    for name in unlisted:
        result.note(f"{name} is not in swift_containers, and was left alone. To retire it, list it with state: absent.")
    return result
