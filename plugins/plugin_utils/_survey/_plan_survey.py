"""Asks a node in one call all that the roles of a playbook will want to know."""

from __future__ import annotations

from dataclasses import dataclass

from .._core._answers import Node, Probes
from .._core._plan import Plan, merge_probes
from .._core._run import Run
from .._core._settings import Variables
from .._health._judging import Judging
from .._report._destinations import Destinations
from ._planners import planner

TOLERANT = READS_HEALTH = True


@dataclass(frozen=True)
class Settings:
    questions: Probes
    judging: Judging | None

    @classmethod
    def read(cls, given: Variables) -> Settings:
        given.read(Destinations)
        roles = [planner(name) for name in given.run.order["roles"]]
        questions = merge_probes(*(role.probes(given.read(role.Settings), given.run) for role in roles))
        # The active test loads the GPUs, and belongs after the work.
        questions.pop("active", None)
        return cls(questions, given.read(Judging) if "health" in questions else None)


def probes(settings: Settings, run: Run) -> Probes:
    return settings.questions


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    result = Plan("survey", keeps_answers=True)
    if settings.judging:
        # A run that fails before its own check of health has still seen this.
        result.export(health=settings.judging.judge(node) if "health" in node else None)
    return result
