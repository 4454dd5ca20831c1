"""Decides what rollback.yml does on a node. It asks nothing of the image or the network."""

from __future__ import annotations

from typing import Any

from .._core._plan import Node, Plan, Run, container_name
from .._core._settings import Settings
from . import _plan_container


def probes(settings: Settings, run: Run) -> dict[str, Any]:
    asked = _plan_container.probes(settings, run)
    return {name: asked[name] for name in ("gpus", "container", "releases")}


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    name, container, record = container_name(settings), node["container"], node["releases"]
    reject, result = _plan_container.hashes(settings, "swift_container_rollback_releases"), Plan()
    gpus = container["gpus"] if container else []
    result.arguments = {"switch": _plan_container.switch_arguments(settings, node, run, gpus), "last": record["last"]}
    if _plan_container.settle_first(name, record, result):
        return result
    if set(reject) - set(record["rejected"]):
        result.add("marks", {"reject": reject}, f"reject release {', '.join(reject)}")
    if not container or not container["ours"]:
        result.tell("ok", f"has no container {name} of ours")
    elif container["release"] not in (*reject, *record["rejected"]):
        why = "it needs no rollback" if reject else "it was never switched"
        result.tell("ok", f"{name} stays on release {container['release']}; {why}")
    elif record["previous"]:
        turn = {"subject": f"rollback {name}", "action": "rollback", "gpus": gpus}
        result.add("turn", turn, f"take {name} back from release {container['release']} to {record['previous']}")
    else:
        cause = f"{name} runs the rejected release {container['release']}, and has no earlier container"
        result.tell("failed", f"{cause}. Put the earlier settings into the inventory.", "site.yml")
    return result
