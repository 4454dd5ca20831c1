"""The table that ends every playbook, made from what the roles registered for each node."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .._core._plan import notice

PLANS = (
    *("_metax_driver_plan", "_docker_host_plan", "_swift_image_plan", "_swift_container_plan", "metax_health_result"),
    *("_metax_survey", "_metax_bundle", "_swift_image_registry_plan", "_swift_image_orders_done"),
    *("_swift_image_context", "_metax_upkeep", "_swift_train_plan"),
)
# Results of the modules that work under the node's lock, or answer as those do.
OPERATIONS = (
    "_swift_container_launch",
    "_metax_turn",
    "_swift_container_marked",
    "_metax_operation",
    "_metax_driver_prepared",
)
# A node that is lost during other tasks is noticed by the next plan.
LAST_TASKS = ("_swift_image_built", "_metax_python", "_metax_bundle", *OPERATIONS)
# From best to worst.
STATES = ["ok", "planned", "degraded", "pending", "rejected", "unverified", "deferred", "halted"]
BAD_STATES = ("failed", "reverted", "unreachable")
STATES += BAD_STATES
NEXT_STEPS = {"passed": "", "planned": "the same without --check", "deferred": "when idle: the same command"}


@dataclass(frozen=True)
class Row:
    node: str
    state: str
    reason: str
    next: str
    notes: tuple[str, ...] = ()
    # Lines under the reason.
    details: tuple[str, ...] = ()


def images(variables: Mapping[str, Any]) -> dict[str, str]:
    """The fingerprints of the images that this run saw on the host, by reference."""
    last = variables.get("_swift_image_plan", {})
    seen = {
        **variables.get("_swift_image_orders_done", {}).get("images", {}),
        last.get("reference"): last.get("fingerprint"),
    }
    return {reference: fingerprint for reference, fingerprint in seen.items() if fingerprint}


def _operations(variables: Mapping[str, Any]) -> Iterator[dict[str, str]]:
    for done in (variables.get(name) or {} for name in OPERATIONS):
        if "outcome" in done:
            next_step = NEXT_STEPS.get(done["outcome"], "when idle: site.yml")
            state = "ok" if done["outcome"] == "passed" else done["outcome"]
            yield notice(state, done["msg"].partition("\n")[0], "playbooks/status.yml" if done["failed"] else next_step)
            yield from (notice("detail", line) for line in done.get("details", []))


def _failure(variables: Mapping[str, Any]) -> Iterator[dict[str, str]]:
    task = variables.get("_metax_failed_task")
    failure = variables.get("ansible_failed_result", {}) if task else {}
    lost = [variables[name] for name in LAST_TASKS if (variables.get(name) or {}).get("unreachable")]
    if lost or failure.get("lost"):
        yield notice("unreachable", " ".join(str([*lost, failure][0].get("msg")).split()), "check SSH, then: site.yml")
    # Plans and operations have told their own failure.
    elif task and "notices" not in failure and "outcome" not in failure:
        first = next((item for item in failure.get("results", []) if item.get("failed")), failure)
        yield notice("failed", str(first.get("msg") or f"{task} failed").strip().partition("\n")[0], "site.yml")


def notices(variables: Mapping[str, Any], check_mode: bool = False) -> Iterator[dict[str, str]]:
    for name in PLANS:
        plan = variables.get(name, {})
        yield from plan.get("notices", [])
        if check_mode and plan.get("work"):
            yield notice("planned", f"would {'; '.join(plan['work'])}", "site.yml")
    clearance = variables.get("_swift_image_clearance", {})
    if clearance.get("cleared") is False and not clearance["running"]:
        yield notice("deferred", f"the image was not built; {clearance['gate']}", "when idle: site.yml")
    if "work" not in variables.get("_swift_container_plan", {}):
        for reference in images(variables):
            yield notice("ok", f"has {reference}")
    yield from _operations(variables)
    for stop in (variables.get(name, {}) for name in ("_swift_train_stopped", "_swift_train_abandoned")):
        if stop.get("done") is False:
            yield notice("detail", f"its rank could not be stopped: {stop['said']}")
            yield notice("failed", "the job may still run", "the same command")
    if "path" in variables.get("_swift_train_bundle", {}):
        yield notice("detail", f"saved {variables['_swift_train_bundle']['path']}")
    yield from _failure(variables)


def row(node: str, variables: Mapping[str, Any], check_mode: bool = False) -> Row:
    found = []
    left = variables.get("_metax_rollout", {}).get("left", {})
    found += [left[node]] if node in left else []
    for name in ("_swift_train_job", "_swift_train_verdict"):
        found += variables.get(name, {}).get("rows", {}).get(node, [])
    found += notices(variables, check_mode)
    notes, details = (tuple(item["reason"] for item in found if item["state"] == kind) for kind in ("note", "detail"))
    ranked = sorted((item for item in found if item["state"] in STATES), key=lambda item: -STATES.index(item["state"]))
    if not ranked:
        return Row(node, "skipped", "this run had nothing for the node", "", notes)
    worst = ranked[0]
    shown = ranked[:1] if worst["state"] in BAD_STATES else [item for item in ranked if item["state"] != "ok"] or ranked
    return Row(node, worst["state"], "; ".join(item["reason"] for item in shown), worst["next"], notes, details)


def facts(variables: Mapping[str, Any]) -> dict[str, Any]:
    """What the exports say about a node besides its row."""
    return {key: value for name in PLANS for key, value in variables.get(name, {}).get("report", {}).items()}
