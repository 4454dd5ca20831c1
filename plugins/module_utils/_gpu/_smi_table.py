"""Parses mx-smi's default table. Cells are matched to the table's own headings, whatever their order."""

from __future__ import annotations

import re
from typing import Any

BUS_ID = r"[0-9a-fA-F]{4,8}:[0-9a-fA-F]{2}:[0-9a-fA-F]{2}\.[0-7]"
_NUMBER = r"-?\d{1,12}(?:\.\d{1,6})?"
_ABSENT = r"N/?A"
# Lower-case heading: the text that may stand under it.
_COLUMNS = {
    "board": r"\d{1,6}",
    "gpu": r"(?P<index>\d{1,6})",
    "name": r"(?P<name>\S.*?)",
    "bus-id": rf"(?P<bus_id>{BUS_ID})",
    "gpu-util": rf"(?:(?P<utilization_pct>{_NUMBER}) ?%|{_ABSENT})",
    "temp": rf"(?:(?P<temperature_c>{_NUMBER}) ?°?C|{_ABSENT})",
    "power": rf"(?:(?P<power_w>{_NUMBER}) ?W|{_ABSENT})(?: ?/ ?(?:(?P<power_cap_w>{_NUMBER}) ?W|{_ABSENT}))?",
    "memory-usage": rf"(?:(?P<memory_used_mib>{_NUMBER}) ?/ ?(?P<memory_total_mib>{_NUMBER}) ?MiB|{_ABSENT})",
    "gpu-state": r"(?P<state>\S.*?)",
}
_COLUMNS["pwr:usage/cap"] = _COLUMNS["power"]
_TEXT_KEYS = ("name", "bus_id", "state")
GPU_KEYS = (
    *("index", "name", "bus_id", "temperature_c", "power_w", "power_cap_w"),
    *("utilization_pct", "memory_used_mib", "memory_total_mib", "state"),
)
_VERSIONS = {
    "driver_version": r"Kernel Mode Driver Version",
    "maca_version": r"(?:MACA|HPCC) Version",
    "bios_version": r"BIOS Version",
}
_BANNER = re.compile(r"=+ (?:MetaX|Mars) System Management Interface Log =+")
_RULE = re.compile(r"[+|][-=+]+[+|]")
_PROCESS = re.compile(r"\|\s*(\d{1,6})(?:[^\d\s]\S*)?\s+(\d{1,12})\s+(.*?)\s+(\d{1,12}|N/?A)\s*\|")


def number(text: str | None) -> int | float | None:
    if text is None or not re.fullmatch(_NUMBER, text):
        return None
    return float(text) if "." in text else int(text)


def _cells(line: str) -> list[str]:
    return [" ".join(cell.split()) for cell in line.strip("|").split("|")]


def _read_gpu(heading: list[str], lines: list[str], strange: list[str]) -> dict[str, Any] | None:
    found: dict[str, str] = {}
    understood = len(lines) == len(heading)
    for titles, line in zip(heading, lines):
        understood &= len(_cells(titles)) == len(_cells(line))
        for title, cell in zip(_cells(titles), _cells(line)):
            words = list(dict.fromkeys(title.lower().split()))
            if any(word in _COLUMNS for word in words):
                try:
                    match = re.fullmatch(" ".join(_COLUMNS.get(word, r"\S+") for word in words), cell)
                except re.error:
                    match = None
                found.update(match.groupdict() if match else {})
                understood &= bool(match)
    if not understood or "bus_id" not in found or "index" not in found:
        strange.append(" ".join(" ".join(lines).split()))
    if "bus_id" not in found or "index" not in found:
        return None
    gpu = {key: found.get(key) if key in _TEXT_KEYS else number(found.get(key)) for key in GPU_KEYS}
    return {**gpu, "bus_id": found["bus_id"].lower()}


def _groups(lines: list[str]) -> list[list[str]]:
    """The runs of rows between the rules of the boxes."""
    groups: list[list[str]] = [[]]
    for line in lines:
        if line.startswith("|") and not _RULE.fullmatch(line):
            groups[-1].append(line)
        elif groups[-1]:
            groups.append([])
    return [group for group in groups if group]


def _first(pattern: str, text: str) -> str | None:
    match = re.search(pattern, text, re.MULTILINE)
    return match.group(1) if match else None


def has_banner(text: str) -> bool:
    """Another vendor ships a program called mx-smi too."""
    return bool(_BANNER.search(text))


def parse_table(text: str) -> tuple[dict[str, Any], list[str]]:
    """The facts, and the rows that were not understood."""
    lines = [line.strip() for line in text.splitlines()]
    strange: list[str] = []
    # The dies of a board share its address, so no row stands for another.
    gpus: list[dict[str, Any]] = []
    processes: list[dict[str, Any]] | None = None
    box, heading, header = "", [""], ""
    for group in _groups(lines):
        if box == "processes" and processes is not None:
            for match in filter(None, map(_PROCESS.fullmatch, group)):
                gpu_index, pid, name, memory = match.groups()
                processes.append({"gpu": int(gpu_index), "pid": int(pid), "name": name, "memory_mib": number(memory)})
        elif re.match(r"\|\s*Process(es)?:", group[0]):
            box, processes = "processes", []
        elif "Sliced GPU" in group[0]:
            box = "slices"
        elif "bus-id" in "".join(group).lower():
            box, heading = "gpus", group
        elif box == "gpus":
            for start in range(0, len(group), len(heading)):
                gpu = _read_gpu(heading, group[start : start + len(heading)], strange)
                if gpu:
                    gpus.append(gpu)
        elif not box:
            header += "\n".join(group)
    facts = {
        "smi_version": _first(r"^\w+-smi\s+version:\s*(\S+)", text) or _first(r"\w+-SMI\s+(\d[\w.-]*)", header),
        **{key: _first(rf"{title}:\s*(\d[\w.-]*)", header) for key, title in _VERSIONS.items()},
        "attached": number(_first(r"^Attached GPUs\s*:\s*(\d+)", text)),
        "gpus": sorted(gpus, key=lambda gpu: gpu["index"]),
        "processes": processes,
    }
    return facts, strange
