"""What all disruptive work shares: the gate, the lock, the hooks, and a node's place in a rollout."""

from __future__ import annotations

from typing import Any

from ...module_utils._base import _values
from ...module_utils._gpu._health import objection
from .._core._plan import Node, Plan, Run, gate_obstacle, gate_policy, lease
from .._core._settings import Settings
from .._health import _plan_health

SHARE = r"\d+%?"


def arguments(settings: Settings, run: Run) -> dict[str, Any]:
    hooks = {
        when: _values.command(f"metax_rollout_{when}_command", settings[f"metax_rollout_{when}_command"])
        for when in ("before", "after")
    }
    return {
        "gate": gate_policy(settings, run),
        "lease": lease(settings, run),
        "hooks": {**hooks, "timeout": settings["metax_rollout_command_timeout"], "node": run.host},
        "health": {**_plan_health.passive(settings), "ignore": settings["metax_health_ignore"]},
    }


def _pace(settings: Settings) -> dict[str, Any]:
    sizes = settings["metax_rollout_batches"] or ["0"]
    return {
        "batches": [_values.matching("metax_rollout_batches", size, r"[1-9]\d*%?", "[2, 4, 25%]") for size in sizes],
        "budget": _values.matching(
            "metax_rollout_max_failures", settings["metax_rollout_max_failures"], SHARE, "0 or 5%"
        ),
    }


def probes(settings: Settings, run: Run) -> dict[str, Any]:
    _pace(settings)
    asked = arguments(settings, run)
    return {
        "gate": asked["gate"] | {"gpus": run.turn.get("gpus", [])},
        **({"health": asked["health"]} if run.turn.get("kind") else {}),
    }


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    """Without a kind, which is how a rollback asks, all nodes go at once."""
    forced = gate_policy(settings, run)["forced"]
    sick = objection(_plan_health.judged(settings, node)) if "health" in node else None
    busy = gate_obstacle(node["gate"])
    obstacle = None if forced else busy or (sick if run.turn.get("needs_health") else None)
    place = {
        "subject": run.turn.get("subject"),
        "kind": run.turn.get("kind"),
        "obstacle": obstacle,
        "until": "healthy" if obstacle and not busy else "idle",
        "sick": bool(sick),
        "pool": None if forced else settings["metax_pool"],
    }
    pace = _pace(settings) if place["kind"] else {"batches": ["100%"], "budget": "100%"}
    return Plan(arguments=place | pace)
