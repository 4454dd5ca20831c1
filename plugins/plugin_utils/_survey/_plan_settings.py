"""Checks every setting before a node changes. It asks the node nothing."""

from __future__ import annotations

from dataclasses import dataclass

from .._core._answers import Node, Probes
from .._core._plan import Plan
from .._core._run import Run
from .._core._safety import Cap
from .._core._settings import Variables
from .._report._chat import Chats
from .._report._destinations import Destinations
from .._rollout._rivals import Consent
from ._planners import PLANNERS, planner_for

# Only train.yml has a job to name, and import_container.yml a stranger's container.
# The others are made of the planners that are checked.
UNCHECKED = ("train", "import", "first_day", "status", "sweep", "survey", "settings")


@dataclass(frozen=True)
class Settings:
    @classmethod
    def read(cls, given: Variables) -> Settings:
        given.read(Destinations)
        given.read(Consent)
        given.read(Chats)
        given.read(Cap)
        # The containers first, since their refusals say which one is meant.
        for name in ("swift_container", *PLANNERS):
            if name not in UNCHECKED:
                given.read(planner_for(name, given).Settings)
        return cls()


def probes(settings: Settings, run: Run) -> Probes:
    return {}


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    return Plan("settings")
