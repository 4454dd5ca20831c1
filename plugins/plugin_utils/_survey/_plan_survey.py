"""Asks a node in one call all that the roles of a playbook will want to know."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from .._core._answers import Node, Probes
from .._core._plan import Plan, merge_probes
from .._core._run import Run
from .._core._settings import Variables
from .._health._judging import Judging
from .._report._destinations import Destinations
from ._planners import planner_for

TOLERANT = READS_HEALTH = True


@dataclass(frozen=True)
class Settings:
    questions: Probes
    judging: Judging | None
    # Holds the node's several containers against its GPUs, before any role has changed it.
    check: Callable[[Node], object] | None

    @classmethod
    def read(cls, given: Variables) -> Settings:
        given.read(Destinations)
        roles = [planner_for(name, given) for name in given.run.order["roles"]]
        questions = merge_probes(*(role.probes(given.read(role.Settings), given.run) for role in roles))
        # The active test loads the GPUs, and belongs after the work.
        questions.pop("active", None)
        checks = [given.read(role.Settings).stages for role in roles if hasattr(role.Settings, "stages")]
        return cls(questions, given.read(Judging) if "health" in questions else None, next(iter(checks), None))


def probes(settings: Settings, run: Run) -> Probes:
    return settings.questions


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    result = Plan("survey", keeps_answers=True)
    if settings.check and "gpus" in node and "neighbours" in node:
        settings.check(node)
    if settings.judging:
        # A run that fails before its own check of health has still seen this.
        result.export(health=settings.judging.judge(node) if "health" in node else None)
    return result
