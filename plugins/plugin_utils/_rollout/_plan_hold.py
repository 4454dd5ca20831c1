"""The step of hold.yml and unhold.yml."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .._core._answers import Node, Probes
from .._core._plan import Plan, operation
from .._core._run import Run
from .._core._safety import operator
from .._core._settings import Variables


@dataclass(frozen=True)
class Settings:
    who: str
    why: str | None

    @classmethod
    def read(cls, given: Variables) -> Settings:
        return cls(operator(given), given["metax_hold_reason"])


def probes(settings: Settings, run: Run) -> Probes:
    return {}


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    steps = {
        state: replace(operation("hold", state=state, **vars(settings)), facts={"held": state == "present"})
        for state in ("present", "absent")
    }
    return Plan("hold", arguments=steps)
