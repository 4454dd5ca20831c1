"""Judges what mx-smi and the kernel say about the GPUs. Pure functions."""

from __future__ import annotations

from typing import Any, Iterator

from ._findings import Finding, finding, status_of, worst_first
from ._smi import Reading


def _counts(reading: Reading, on_bus: list[str], expected: int | None) -> Iterator[Finding]:
    seen = [gpu["bus_id"] for gpu in reading.facts["gpus"]]
    present = len({*on_bus, *seen})
    if present < (expected or 1):
        yield finding("gpu_missing_from_pci", f"{present} GPUs are on the PCI bus; expected {expected or 'some'}")
    elif expected and present > expected:
        yield finding("gpu_count_above_expected", f"{present} GPUs are present; expected {expected}")
    if not reading.answered:
        return
    if reading.facts["attached"] != len(seen):
        yield finding("smi_not_understood", f"mx-smi counts {reading.facts['attached']} GPUs but shows {len(seen)}")
        return
    for bus_id in sorted(set(on_bus) - set(seen)):
        yield finding("gpu_missing_from_driver", "on the PCI bus, but mx-smi does not show it", bus_id)


def _gpu(gpu: dict[str, Any], limits: dict[str, Any]) -> Iterator[Finding]:
    if gpu["state"] not in (None, "Available"):
        yield finding("gpu_unavailable", f"state is {gpu['state']}", gpu["bus_id"])
    for code, limit in (("temperature_critical", "temperature_fault"), ("temperature_high", "temperature_warning")):
        if gpu["temperature_c"] is not None and gpu["temperature_c"] > limits[limit]:
            yield finding(code, f"{gpu['temperature_c']} C is over {limits[limit]:g} C", gpu["bus_id"])
            break


def assess(reading: Reading, on_bus: list[str], options: dict[str, Any]) -> dict[str, Any]:
    gpus = reading.facts["gpus"]
    findings = [finding(code, message) for code, message in reading.problems]
    findings += _counts(reading, on_bus, options["expected_gpus"])
    for gpu in gpus:
        findings += _gpu(gpu, options)
    readings = {"state": "state", "temperature": "temperature_c"}
    return {
        "status": status_of(findings),
        "findings": worst_first(findings),
        "skipped_checks": [name for name, key in readings.items() if not gpus or any(g[key] is None for g in gpus)],
        "counts": {"expected": options["expected_gpus"], "pci": len(on_bus), "mx_smi": len(gpus)},
    }
