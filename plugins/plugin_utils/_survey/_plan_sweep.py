"""A node's health, quarantine and jobs from one call, for a timer on the controller."""

from __future__ import annotations

from dataclasses import dataclass

from .._core._answers import Node, Probes
from .._core._outcome import NextStep, State, failure
from .._core._plan import Plan
from .._core._run import Run
from .._core._settings import Variables
from .._health import _plan_health
from .._job import _plan_jobs
from .._watch import _standing

TOLERANT = UNATTENDED = True


@dataclass(frozen=True)
class Settings:
    health: _plan_health.Settings
    jobs: _plan_jobs.Settings

    @classmethod
    def read(cls, given: Variables) -> Settings:
        return cls(_plan_health.Settings.passive(given), given.read(_plan_jobs.Settings))


def probes(settings: Settings, run: Run) -> Probes:
    health = _plan_health.probes(settings.health, run)["health"]
    return {"unattended_health": health, **_standing.PROBES, **_plan_jobs.probes(settings.jobs, run)}


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    # This subject replaces the entry by which health was unknown until the node answered.
    result = Plan("survey", entries=[failure(text) for text in node["refusals"].values()])
    if health := node.get("unattended_health"):
        result.entries += _plan_health.plan(settings.health, Node(health=health), run).entries
    elif "unattended_health" in node:
        result.tell(State.DEFERRED, "its GPUs were left alone for a change of the driver or maintenance", NextStep())
    else:
        result.export(health=None)
    _standing.tell(node, result)
    if "jobs" in node:
        result.arguments = _plan_jobs.plan(settings.jobs, node, run).arguments
    return result
