"""The images of the containers in swift_containers, and which of them the swift_image role has to see to."""

from __future__ import annotations

from dataclasses import dataclass

from .._core._answers import Node, Probes
from .._core._plan import Plan
from .._core._roster import Roster, answers_about, each, questions_about
from .._core._run import Run
from .._core._settings import Variables
from . import _plan_image


@dataclass(frozen=True)
class Settings:
    # By the first container that has each image.
    images: dict[str, _plan_image.Settings]

    @classmethod
    def read(cls, given: Variables) -> Settings:
        wanted = each(given, given.read(Roster).present, _plan_image.Settings)
        first = {own.image.reference: name for name, own in reversed(wanted.items())}
        return cls({name: own for name, own in wanted.items() if name in first.values()})


def probes(settings: Settings, run: Run) -> Probes:
    return questions_about({name: _plan_image.probes(own, run) for name, own in settings.images.items()})


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    parts = {name: _plan_image.plan(own, answers_about(name, node), run) for name, own in settings.images.items()}
    waiting = [name for name, part in parts.items() if part.work]
    return Plan("image", arguments={"containers": waiting} if waiting else {}, parts=list(parts.values()))
