"""Decides about the registry that a builder can run."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._base._errors import Refusal
from ...module_utils._docker._labels import CONTAINER, IMAGE_ID
from ...module_utils._image._registry import NAME
from .._core._answers import Node, Probes
from .._core._plan import Plan
from .._core._run import Run
from .._core._settings import Variables
from ._delivery import Access, ServedRegistry


@dataclass(frozen=True)
class Settings:
    served: ServedRegistry | None
    access: Access

    @classmethod
    def read(cls, given: Variables) -> Settings:
        return cls(given.read(ServedRegistry), given.read(Access))


def probes(settings: Settings, run: Run) -> Probes:
    if not settings.served:
        return {}
    return {
        "container": {"name": NAME, "check": {"command": [], "smoke": []}, "gpus": 1},
        "images": {"references": [settings.served.image]},
    }


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    served, result = settings.served, Plan("registry")
    if not served:
        return result
    container, image = node["container"], node["images"][served.image]
    if container and not container["ours"]:
        raise Refusal(f"A container named {NAME} exists that this collection did not make", "Rename it.")
    labels = {CONTAINER: NAME, IMAGE_ID: image["id"]} if image else None
    access = settings.access.arguments("registry", [served.image])
    result.arguments = {**vars(served), "name": NAME, "labels": labels, "access": access}
    if not (container and container["running"]):
        result.work.append(f"start a registry on {served.address}")
    return result
