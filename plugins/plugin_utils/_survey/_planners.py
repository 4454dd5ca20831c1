"""The table of planners, by the names that metax_plan takes."""

from __future__ import annotations

from importlib import import_module
from typing import cast

from .._core._plan import Planner

PLANNERS = {
    "metax_driver": "_host._plan_driver",
    "docker_host": "_host._plan_docker",
    "swift_image": "_image._plan_image",
    "swift_container": "_container._plan_container",
    "metax_health": "_health._plan_health",
    "registry": "_image._plan_registry",
    "image_changes": "_image._plan_changes",
    "turn": "_rollout._plan_turn",
    "hold": "_rollout._plan_hold",
    "rollback": "_container._plan_rollback",
    "upkeep": "_container._plan_prune",
    "decommission": "_container._plan_decommission",
    "upgrade": "_host._plan_upgrade",
    "train": "_job._plan_train",
    "status": "_survey._plan_status",
    "preflight": "_survey._plan_preflight",
    "survey": "_survey._plan_survey",
    "settings": "_survey._plan_settings",
}
# Their roles decide something for all the play's hosts at once.
IN_LOCKSTEP = ("swift_container", "rollback", "upgrade", "turn", "train")


def planner(name: str) -> Planner:
    """Loaded on demand, since Ansible compiles a collection's code afresh in each run."""
    return cast(Planner, import_module(f"..{PLANNERS[name]}", __package__))
