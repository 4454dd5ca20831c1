"""What every role would do on a node, from one call, beside its health and whether it is busy."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...module_utils._base._errors import Refusal
from .._container import _plan_container
from .._core._plan import Node, Plan, Run, gate_obstacle, gate_policy, merge_probes
from .._core._settings import Settings
from .._health import _plan_health
from .._host import _driver, _plan_docker, _plan_driver
from .._image import _plan_image

ROLES = {
    "metax_driver": _plan_driver,
    "docker_host": _plan_docker,
    "swift_image": _plan_image,
    "swift_container": _plan_container,
}
WAITING = ("pending", "rejected", "deferred")


def role_probes(settings: Settings, run: Run) -> dict[str, Any]:
    return merge_probes(*(planner.probes(settings, run) for planner in ROLES.values()))


def role_plans(settings: Settings, node: Node, run: Run) -> Iterator[Plan]:
    """As in check mode, but a role that would refuse gives a plan with that failure, and the others are still asked."""
    run = replace(run, check_mode=True)
    for planner in ROLES.values():
        unanswered = [node["refusals"][name] for name in planner.probes(settings, run) if name in node["refusals"]]
        try:
            yield Plan(failure=unanswered[0]) if unanswered else planner.plan(settings, node, run)
        except Refusal as refusal:
            yield Plan(failure=str(refusal))


def probes(settings: Settings, run: Run) -> dict[str, Any]:
    own = {"health": _plan_health.passive(settings), "gate": gate_policy(settings, run) | {"scoped": True}}
    return merge_probes(role_probes(settings, run), own, {"driver": {"timeout": 0}})


def _with_smi_answer(node: Node) -> Node:
    """Health has run mx-smi, so the driver's probe did not: one that hangs would cost its timeout twice."""
    if "driver" not in node:
        return node
    problems = [item["message"] for item in node["health"]["findings"] if item["code"].startswith("smi_")]
    answer = {"smi_answers": node["health"]["attached"] is not None, "smi_problems": problems}
    return node | {"driver": node["driver"] | answer}


def _facts(settings: Settings, node: Node) -> dict[str, Any]:
    driver, container = node.get("driver", {}), node.get("container") or {}
    return {
        "driver": {
            "wanted": _driver.pinned_version(settings),
            "installed": driver.get("release"),
            "module": driver.get("installed_version"),
            "loaded": driver.get("loaded_version"),
        },
        "release": {key: container[key] for key in ("release", "image", "running")} if container.get("ours") else None,
        "gate": node.get("gate") or {"state": "unknown", "reason": node["refusals"]["gate"], "hold": None},
    }


def _details(facts: dict[str, Any]) -> Iterator[str]:
    driver, release, gate = facts["driver"], facts["release"], facts["gate"]
    yield (
        f"driver: wanted {driver['wanted'] or 'any'}, installed {driver['installed'] or '-'} "
        f"(module {driver['module'] or '-'}), loaded {driver['loaded'] or '-'}"
    )
    stopped = ", stopped" if release and not release["running"] else ""
    yield f"release: {release['release']} ({release['image']}){stopped}" if release else "release: none"
    yield gate_obstacle(gate) or "idle"


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    facts, plans, result = _facts(settings, node), list(role_plans(settings, _with_smi_answer(node), run)), Plan()
    if facts["driver"]["module"] or facts["driver"]["loaded"] or node["health"]["gpus"]:
        result = _plan_health.plan(settings, node, run)
    failures = list(dict.fromkeys(filter(None, [*(item.failure for item in plans), *node["refusals"].values()])))
    waiting = [notice for item in plans for notice in item.notices if notice["state"] in WAITING]
    facts["pending"] = [work for item in plans for work in item.work] + [notice["reason"] for notice in waiting]
    if facts["pending"]:
        health = result.arguments.get("status", "not checked, for want of a driver")
        reason = "work is pending" if result.arguments.get("findings") else f"work is pending; health is {health}"
        result.tell("pending", reason, "site.yml" if any(item.work for item in plans) else waiting[0]["next"])
    for failure in failures:
        result.tell("failed", "site.yml would refuse", "playbooks/preflight.yml")
        result.tell("detail", failure)
    for line in [*_details(facts), *(f"pending: {work}" for work in facts["pending"])]:
        result.tell("detail", line)
    result.arguments["report"] = {**result.arguments.get("report", {}), **facts}
    return result
