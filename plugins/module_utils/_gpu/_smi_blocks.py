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
    # By bus id. A block, title or key that comes again is another die's, and goes into a further entry.
    gpus: dict[str, list[Sections]]
    # The bus id of the GPU that a query failed on, and the line that says so.
    errors: list[tuple[str | None, str]]
    strange: list[str]


def _place(dies: list[Sections], first: int, title: str, key: str | None = None) -> int:
    """The first die from `first` on that lacks the section, or that key of it. The section is made there."""
    at = first
    while at < len(dies) and title in dies[at] and (key is None or key in dies[at][title]):
        at += 1
    if at == len(dies):
        dies.append({})
    dies[at].setdefault(title, {})
    return at


def parse_blocks(text: str) -> Blocks:
    result = Blocks({}, [], [])
    bus_id, title, title_depth, block_die, title_die = None, "", 0, 0, 0
    for raw in text.expandtabs(4).splitlines():
        line, depth = raw.strip(), len(raw) - len(raw.lstrip())
        header = _HEADER.fullmatch(line)
        if not line or (not depth and _FRAME.match(line)):
            continue
        if not depth and header and not header.group(4):
            bus_id, title = header.group(3).lower(), ""
            result.gpus.setdefault(bus_id, []).append({})
            block_die = title_die = len(result.gpus[bus_id]) - 1
        elif not depth and line.startswith("GPU#") and re.search(r"error|fail|support", line, re.IGNORECASE):
            result.errors.append((bus_id, line))
        elif not depth or bus_id is None:
            # What follows must not be taken for the last GPU's.
            bus_id = None
            result.strange.append(line)
        elif ":" not in line and (not title or depth <= title_depth):
            title, title_depth = " ".join(line.lower().split()), depth
            title_die = _place(result.gpus[bus_id], block_die, title)
        elif ":" in line:
            name, _separator, value = line.partition(":")
            dies, key = result.gpus[bus_id], " ".join(name.lower().split())
            dies[_place(dies, title_die, title, key)][title][key] = value.strip()
    return result


def parse_list(text: str) -> tuple[dict[str, dict[str, object]], list[str]]:
    """Each GPU by bus id, and the lines that were not understood."""
    gpus: dict[str, dict[str, object]] = {}
    strange = []
    for line in map(str.strip, text.splitlines()):
        header = _HEADER.fullmatch(line)
        state = _STATE.fullmatch(header.group(4) or "") if header else None
        if header and state:
            # Of two lines for one board, the sick die's counts.
            if state.group(1) == "Available" and header.group(3).lower() in gpus:
                continue
            gpus[header.group(3).lower()] = {
                "index": int(header.group(1)),
                "model": header.group(2),
                **dict(zip(("state", "uuid", "unavailable_reason"), state.groups())),
            }
        elif line and not line.startswith("SGPU#") and not _FRAME.match(line):
            strange.append(line)
    return gpus, strange
