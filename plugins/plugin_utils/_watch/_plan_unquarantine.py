"""The step of unquarantine.yml. The node checks its health again, and only the site's rules are applied here."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...module_utils._base._errors import Refusal
from .._core._answers import Node, Probes
from .._core._plan import Plan, operation
from .._core._run import Run
from .._core._safety import operator
from .._core._settings import Variables
from .._health._judging import Judging


@dataclass(frozen=True)
class Settings:
    who: str
    timeout: int
    judging: Judging

    @classmethod
    def read(cls, given: Variables) -> Settings:
        return cls(operator(given), given["metax_busy_timeout"], given.read(Judging))


def probes(settings: Settings, run: Run) -> Probes:
    return {"quarantine": {}, **settings.judging.probes()} if settings.judging.rules else {}


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    objection = node.get("quarantine") and settings.judging.objection(node)
    if objection:
        raise Refusal(f"The quarantine stays, since {objection}", "Mend the node first.")
    step = operation("unquarantine", who=settings.who, timeout=settings.timeout, health=settings.judging.limits)
    return Plan("quarantine", arguments={"step": replace(step, facts={"quarantine": None})})
