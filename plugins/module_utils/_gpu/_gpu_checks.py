"""The checks on one GPU's facts. Pure functions."""

from __future__ import annotations

from typing import Any, Callable, Dict, Iterator, Tuple

Gpu = Dict[str, Any]
Limits = Dict[str, float]
Found = Iterator[Tuple[str, str]]

# MetaX's own alert rules, but for retired pages, where the vendor has none.
THRESHOLDS: Limits = {
    "temperature_warning": 100,
    "temperature_fault": 110,
    "board_temperature_warning": 100,
    "board_temperature_fault": 115,
    "correctable_errors": 0,
    "retired_pages_warning": 0,
    "retired_pages_fault": 64,
    "pcie_speed_gts": 32,
    "link_speed_gts": 32,
    "link_width": 16,
    "kernel_log_minutes": 60,
}


def _under_load(gpu: Gpu) -> bool:
    """An idle link may slow down to save power."""
    return bool(gpu["utilization_pct"])


def _chip_temperature(gpu: Gpu) -> float | None:
    return max((value for value in (gpu["temperature_c"], gpu["hotspot_c"]) if value is not None), default=None)


def _state(gpu: Gpu, _limits: Limits) -> Found:
    if gpu["state"] != "Available":
        why = "; ".join(filter(None, (gpu["unavailable_reason"], gpu["unavailable_suggestion"])))
        yield "gpu_unavailable", f"state is {gpu['state']}" + (f" ({why})" if why else "")


def _heat(part: str, value: float | None, warning: float, fault: float) -> Found:
    if value is not None and value > min(warning, fault):
        code, limit = ("temperature_critical", fault) if value > fault else ("temperature_high", warning)
        yield code, f"the {part} is at {value:g} C, over {limit:g} C"


def _temperature(gpu: Gpu, limits: Limits) -> Found:
    return _heat("chip", _chip_temperature(gpu), limits["temperature_warning"], limits["temperature_fault"])


def _board_temperature(gpu: Gpu, limits: Limits) -> Found:
    return _heat("board", gpu["board_core_c"], limits["board_temperature_warning"], limits["board_temperature_fault"])


def _ecc(gpu: Gpu, limits: Limits) -> Found:
    for name, count in gpu["ecc"].items():
        memory, kind = name.split("_")
        if (count or 0) > (limits["correctable_errors"] if kind == "correctable" else 0):
            yield f"ecc_{kind}", f"{count} {kind} {memory.upper()} errors"


def _retired_pages(gpu: Gpu, limits: Limits) -> Found:
    pages, fault = gpu["retired_pages"], limits["retired_pages_fault"]
    if pages > min(limits["retired_pages_warning"], fault):
        yield "retired_pages_excessive" if pages > fault else "retired_pages", f"{pages} memory pages are retired"


def _pcie(gpu: Gpu, limits: Limits) -> Found:
    link = gpu["pcie"]
    if link["width"] < (link["max_width"] or 0):
        yield "pcie_narrow", f"PCIe runs at x{link['width']} of x{link['max_width']}"
    wanted = min(limits["pcie_speed_gts"], link["max_speed_gts"] or limits["pcie_speed_gts"])
    if _under_load(gpu) and link["speed_gts"] is not None and link["speed_gts"] < wanted:
        yield "pcie_slow", f"PCIe runs at {link['speed_gts']:g} of {wanted:g} GT/s under load"


def _throttling(gpu: Gpu, _limits: Limits) -> Found:
    reasons = [reason for reason in gpu["throttle_reasons"] if reason != "idle"]
    if reasons:
        yield "throttled", f"its clocks are throttled: {', '.join(reasons)}"


def _links(gpu: Gpu, key: str) -> list[tuple[str, dict[str, Any]]]:
    return [
        (f"MetaXLink port {link['port']}" + (f" (to {link['peer']})" if link["peer"] else ""), link)
        for link in gpu["links"] or []
        if link[key] is not None
    ]


def _link_state(gpu: Gpu, _limits: Limits) -> Found:
    return (("link_down", f"{name} is down") for name, link in _links(gpu, "state") if link["state"] != "up")


def _link_width(gpu: Gpu, limits: Limits) -> Found:
    for name, link in _links(gpu, "width"):
        # Width 0 is a port with nothing on it, unless it is known to have a peer.
        if link["width"] < limits["link_width"] and (link["width"] or link["peer"] or link["state"]):
            yield "link_narrow", f"{name} runs at x{link['width']} of x{limits['link_width']:g}"
        if _under_load(gpu) and 0 < (link["speed_gts"] or 0) < limits["link_speed_gts"]:
            yield "link_slow", f"{name} runs at {link['speed_gts']:g} of {limits['link_speed_gts']:g} GT/s under load"


def _link_errors(gpu: Gpu, limits: Limits) -> Found:
    for kind, limit in (("uncorrectable", 0), ("correctable", limits["correctable_errors"])):
        for name, link in _links(gpu, kind):
            if link[kind] > limit:
                yield f"link_{kind}", f"{name} has {link[kind]} {kind} errors"


# A check's name: the reading that it needs, which is None where mx-smi gave none, and the check.
CHECKS: dict[str, tuple[Callable[[Gpu], Any], Callable[[Gpu, Limits], Found]]] = {
    "state": (lambda gpu: gpu["state"], _state),
    "temperature": (_chip_temperature, _temperature),
    "board_temperature": (lambda gpu: gpu["board_core_c"], _board_temperature),
    "ecc": (lambda gpu: gpu["ecc"], _ecc),
    "retired_pages": (lambda gpu: gpu["retired_pages"], _retired_pages),
    "pcie": (lambda gpu: gpu["pcie"], _pcie),
    "throttling": (lambda gpu: gpu["throttle_reasons"], _throttling),
    "link_state": (lambda gpu: _links(gpu, "state") or None, _link_state),
    "link_width": (lambda gpu: _links(gpu, "width") or None, _link_width),
    "link_errors": (lambda gpu: _links(gpu, "uncorrectable") or None, _link_errors),
}
