"""What rollback.yml does on a node with swift_containers. Of the mapping it needs little more than the names."""

from __future__ import annotations

from dataclasses import dataclass

from .._core._answers import Node, Probes
from .._core._plan import Plan
from .._core._roster import answers_about, each, questions_about
from .._core._run import Run
from .._core._settings import Variables, is_absent
from . import _plan_rollback, _stages


@dataclass(frozen=True)
class Settings:
    containers: dict[str, _plan_rollback.Settings]

    @classmethod
    def read(cls, given: Variables) -> Settings:
        present = [name for name, entry in given.entries.items() if not is_absent(entry)]
        return cls(each(given, present, _plan_rollback.Settings))


def probes(settings: Settings, run: Run) -> Probes:
    asked = {name: _plan_rollback.probes(own, run) for name, own in settings.containers.items()}
    return {"neighbours": {"name": ""}} | questions_about(asked)


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    # Each is planned again in its turn, and only then is it known who is still in its way.
    seen = {name: answers_about(name, node) | {"neighbours": {}} for name in settings.containers}
    parts = {name: _plan_rollback.plan(own, seen[name], run) for name, own in settings.containers.items()}
    wanted = {name: seen[name]["releases"]["previous_gpus"] for name in parts if "turn" in parts[name].arguments}
    stages, circle = _stages.in_order(wanted, node["neighbours"])
    others = [name for name in parts if name not in wanted]
    result = _stages.plan_of(parts, [others, *stages, circle], dict.fromkeys(parts, "rollback"))
    result.arguments["last"] = [part.arguments["last"] for part in parts.values()]
    return result
