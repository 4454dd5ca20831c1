"""The table that ends every playbook, made from what the roles registered for each node."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..module_utils._findings import describe
from ._plan import notice

PLANS = ("_metax_driver_plan", "_docker_host_plan", "_swift_image_plan", "_swift_container_plan")
# A node that is lost during other tasks is noticed by the next plan.
LAST_TASKS = ("_swift_image_built", "_swift_container_launch", "metax_health_result")
# From best to worst.
STATES = ["ok", "planned", "degraded", "pending", "unverified", "deferred", "failed", "unreachable"]
BAD_STATES = ("failed", "unreachable")
REASON_WIDTH = 72


@dataclass(frozen=True)
class Row:
    node: str
    state: str
    reason: str
    next: str
    notes: tuple[str, ...] = ()


def _health(result: Mapping[str, Any]) -> Iterator[dict[str, str]]:
    if result["status"] == "healthy":
        yield notice("ok", f"{len(result['gpus'])} GPUs healthy")
    for item in result["findings"] if result["status"] == "degraded" else []:
        yield notice("degraded", describe(item), item["action"])
    if result["counts"]["expected"] is None:
        yield notice("note", "metax_expected_gpus is unset, so the PCI count was used and a lost card would go unseen.")


def notices(variables: Mapping[str, Any], check_mode: bool = False) -> Iterator[dict[str, str]]:
    for name in PLANS:
        plan = variables.get(name, {})
        yield from plan.get("notices", [])
        if check_mode and plan.get("work"):
            yield notice("planned", f"would {'; '.join(plan['work'])}", "site.yml")
    clearance = variables.get("_swift_image_clearance", {})
    if clearance.get("cleared") is False and not clearance["running"]:
        yield notice("deferred", f"the image was not built; {clearance['gate']}", "when idle: site.yml")
    launch = variables.get("_swift_container_launch", {})
    if "verified" in launch:
        summary = variables["_swift_container_plan"]["summary"]
        if launch["verified"]:
            yield notice("ok", f"{summary}, verified")
        else:
            yield notice("unverified", f"{summary}, not tested on the GPUs; {launch['gate']}", "when idle: site.yml")
    if "status" in variables.get("metax_health_result", {}):
        yield from _health(variables["metax_health_result"])
    failure = variables.get("_metax_failure", {})
    lost = [variables[name] for name in LAST_TASKS if variables.get(name, {}).get("unreachable")]
    if lost or failure.get("lost"):
        yield notice("unreachable", " ".join(str([*lost, failure][0].get("msg")).split()), "check SSH, then: site.yml")
    elif failure:
        yield notice("failed", str(failure["msg"]).strip().partition("\n")[0], "site.yml")


def row(node: str, variables: Mapping[str, Any], check_mode: bool = False) -> Row:
    found = list(notices(variables, check_mode))
    notes = tuple(item["reason"] for item in found if item["state"] == "note")
    ranked = sorted((item for item in found if item["state"] != "note"), key=lambda item: -STATES.index(item["state"]))
    if not ranked:
        return Row(node, "skipped", "no task reported on this node", "", notes)
    worst = ranked[0]
    shown = ranked[:1] if worst["state"] in BAD_STATES else [item for item in ranked if item["state"] != "ok"] or ranked
    next_step = worst["next"] + (f" --limit {node}" if worst["next"].endswith(".yml") else "")
    return Row(node, worst["state"], "; ".join(item["reason"] for item in shown), next_step, notes)


def printable(text: str) -> str:
    """Text from a node must not move the cursor or colour the operator's terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def render(rows: list[Row]) -> str:
    cells = [("NODE", "STATE", ["REASON"], "NEXT")]
    for item in rows:
        reason = textwrap.wrap(printable(item.reason), REASON_WIDTH, break_long_words=False, break_on_hyphens=False)
        cells.append((item.node, item.state, reason or [""], printable(item.next) or "-"))
    node_width, state_width = max(len(cell[0]) for cell in cells), max(len(cell[1]) for cell in cells)
    reason_width = max(len(cell[2][0]) for cell in cells)
    lines = []
    for node, state, reason, next_step in cells:
        lines.append(f"{node:<{node_width}}  {state:<{state_width}}  {reason[0]:<{reason_width}}  {next_step}")
        lines += [" " * (node_width + state_width + 4) + more for more in reason[1:]]
    noted = defaultdict(list)
    for item in rows:
        for note in item.notes:
            noted[note].append(item.node)
    for note, nodes in noted.items():
        who = "all nodes" if len(nodes) == len(rows) > 1 else ", ".join(nodes)
        lines.append(f"Note ({who}): {printable(note)}")
    return "\n".join(lines)
