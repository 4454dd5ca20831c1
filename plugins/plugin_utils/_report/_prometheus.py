"""The report as a Prometheus textfile. A run replaces the series that it has read, and the others stay."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ...module_utils._monitor import _metrics
from ...module_utils._monitor._metrics import STAMP, Sample, label
from .._core._answers import Current, Health
from . import _jobs
from ._document import Document

GPU_METRICS = {
    "temperature_c": ("metax_gpu_temperature_celsius", 1),
    "power_w": ("metax_gpu_power_watts", 1),
    "utilization_pct": ("metax_gpu_utilization_ratio", 0.01),
    "memory_used_mib": ("metax_gpu_memory_used_bytes", 2**20),
    "memory_total_mib": ("metax_gpu_memory_size_bytes", 2**20),
}
JOB_METRICS = {
    "step": ("metax_job_step", _metrics.HELP["metax_job_step"]),
    "max_steps": ("metax_job_max_steps", _metrics.HELP["metax_job_max_steps"]),
    "loss": ("metax_job_loss", "The last logged loss."),
    "reward": ("metax_job_reward", "The last logged reward."),
    "seconds_left": ("metax_job_remaining_seconds", "ms-swift's estimate of the time that is left."),
    "checkpoint_age_seconds": ("metax_job_checkpoint_age_seconds", "The age of the newest whole checkpoint."),
    "attempts": ("metax_job_attempts", "How often the job has been started."),
    "steps_lost": ("metax_job_lost_steps", "The steps that were taken after a checkpoint, and lost."),
    "kept_share": ("metax_job_kept_time_ratio", "The share of its time that went into steps that are kept."),
}
HELP = {
    **_metrics.HELP,
    "metax_report_timestamp_seconds": "When the report was made.",
    "metax_node_up": "Whether the node was reached.",
    "metax_node_state": "The node's state in the last table that had it.",
    "metax_node_pending_changes": "How many changes are pending.",
    "metax_gpu_process_memory_bytes": "GPU memory in use by the processes of a name.",
    "metax_job_info": "The job's owner, kind and nodes. The label node is the first of them.",
    "metax_job_state": "1 for the job's state.",
    **dict(JOB_METRICS.values()),
    **{name: "As mx-smi shows it." for name, _scale in GPU_METRICS.values()},
}
# The metrics that each reading replaces as a whole, since a finding that has gone has no sample.
READINGS = {
    "health": r"metax_node_(health|findings|gpus)|metax_gpu_\w+",
    "status": r"metax_node_(busy|pending_changes|info)|metax_container_\w+",
    "jobs": r"metax_job_\w+",
    "hold": r"metax_node_held",
    "quarantine": r"metax_node_quarantined",
    "run": r"metax_node_(up|state)",
}
LINE = re.compile(r'^(\w+)(\{(node="(?:[^"\\]|\\.)*")(?:,reading="(\w+)")?.*\}) (-?[\d.]+(?:e[-+]\d+)?)$', re.MULTILINE)


def _health(health: Health) -> Iterator[Sample]:
    yield from _metrics.of_health(health)
    for gpu in health.get("gpus", []):
        for key, (name, scale) in GPU_METRICS.items():
            if gpu[key] is not None:
                yield name, {"bus_id": gpu["bus_id"]}, gpu[key] * scale
    for process in health.get("processes") or []:
        labels = {"gpu": process["gpu"], "process": process["name"]}
        yield "metax_gpu_process_memory_bytes", labels, (process["memory_mib"] or 0) * 2**20


def _container(item: Current) -> Iterator[Sample]:
    gate = (item["gate"] or {}).get("state")
    return _metrics.of_container(item["name"], item["release"], item["image"], item["running"], gate)


def _job(job: Mapping[str, Any]) -> Iterator[Sample]:
    # Prometheus itself sets the label `job`.
    named = {"name": job["name"]}
    yield "metax_job_info", named | {"owner": job["owner"], "kind": job.get("kind"), "nodes": ",".join(job["nodes"])}, 1
    for state in _jobs.STATES:
        yield "metax_job_state", named | {"state": state}, state == job["state"]
    for key, (name, _help) in JOB_METRICS.items():
        if job.get(key) is not None:
            yield name, named, job[key]


def _readings(node: Mapping[str, Any], now: int) -> dict[str, list[Sample]]:
    """The samples of each reading that this run took."""
    reached = node["state"] != "unreachable"
    taken: dict[str, list[Sample]] = {
        "run": [("metax_node_up", {}, reached), ("metax_node_state", {"state": node["state"]}, 1)]
    }
    if "health" in node or not reached:
        taken["health"] = [*_health(node.get("health") or {}), (STAMP, {"reading": "health"}, now)]
    if "gate" in node:
        versions = {"driver": node["driver"]["installed"], "module": node["driver"]["loaded"]}
        versions |= {key: (node["release"] or {}).get(key) for key in ("release", "image")}
        taken["status"] = [
            ("metax_node_busy", {}, node["gate"]["state"] != "idle"),
            ("metax_node_pending_changes", {}, len(node["pending"])),
            ("metax_node_info", versions, 1),
            *(sample for item in node["containers"] for sample in _container(item)),
            (STAMP, {"reading": "status"}, now),
        ]
    if "jobs" in node:
        own = [job for job in node["jobs"] if job["nodes"][0] == node["node"]]
        taken["jobs"] = [*(sample for job in own for sample in _job(job)), (STAMP, {"reading": "jobs"}, now)]
    if "held" in node:
        taken["hold"] = [("metax_node_held", {}, node["held"])]
    if "quarantine" in node:
        taken["quarantine"] = [("metax_node_quarantined", {}, bool(node["quarantine"]))]
    return taken


def _kept(previous: str, taken: Mapping[str, Collection[str]]) -> Iterator[tuple[str, str, float]]:
    """`taken` has this run's readings under the label of each host in the inventory. Other hosts have left it."""
    reading_of = {name: key for name in HELP for key, pattern in READINGS.items() if re.fullmatch(pattern, name)}
    for name, labels, node, reading, value in LINE.findall(previous):
        if name in HELP and node in taken and reading_of.get(name, reading) not in taken[node]:
            yield name, labels, float(value)


def as_prometheus(report: Document, previous: str) -> str:
    families: _metrics.Families = {"metax_report_timestamp_seconds": {"": report.time}}
    taken: dict[str, Collection[str]] = {label("node", host): () for host in report.inventory}
    for node in report.nodes:
        readings = _readings(node, report.time)
        taken[label("node", node["node"])] = list(readings)
        _metrics.add(families, node["node"], (sample for samples in readings.values() for sample in samples))
    for name, text, value in _kept(previous, taken):
        families.setdefault(name, {})[text] = value
    return _metrics.as_text(families, HELP)
