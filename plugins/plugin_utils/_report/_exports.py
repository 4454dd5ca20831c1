"""The final table as files: JSON, a Prometheus textfile and one HTML page."""

from __future__ import annotations

import json
import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jinja2

from ...module_utils._base._errors import Refusal
from ...module_utils._gpu._findings import STATUS_OF_SEVERITY, STATUSES
from .._core._settings import Settings
from . import _table
from ._report import Row

Document = dict[str, Any]
GPU_METRICS = {
    "temperature_c": ("metax_gpu_temperature_celsius", 1),
    "power_w": ("metax_gpu_power_watts", 1),
    "utilization_pct": ("metax_gpu_utilization_ratio", 0.01),
    "memory_used_mib": ("metax_gpu_memory_used_bytes", 2**20),
    "memory_total_mib": ("metax_gpu_memory_size_bytes", 2**20),
}
HELP = {
    "metax_report_timestamp_seconds": "When the report was made.",
    "metax_node_up": "Whether the node was reached.",
    "metax_node_state": "The node's state in the final table.",
    "metax_node_health": "1 for the node's health status; unknown where it could not be read.",
    "metax_node_findings": "How many findings of a code a GPU or the host has.",
    "metax_node_gpus": "How many GPUs are expected, on the PCI bus, and shown by mx-smi.",
    "metax_node_busy": "Whether the gate would keep disruptive work off the node.",
    "metax_node_held": "Whether a hold is set.",
    "metax_node_pending_changes": "How many changes are pending.",
    "metax_node_info": "The node's driver and release.",
    "metax_gpu_process_memory_bytes": "GPU memory in use by the processes of a name.",
    **{name: "As mx-smi shows it." for name, _scale in GPU_METRICS.values()},
}


def document(rows: list[Row], facts: Mapping[str, Mapping[str, Any]], now: float) -> Document:
    nodes = [{**asdict(row), "next": _table.next_command(row, [row.node]), **facts[row.node]} for row in rows]
    return {"format": 1, "time": int(now), "nodes": nodes, "skew": _table.skew(facts)}


def as_json(report: Document) -> str:
    return json.dumps(report, indent=2) + "\n"


def _samples(node: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any], float]]:
    health = node.get("health", {})
    yield "metax_node_up", {}, node["state"] != "unreachable"
    yield "metax_node_state", {"state": node["state"]}, 1
    for status in STATUSES:
        yield "metax_node_health", {"status": status}, status == health.get("status", "unknown")
    for item in health.get("findings", []):
        yield "metax_node_findings", {key: item[key] for key in ("code", "severity", "bus_id")}, 1
    for source, count in health.get("counts", {}).items():
        if count is not None:
            yield "metax_node_gpus", {"source": source}, count
    for gpu in health.get("gpus", []):
        for key, (name, scale) in GPU_METRICS.items():
            if gpu[key] is not None:
                yield name, {"bus_id": gpu["bus_id"]}, gpu[key] * scale
    for process in health.get("processes") or []:
        labels = {"gpu": process["gpu"], "process": process["name"]}
        yield "metax_gpu_process_memory_bytes", labels, (process["memory_mib"] or 0) * 2**20
    if "gate" in node:
        release = node["release"] or {}
        yield "metax_node_busy", {}, node["gate"]["state"] != "idle"
        yield "metax_node_held", {}, bool(node["gate"]["hold"])
        yield "metax_node_pending_changes", {}, len(node["pending"])
        labels = {"driver": node["driver"]["installed"], "module": node["driver"]["loaded"]}
        yield "metax_node_info", labels | {key: release.get(key) for key in ("release", "image")}, 1


def _label(name: str, value: object) -> str:
    text = _table.printable("" if value is None else str(value))
    return '{}="{}"'.format(name, text.replace("\\", "\\\\").replace('"', '\\"'))


def as_prometheus(report: Document) -> str:
    # Samples with equal labels are added up, since a series may appear only once.
    families: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    families["metax_report_timestamp_seconds"][""] = report["time"]
    for node in report["nodes"]:
        for name, labels, value in _samples(node):
            pairs = ",".join(_label(*pair) for pair in {"node": node["node"], **labels}.items())
            families[name][f"{{{pairs}}}"] += value
    lines = []
    for name, series in families.items():
        lines += [f"# HELP {name} {HELP[name]}", f"# TYPE {name} gauge"]
        lines += [f"{name}{labels} {value:.15g}" for labels, value in series.items()]
    return "\n".join(lines) + "\n"


def gpu_cells(health: dict[str, Any]) -> list[dict[str, Any]]:
    """One cell for each GPU that is known or missed, with the verdict of its own findings."""
    gpus = {gpu["bus_id"]: gpu for gpu in health["gpus"]}
    # A GPU without findings is not known to be well if a probe of the host failed.
    unsure = any(item["severity"] == "unknown" and not item["bus_id"] for item in health["findings"])
    cells = []
    for bus_id in sorted({*gpus, *(item["bus_id"] for item in health["findings"] if item["bus_id"])}):
        own = [item for item in health["findings"] if item["bus_id"] == bus_id]
        verdicts = [STATUS_OF_SEVERITY[item["severity"]] for item in own] + ["unknown" if unsure else "healthy"]
        cells.append({"bus_id": bus_id, "gpu": gpus.get(bus_id), "verdict": max(verdicts, key=STATUSES.index)})
    lost = any(item["code"] == "gpu_missing_from_pci" for item in health["findings"])
    absent = (health["counts"]["expected"] or health["counts"]["pci"]) - len(cells)
    return cells + [{"bus_id": None, "gpu": None, "verdict": "unhealthy" if lost else "unknown"}] * absent


def as_html(report: Document) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "data")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    nodes = [
        node | {"verdict": node["health"]["status"], "cells": gpu_cells(node["health"])}
        if "health" in node
        else node | {"verdict": "unreachable" if node["state"] == "unreachable" else "unknown", "cells": []}
        for node in report["nodes"]
    ]
    return environment.get_template("report.html.j2").render(
        nodes=nodes,
        totals=Counter(node["verdict"] for node in nodes),
        skew=report["skew"],
        names=_table.names,
        made=time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(report["time"])),
    )


FORMATS = {"metax_report_json": as_json, "metax_report_prometheus": as_prometheus, "metax_report_html": as_html}


def writable(name: str, value: str) -> Path:
    path = Path(value).expanduser().absolute()
    existing = next(parent for parent in path.parents if parent.exists())
    if path.is_dir() or not existing.is_dir() or not os.access(existing, os.W_OK):
        raise Refusal(f"{name} names {path}, which cannot be written", "Name a file in a folder that you may write to.")
    return path


def destinations(settings: Settings) -> dict[Path, Callable[[Document], str]]:
    return {writable(name, settings[name]): render for name, render in FORMATS.items() if settings[name]}
