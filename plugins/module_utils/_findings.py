"""The health findings: each code's severity and action, and the status that a set of them makes."""

from __future__ import annotations

from typing import Any, Dict, Iterable

Finding = Dict[str, Any]
STATUS_OF_SEVERITY = {"fault": "unhealthy", "unknown": "unknown", "warning": "degraded"}
STATUSES = ["healthy", "degraded", "unknown", "unhealthy"]

CODES = {
    "smi_missing": ("unknown", "Install the driver with site.yml."),
    "smi_timeout": ("unknown", "Read the kernel log; if mx-smi stays hung, reboot the node once it is idle."),
    "smi_not_understood": ("unknown", "Run mx-smi on the node, and report its output if the GPUs look well."),
    "gpu_missing_from_pci": (
        "fault",
        "Save the kernel log, then power-cycle the node; reseat the card if it stays away.",
    ),
    "gpu_missing_from_driver": ("fault", "Read the kernel log for the driver's errors, then reboot the idle node."),
    "gpu_count_above_expected": ("warning", "Correct metax_expected_gpus for this node."),
    "gpu_unavailable": ("fault", "Save the kernel log, then reboot the idle node; call the vendor if it returns."),
    "temperature_high": ("warning", "Check the fans and the inlet air."),
    "temperature_critical": ("fault", "Move the work off the node and check its cooling."),
}


def finding(code: str, message: str, bus_id: str | None = None) -> Finding:
    severity, action = CODES[code]
    return {"code": code, "severity": severity, "bus_id": bus_id, "message": message, "action": action}


def status_of(findings: Iterable[Finding]) -> str:
    return max((STATUS_OF_SEVERITY[item["severity"]] for item in findings), key=STATUSES.index, default="healthy")


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda item: list(STATUS_OF_SEVERITY).index(item["severity"]))


def describe(item: Finding) -> str:
    place = f"{item['bus_id']}: " if item["bus_id"] else ""
    return f"{place}{item['message']} [{item['code']}]"
