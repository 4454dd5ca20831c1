"""Parses `mx-smi -L` and the indented blocks that the --show-* options and `mxlk` print."""

from __future__ import annotations

import re
from typing import Dict, NamedTuple

from ._smi_table import BUS_ID

# Lower-case section title: its keys and values. A title on a line of its own, such as `available`, has none.
Sections = Dict[str, Dict[str, str]]
_HEADER = re.compile(rf"GPU#(\d{{1,6}})\s+(\S.*?)\s+({BUS_ID})(?:\s+(.*))?")
_FRAME = re.compile(r"\w+-smi\s+version:|=+ .* =+$|Timestamp\s*:|Attached GPUs\s*:|End of Log$|Board#\d+\b")
_STATE = re.compile(r"(Available|Not Available)\s*(?:\(UUID: ([^)]*)\)|\((.*)\))?")


class Blocks(NamedTuple):
    gpus: dict[str, Sections]
    # The bus id of the GPU that a query failed on, and the line that says so.
    errors: list[tuple[str | None, str]]
    strange: list[str]


def parse_blocks(text: str) -> Blocks:
    result = Blocks({}, [], [])
    bus_id, section, section_depth = None, None, 0
    for raw in text.expandtabs(4).splitlines():
        line, depth = raw.strip(), len(raw) - len(raw.lstrip())
        header = _HEADER.fullmatch(line)
        if not line or (not depth and _FRAME.match(line)):
            continue
        if not depth and header and not header.group(4):
            bus_id, section = header.group(3).lower(), None
            result.gpus.setdefault(bus_id, {})
        elif not depth and line.startswith("GPU#") and re.search(r"error|fail|support", line, re.IGNORECASE):
            result.errors.append((bus_id, line))
        elif not depth or bus_id is None:
            # What follows must not be taken for the last GPU's.
            bus_id = None
            result.strange.append(line)
        elif ":" not in line and (section is None or depth <= section_depth):
            section, section_depth = result.gpus[bus_id].setdefault(" ".join(line.lower().split()), {}), depth
        elif ":" in line:
            key, _separator, value = line.partition(":")
            target = result.gpus[bus_id].setdefault("", {}) if section is None else section
            target.setdefault(" ".join(key.lower().split()), value.strip())
    return result


def parse_list(text: str) -> tuple[dict[str, dict[str, object]], list[str]]:
    """Each GPU by bus id, and the lines that were not understood."""
    gpus: dict[str, dict[str, object]] = {}
    strange = []
    for line in map(str.strip, text.splitlines()):
        header = _HEADER.fullmatch(line)
        state = _STATE.fullmatch(header.group(4) or "") if header else None
        if header and state:
            gpus[header.group(3).lower()] = {
                "index": int(header.group(1)),
                "model": header.group(2),
                **dict(zip(("state", "uuid", "unavailable_reason"), state.groups())),
            }
        elif line and not line.startswith("SGPU#") and not _FRAME.match(line):
            strange.append(line)
    return gpus, strange
