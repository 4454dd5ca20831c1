"""The table of planners, by the names that metax_plan takes."""

from __future__ import annotations

from importlib import import_module
from typing import cast

from .._core._plan import Planner
from .._core._settings import CONTAINER, Variables

PLANNERS = {
    "metax_driver": "_host._plan_driver",
    "docker_host": "_host._plan_docker",
    "swift_image": "_image._plan_image",
    "swift_container": "_container._plan_container",
    "swift_assets": "_assets._plan_assets",
    "asset_use": "_assets._plan_use",
    "asset_upkeep": "_assets._plan_upkeep",
    "offline": "_offline._plan_offline",
    "metax_health": "_health._plan_health",
    "metax_monitor": "_watch._plan_monitor",
    "unquarantine": "_watch._plan_unquarantine",
    "registry": "_image._plan_registry",
    "image_changes": "_image._plan_changes",
    "turn": "_rollout._plan_turn",
    "hold": "_rollout._plan_hold",
    "rollback": "_container._plan_rollback",
    "retire": "_container._plan_retire",
    "upkeep": "_container._plan_prune",
    "decommission": "_container._plan_decommission",
    "upgrade": "_host._plan_upgrade",
    "maintain": "_host._plan_maintain",
    "train": "_job._plan_train",
    "jobs": "_job._plan_jobs",
    "status": "_survey._plan_status",
    "sweep": "_survey._plan_sweep",
    "preflight": "_survey._plan_preflight",
    "first_day": "_survey._plan_first_day",
    "import": "_survey._plan_import",
    "survey": "_survey._plan_survey",
    "settings": "_survey._plan_settings",
}
# What takes a planner's place on a node that has swift_containers, until a task names one of them.
OF_SEVERAL = {
    "swift_image": "_image._plan_images",
    "swift_container": "_container._plan_containers",
    "rollback": "_container._plan_rollbacks",
}
# Their roles decide something for all the play's hosts at once.
IN_LOCKSTEP = ("swift_container", "rollback", "upgrade", "maintain", "turn", "train", "jobs")


def planner(name: str) -> Planner:
    """Loaded on demand, since Ansible compiles a collection's code afresh in each run."""
    return cast(Planner, import_module(f"..{PLANNERS[name]}", __package__))


def planner_for(name: str, given: Variables) -> Planner:
    if name in OF_SEVERAL and CONTAINER not in given.run.order and given.listed():
        return cast(Planner, import_module(f"..{OF_SEVERAL[name]}", __package__))
    return planner(name)
