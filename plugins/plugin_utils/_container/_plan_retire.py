"""Decides about a container whose state is absent."""

from __future__ import annotations

from dataclasses import dataclass

from .._core._answers import Node, Probes
from .._core._outcome import State
from .._core._plan import Plan, operation
from .._core._run import Run
from .._core._settings import Variables
from .._definition._verification import Verification
from .._rollout._turn import Frame


@dataclass(frozen=True)
class Settings:
    frame: Frame
    verification: Verification

    @classmethod
    def read(cls, given: Variables) -> Settings:
        return cls(given.read(Frame), given.read(Verification))


def probes(settings: Settings, run: Run) -> Probes:
    name = settings.frame.gate.container
    return {"gpus": {}, "container": settings.verification.question(name), "releases": {"name": name}}


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    name, container, record = settings.frame.gate.container, node["container"], node["releases"]
    result = Plan(f"container {name}")
    if container and not container["ours"]:
        result.note(f"{name} is to be absent, but this collection did not make it. It was left alone.")
    elif container or any(map(record.get, ("running_aside", "previous", "cut_off", "unproven"))):
        frame = settings.frame.arguments(container["gpus"] if container else [])
        step = operation("retire", name=name, verify=settings.verification.argument(node), **frame)
        result.add("retire", step, f"retire {name}")
    else:
        result.tell(State.OK, f"{name} is absent", minor=True)
    return result
