"""A node's jobs, from one call."""

from __future__ import annotations

from dataclasses import dataclass

from .._core._answers import Node, Probes
from .._core._plan import Plan
from .._core._run import Run
from .._core._settings import Variables


@dataclass(frozen=True)
class Settings:
    stall_timeout: int

    @classmethod
    def read(cls, given: Variables) -> Settings:
        return given.fill(cls, "swift_train_")


def probes(settings: Settings, run: Run) -> Probes:
    return {"jobs": {}}


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    return Plan("jobs", arguments={**node["jobs"], "stall_timeout": settings.stall_timeout})
