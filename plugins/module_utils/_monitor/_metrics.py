"""Prometheus's text format, and the series that both a node's timer and the controller's report write."""

from __future__ import annotations

from typing import Any, Dict, Iterable, Iterator, Mapping, Tuple

from .._base._values import printable
from .._gpu._findings import STATUSES, Finding

Sample = Tuple[str, Mapping[str, object], float]
# By name and then by labels, as they are written.
Families = Dict[str, Dict[str, float]]
STAMP = "metax_node_reading_timestamp_seconds"
# The node exporter refuses a name that two of its files explain differently.
HELP = {
    STAMP: "When the node's health, its status or its jobs were last asked for.",
    "metax_node_health": "1 for the node's health status; unknown where it could not be read.",
    "metax_node_findings": "How many findings of a code a GPU or the node has.",
    "metax_node_gpus": "How many GPUs are expected, on the PCI bus, and shown by mx-smi.",
    "metax_node_busy": "Whether the gate would keep disruptive work off the node.",
    "metax_node_held": "Whether a hold is set.",
    "metax_node_quarantined": "Whether the node is in quarantine.",
    "metax_node_info": "The node's driver and release.",
    "metax_container_info": "The release and the image of each managed container.",
    "metax_container_running": "Whether the container runs.",
    "metax_container_busy": "Whether the gate would keep a switch off the container.",
    "metax_job_step": "The job's last logged step.",
    "metax_job_max_steps": "The steps that are planned.",
}


def of_findings(name: str, findings: Iterable[Finding]) -> Iterator[Sample]:
    return ((name, {key: item[key] for key in ("code", "severity", "bus_id")}, 1) for item in findings)


def of_health(health: Mapping[str, Any]) -> Iterator[Sample]:
    """An empty one is unknown."""
    for status in STATUSES:
        yield "metax_node_health", {"status": status}, status == health.get("status", "unknown")
    yield from of_findings("metax_node_findings", health.get("findings", []))
    for source, count in health.get("counts", {}).items():
        if count is not None:
            yield "metax_node_gpus", {"source": source}, count


def of_container(name: str, release: str, image: str, running: bool, gate: str | None) -> Iterator[Sample]:
    yield "metax_container_info", {"container": name, "release": release, "image": image}, 1
    yield "metax_container_running", {"container": name}, running
    yield "metax_container_busy", {"container": name}, gate != "idle"


def label(name: str, value: object) -> str:
    text = printable("" if value is None else str(value))
    return '{}="{}"'.format(name, text.replace("\\", "\\\\").replace('"', '\\"'))


def add(families: Families, node: str, samples: Iterable[Sample]) -> None:
    """Samples with equal labels are added up, since a series may appear only once."""
    for name, labels, value in samples:
        text = "{" + ",".join(label(*pair) for pair in {"node": node, **labels}.items()) + "}"
        series = families.setdefault(name, {})
        series[text] = series.get(text, 0) + value


def as_text(families: Families, explanations: Mapping[str, str]) -> str:
    lines = []
    for name, series in families.items():
        lines += [f"# HELP {name} {explanations[name]}", f"# TYPE {name} gauge"]
        lines += [f"{name}{labels} {value:.15g}" for labels, value in series.items()]
    return "\n".join(lines) + "\n"
