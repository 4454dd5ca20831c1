"""Says who uses a node's assets. Where nodes share the folder, each needs the answers of all."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypedDict

from .._core._answers import Assets, AssetUse, Node, Probes
from .._core._asking import require_answers
from .._core._plan import Plan
from .._core._run import Run
from .._core._safety import Gate
from .._core._settings import Variables
from ._wanted import WantedAssets

# A folder that cannot be looked at is no failure on a node that is to have no assets.
TOLERANT = True
# On the play's board.
USE = "asset use"


class Report(TypedDict):
    found: Assets
    use: AssetUse
    wanted: list[str]


@dataclass(frozen=True)
class Settings:
    wanted: WantedAssets
    gate: Gate

    @classmethod
    def read(cls, given: Variables) -> Settings:
        return cls(given.read(WantedAssets), given.read(Gate))


def probes(settings: Settings, run: Run) -> Probes:
    use = {"folder": settings.wanted.folder, "gate": vars(settings.gate), "stopped_too": bool(run.order.get("prunes"))}
    return {"assets": settings.wanted.question(run.host), "asset_use": use}


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    if "assets" not in node and not settings.wanted.assets:
        return Plan("asset use")
    require_answers(node)
    report = Report(found=node["assets"], use=node["asset_use"], wanted=settings.wanted.revisions)
    return Plan("asset use", reports={USE: report})
