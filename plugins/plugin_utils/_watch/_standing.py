"""What a row says of a node's quarantine, and of what its monitor has seen."""

from __future__ import annotations

from ...module_utils._base._state import stamp
from ...module_utils._service import _quarantine
from .._core._answers import Node, Probes
from .._core._outcome import NextStep, State
from .._core._plan import Plan
from .._report._jobs import duration

PROBES: Probes = {"quarantine": {}, "monitor": {}}
SHOWN_CHANGES = 6


def _monitor(node: Node, result: Plan) -> None:
    found = node.get("monitor")
    if not found:
        return
    changes = [{"when": stamp(when), "what": what} for when, what in found["changes"]]
    late = found["late"] and f"its last sample is {duration(found['late'])} old"
    if found["trouble"] or late:
        result.tell(State.DEGRADED, f"the monitor does not work: {found['trouble'] or late}", NextStep(playbook="site"))
    more = f"; {len(changes) - SHOWN_CHANGES} earlier changes are in the JSON report" * (len(changes) > SHOWN_CHANGES)
    result.detail(f"monitor: {found['status']}{more}")
    result.detail(*(f"{item['when']} {item['what']}" for item in changes[-SHOWN_CHANGES:]))
    result.export(monitor={"status": found["status"], "changes": changes})


def tell(node: Node, result: Plan) -> None:
    if "quarantine" in node:
        result.export(quarantine=node["quarantine"])
    if record := node.get("quarantine"):
        result.tell(State.DEGRADED, "is quarantined", NextStep("when mended", "accept"))
        result.detail(_quarantine.in_words(record))
    _monitor(node, result)
