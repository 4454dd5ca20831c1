"""Lays the rows out for a terminal."""

from __future__ import annotations

import re
import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby, zip_longest
from typing import Any

from ...module_utils._base._values import printable
from ...module_utils._base._versions import numbers
from ...module_utils._gpu._rdma_checks import in_words
from .._core._outcome import Entry
from . import _jobs
from ._command import Command

NODE_WIDTH, REASON_WIDTH = 24, 72
MOST_CAUSES = 5
# The summary of each node's entries.
Rows = Mapping[str, Entry]


def _wrap(text: str, width: int, indent: str = "") -> list[str]:
    if text.startswith("$ "):
        # A command must stay on one line to be pasted.
        return [printable(text)]
    options: dict[str, Any] = {"subsequent_indent": indent, "break_long_words": False, "break_on_hyphens": False}
    return textwrap.wrap(printable(text), width, **options) or [""]


def names(nodes: list[str]) -> str:
    """gpu01 to gpu04 become gpu[01:04], as in an inventory. Up to three are spelt out."""

    def run_of(item: tuple[int, str]) -> tuple[object, ...]:
        match = re.fullmatch(r"(.*?)(\d+)(\D*)", item[1])
        return (match[1], match[3], len(match[2]), int(match[2]) - item[0]) if match else item

    parts = []
    for key, members in groupby(enumerate(nodes), run_of):
        run = [name for _index, name in members]
        if len(run) > 3:
            start, stop = (name.removeprefix(str(key[0])).removesuffix(str(key[1])) for name in (run[0], run[-1]))
            run = [f"{key[0]}[{start}:{stop}]{key[1]}"]
        parts += run
    return ", ".join(parts)


def _groups(rows: Rows) -> list[tuple[list[str], Entry]]:
    """Nodes that differ only in the PIDs and the number of their jobs' processes are equal."""
    found = defaultdict(list)
    for node, row in rows.items():
        texts = tuple(re.sub(r" \(pid \d+\)| and \d+ more", "", text) for text in (row.reason, *row.details))
        found[row.state, row.next, texts].append(node)
    return [
        (nodes, Entry(state, texts[0], step, texts[1:]) if len(nodes) > 1 else rows[nodes[0]])
        for (state, step, texts), nodes in found.items()
    ]


def _versions(facts: Mapping[str, Any]) -> dict[str, str | None]:
    health, driver, release = (facts.get(key) or {} for key in ("health", "driver", "release"))
    others = [item for item in facts.get("containers", []) if item["release"] != release.get("release")]
    return {
        # rpm adds a build number that deb lacks.
        "driver": ".".join(map(str, numbers(driver.get("installed") or "")[:4])),
        "loaded module": driver.get("loaded") or health.get("driver_version"),
        "firmware": health.get("bios_version"),
        "RDMA ports": in_words(health["rdma"]) if "rdma" in health else None,
        "image": release.get("image"),
        "release": release.get("release"),
    } | {f"{key} of {item['name']}": item[key] for item in others for key in ("image", "release")}


def skew(rows: Rows) -> dict[str, dict[str, list[str]]]:
    """For each version on which the fleet disagrees, the nodes that have each value."""
    seen: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for node, row in rows.items():
        for name, value in _versions(row.facts).items():
            if value:
                seen[name][value].append(node)
    return {name: dict(values) for name, values in seen.items() if len(values) > 1}


def _package_lines(rows: Rows) -> list[str]:
    """How the images of those nodes differ that have listed their packages."""
    lists: dict[str, Any] = {node: row.facts["packages"] for node, row in rows.items() if "packages" in row.facts}
    lines = []
    for package in sorted(set().union(*lists.values())):
        versions = defaultdict(list)
        for node, packages in lists.items():
            versions[packages.get(package, "absent")].append(node)
        lines += [f"Package {package}: {_spread(versions)}"] * (len(versions) > 1)
    if len(lists) == 1:
        return [f"There is no second image to compare with that of {names(list(lists))}."]
    return lines or [f"The images of {names(list(lists))} have the same packages."] * bool(lists)


def _spread(values: Mapping[str, list[str]]) -> str:
    return "; ".join(f"{value} on {names(nodes)}" for value, nodes in values.items())


def _notes(rows: Rows) -> list[str]:
    noted = defaultdict(list)
    for node, row in rows.items():
        for note in row.notes:
            noted[note].append(node)
    lines = [f"Skew in {name}: {_spread(values)}" for name, values in skew(rows).items()] + _package_lines(rows)
    lines += [f"Note ({'all' if len(who) == len(rows) > 1 else names(who)}): {note}" for note, who in noted.items()]
    return [part for line in lines for part in _wrap(line, 120, "  ")]


def _inventories(rows: Rows) -> list[str]:
    texts = {node: str(row.facts["inventory"]) for node, row in rows.items() if "inventory" in row.facts}
    return [printable(line) for node in texts for line in ("", f"# host_vars/{node}.yml", *texts[node].splitlines())]


def _columns(lines: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]


def _job_lines(jobs: list[_jobs.Job] | None) -> list[str]:
    """A job that needs somebody has its reason and its next command under its row."""
    if not jobs:
        return [] if jobs is None else ["These nodes have no jobs.", ""]
    cells = [
        {"job": job["name"], "owner": job["owner"] or "-", "nodes": names(job["nodes"]), "state": job["state"]}
        | _jobs.figures(job)
        for job in jobs
    ]
    heading, *rows = _columns([list(map(str.upper, cells[0])), *(list(map(printable, row.values())) for row in cells)])
    lines = [heading]
    for job, row in zip(jobs, rows, strict=True):
        more = [*_wrap(job["reason"], 116), *[f"next: {printable(job['next'])}"] * bool(job["next"])]
        earlier = [part for line in _jobs.causes(job)[-MOST_CAUSES:] for part in _wrap(line, 116, "  ")]
        lines += [row, *(f"  {line}" for line in earlier + more * (job["state"] not in ("running", "succeeded")))]
    return [*lines, ""]


def render(rows: Rows, command: Command, grouped: bool = False) -> str:
    lines = [("NODE", "STATE", "REASON", "NEXT")]
    for nodes, row in _groups(rows) if grouped else [([node], row) for node, row in rows.items()]:
        reason = _wrap(row.reason, REASON_WIDTH) + [
            part for text in row.details for part in _wrap(text, REASON_WIDTH, "  ")
        ]
        next_step = printable(command.spell(row.next, row.state, nodes)) or "-"
        lines += zip_longest(_wrap(names(nodes), NODE_WIDTH), [row.state.value], reason, [next_step], fillvalue="")
    return "\n".join(_job_lines(_jobs.listed(rows, command)) + _columns(lines) + _notes(rows) + _inventories(rows))
