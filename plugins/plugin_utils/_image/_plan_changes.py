"""Says how the image that a switch would bring differs from the running one, package by package."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from .._core._answers import Node, Probes
from .._core._plan import Plan
from .._core._run import Run
from .._core._safety import container_name
from .._core._settings import Variables
from ._recipe import WantedImage

# An image that cannot be listed may still be rolled out.
TOLERANT = True


@dataclass(frozen=True)
class Settings:
    container: str
    wanted: str

    @classmethod
    def read(cls, given: Variables) -> Settings:
        return cls(container_name(given), given.read(WantedImage).reference)


def probes(settings: Settings, run: Run) -> Probes:
    return {"image_packages": vars(settings)}


def changes(old: Mapping[str, str], new: Mapping[str, str]) -> str:
    groups = {
        "changes": [
            f"{name} {old[name]} to {new[name]}" for name in sorted(old.keys() & new) if old[name] != new[name]
        ],
        "adds": [f"{name} {new[name]}" for name in sorted(new.keys() - old)],
        "removes": [f"{name} {old[name]}" for name in sorted(old.keys() - new)],
    }
    said = "; ".join(f"{verb} {', '.join(items)}" for verb, items in groups.items() if items)
    return said or "has the same packages as the running image"


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    result, lists = Plan(f"packages of {settings.container}"), node.get("image_packages")
    if lists is None:
        result.note(f"{settings.wanted} was not compared with the running image. {node['refusals']['image_packages']}")
    elif "wanted" not in lists:
        result.note(f"To see which packages {settings.wanted} changes, bring it to the node first with stage.yml.")
    elif "running" in lists:
        result.note(f"{settings.wanted} {changes(lists['running'], lists['wanted'])}.")
    return result
