"""The final table as files: JSON, a Prometheus textfile and one HTML page."""

from __future__ import annotations

import json
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import jinja2

from ...module_utils._base._files import read_text
from ...module_utils._gpu._findings import STATUS_OF_SEVERITY, STATUSES
from .._core._answers import Health
from . import _acceptance, _jobs, _table
from ._destinations import Destinations
from ._document import Document
from ._prometheus import as_prometheus


def as_json(report: Document) -> str:
    nodes = [
        {key: node[key] for key in node if key != "jobs" and (key != "health" or node[key])} for node in report.nodes
    ]
    jobs = {} if report.jobs is None else {"jobs": report.jobs}
    return json.dumps({"format": 1, "time": report.time, "nodes": nodes, "skew": report.skew, **jobs}, indent=2) + "\n"


def gpu_cells(health: Health) -> list[dict[str, object]]:
    """One cell for each GPU that is known or missed, with the verdict of its own findings."""
    gpus = {gpu["bus_id"]: gpu for gpu in health["gpus"]}
    # A GPU without findings is not known to be well if a probe of the host failed.
    unsure = any(item["severity"] == "unknown" and not item["bus_id"] for item in health["findings"])
    cells: list[dict[str, object]] = []
    for bus_id in sorted({*gpus, *(item["bus_id"] for item in health["findings"] if item["bus_id"])}):
        own = [item for item in health["findings"] if item["bus_id"] == bus_id]
        verdicts = [STATUS_OF_SEVERITY[item["severity"]] for item in own] + ["unknown" if unsure else "healthy"]
        cells.append({"bus_id": bus_id, "gpu": gpus.get(bus_id), "verdict": max(verdicts, key=STATUSES.index)})
    lost = any(item["code"] == "gpu_missing_from_pci" for item in health["findings"])
    absent: int = (health["counts"]["expected"] or health["counts"]["pci"]) - len(cells)
    return cells + [{"bus_id": None, "gpu": None, "verdict": "unhealthy" if lost else "unknown"}] * absent


def as_html(report: Document) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "data")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    made = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(report.time))
    if any("acceptance" in node for node in report.nodes):
        return environment.get_template("acceptance.html.j2").render(
            nodes=report.nodes,
            plots=_acceptance.plots(report.nodes),
            labels=_acceptance.labels,
            short=_acceptance.short,
            width=_acceptance.WIDTH,
            height=_acceptance.HEIGHT,
            made=made,
        )
    nodes = []
    for node in report.nodes:
        health, unread = node.get("health"), "unknown" if "health" in node else "unchecked"
        verdict = health["status"] if health else "unreachable" if node["state"] == "unreachable" else unread
        nodes.append(node | {"verdict": verdict, "cells": gpu_cells(health) if health else []})
    return environment.get_template("report.html.j2").render(
        nodes=nodes,
        totals=Counter(node["verdict"] for node in nodes),
        skew=report.skew,
        jobs=report.jobs,
        figures=_jobs.figures,
        causes=_jobs.causes,
        drawing=_jobs.drawing,
        names=_table.names,
        made=made,
    )


def files(report: Document, wanted: Destinations) -> Iterator[tuple[Path, str]]:
    if wanted.json:
        yield wanted.json, as_json(report)
    if wanted.prometheus:
        yield wanted.prometheus, as_prometheus(report, read_text(wanted.prometheus) or "")
    if wanted.html:
        yield wanted.html, as_html(report)
