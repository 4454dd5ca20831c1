"""The arguments of holds, prune.yml and decommission.yml. Their modules decide on the node, under the lock."""

from __future__ import annotations

from typing import Any

from .._core._plan import Node, Plan, Run, gate_policy, lease
from .._core._settings import Settings
from .._image import _recipe


def probes(settings: Settings, run: Run) -> dict[str, Any]:
    return {}


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    return Plan(
        arguments={
            "gate": gate_policy(settings, run),
            "lease": lease(settings, run),
            "wanted": [_recipe.wanted_image(settings)],
            "named": settings["metax_prune_containers"],
            "cache_days": settings["metax_prune_cache_days"],
            "decommission": settings["metax_decommission_hosts"],
        }
    )
