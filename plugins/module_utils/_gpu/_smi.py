"""One reading of the GPUs: the table, then every detail that this mx-smi offers, joined on the PCI address."""

from __future__ import annotations

import re
from typing import Any, Callable, Sequence

from .._base._process import Completed
from . import _dies
from ._findings import Finding, finding
from ._gpu_checks import Gpu
from ._smi_blocks import Blocks, parse_blocks, parse_list
from ._smi_queries import DETAIL_KEYS, DETAILS, LINK_KEYS, LINKS, Details, Query
from ._smi_runner import NoAnswer, Runner
from ._smi_table import has_banner, parse_table

ARGUMENTS = {"executable": {"type": "path"}, "timeout": {"type": "float", "default": 30}}
NO_DEVICES = "No available devices were discovered"
NOT_OFFERED = re.compile(r"PARSE ERROR|not\s*support|unsupported", re.IGNORECASE)
READINGS = ("temperature_c", "power_w", "power_cap_w", "memory_used_mib", "memory_total_mib", "uuid")
Ask = Callable[..., Completed]


class Reading:
    def __init__(self) -> None:
        self.facts: dict[str, Any] = {**parse_table("")[0], "other_gpus": None}
        # Whether the list of GPUs is mx-smi's whole answer.
        self.answered = False
        self.problems: list[Finding] = []

    def not_understood(self, command: str, line: str, bus_id: str | None = None) -> None:
        message = f"the output of {command} is not understood: {line[:200] or '(no output)'}"
        self.problems.append(finding("smi_not_understood", message, bus_id))


def _first_line(done: Completed) -> str:
    lines = [line for line in done.output.splitlines() if line.strip()]
    return next((line for line in lines if not re.match(r"mx-smi\s+version", line)), "".join(lines[:1])).strip()


def _read_table(ask: Ask, reading: Reading) -> None:
    done = ask()
    # The exit code is no evidence: real hosts print a whole table and exit 4.
    facts, strange = parse_table(done.stdout if has_banner(done.stdout) else "")
    if facts["attached"] is None and NO_DEVICES in done.output:
        facts["attached"] = 0
    if facts["attached"] is None:
        reading.not_understood("mx-smi", _first_line(done))
        return
    reading.facts.update(facts, gpus=[{**gpu, **dict.fromkeys(DETAIL_KEYS)} for gpu in facts["gpus"]])
    reading.answered = True
    for row in strange:
        reading.not_understood("mx-smi", row)


def _read_list(ask: Ask, reading: Reading) -> None:
    done = ask("-L")
    listed, strange = parse_list(done.output)
    if not listed and (NOT_OFFERED.search(done.output) or NO_DEVICES in done.output):
        return
    if strange or not listed:
        reading.not_understood("mx-smi -L", "".join(strange[:1]))
    for gpu in reading.facts["gpus"] if listed else []:
        entry = listed.get(gpu["bus_id"])
        if entry is None:
            reading.not_understood("mx-smi -L", "this GPU is not in it", gpu["bus_id"])
            continue
        gpu.update(uuid=entry["uuid"], unavailable_reason=entry["unavailable_reason"])
        if gpu["state"] in (None, "Available"):
            gpu["state"] = entry["state"]
    shown = _dies.rows_by_board(reading.facts["gpus"])
    reading.facts["other_gpus"] = [{"bus_id": bus_id, **listed[bus_id]} for bus_id in listed if bus_id not in shown]


def _merge(gpu: Gpu, facts: dict[str, Any]) -> None:
    links = {link["port"]: link for link in gpu["links"] or []}
    for port, values in facts.get("links", {}).items():
        links.setdefault(port, {"port": port, **dict.fromkeys(LINK_KEYS)}).update(values)
    gpu.update(facts, links=[links[port] for port in sorted(links)] or None)


def _answers(query: Query, blocks: Blocks, bus_id: str, reading: Reading) -> list[Details | None]:
    """One for each die that the blocks have. What is not understood is reported here, and adds no facts."""
    answers: list[Details | None] = []
    for sections in blocks.gpus.get(bus_id, []):
        try:
            answers.append(query.read(sections))
        except ValueError as error:
            reading.not_understood(f"mx-smi {query}", str(error), bus_id)
            answers.append({})
    return answers


def _add_die(rows: list[Gpu], reading: Reading) -> None:
    """For a die that has details but no row in the table. The table's readings stay with the board's first row."""
    gpus, last = reading.facts["gpus"], rows[-1]
    rows.append({**last, **dict.fromkeys(READINGS), "links": [dict(link) for link in last["links"] or []] or None})
    gpus.insert(next(at for at, gpu in enumerate(gpus) if gpu is last) + 1, rows[-1])


def _take(query: Query, blocks: Blocks, reading: Reading) -> list[Gpu]:
    """Merge the query's answers into the GPUs. Returns the GPUs about which it says nothing, or perhaps not all."""
    boards, dies = _dies.rows_by_board(reading.facts["gpus"]), _dies.of_boards(reading.facts["gpus"])
    answers = {bus_id: _answers(query, blocks, bus_id, reading) for bus_id in boards}
    given = {bus_id: [facts for facts in answers[bus_id] if facts is not None] for bus_id in boards}
    # Where no board has two answers, an answer is about all the dies of its board.
    whole_boards = all(len(found) <= 1 for found in given.values())
    silent = []
    for bus_id, rows in boards.items():
        own = given[bus_id] * len(rows) if whole_boards else answers[bus_id]
        while any(facts is not None for facts in own[len(rows) :]):
            _add_die(rows, reading)
        # One die's answer does not excuse the error, or the unread lines, of another.
        doubted = dies[bus_id] > 1 and (blocks.strange or bus_id in dict(blocks.errors))
        for gpu, facts in zip(rows, own + [None] * len(rows)):
            _merge(gpu, facts or {})
            if facts is None or doubted:
                silent.append(gpu)
    return silent


def _explain_silence(query: Query, done: Completed, silent: list[Gpu], reading: Reading) -> None:
    blocks = parse_blocks(f"{done.stdout}\n{done.stderr}")
    everywhere = len(silent) == len(reading.facts["gpus"])
    # A card without MetaXLink has nothing to put under its heading.
    bare = {bus_id for bus_id, dies in blocks.gpus.items() if not any(dies)}
    empty = all(gpu["bus_id"] in bare for gpu in silent) and not blocks.errors and not blocks.strange
    if everywhere and (NOT_OFFERED.search(done.output) or (query.subcommand and done.ok and empty)):
        return
    for bus_id, line in blocks.errors:
        reading.problems.append(finding("smi_query_failed", f"mx-smi {query} failed: {line[:200]}", bus_id))
    if not blocks.errors:
        lacking = f"nothing on {', '.join(gpu['bus_id'] for gpu in silent)}" if blocks.gpus else _first_line(done)
        reading.not_understood(f"mx-smi {query}", "".join(blocks.strange[:1]) or lacking)


def _read_group(ask: Ask, queries: Sequence[Query], reading: Reading) -> None:
    """All in one call; what that leaves open is asked alone, so one rejected flag costs only its own readings."""
    together = parse_blocks(ask(*queries[0].subcommand, *(query.flag for query in queries)).stdout)
    for query in queries:
        if not _take(query, together, reading):
            continue
        done = ask(*query.subcommand, query.flag)
        silent = _take(query, parse_blocks(done.stdout), reading)
        if silent and query.essential:
            _explain_silence(query, done, silent, reading)


def collect(ask: Ask, details: bool = True) -> Reading:
    reading = Reading()
    try:
        _read_table(ask, reading)
        if details and reading.answered:
            _read_list(ask, reading)
        for queries in (DETAILS, LINKS) if details and reading.facts["gpus"] else ():
            _read_group(ask, queries, reading)
    except NoAnswer as error:
        reading.problems.append(finding(error.code, str(error)))
    for rows in _dies.rows_by_board(reading.facts["gpus"]).values():
        for number, gpu in enumerate(rows if len(rows) > 1 else []):
            gpu["die"] = number
    reading.problems = list({(item["bus_id"], item["message"]): item for item in reading.problems}.values())
    return reading


def read(executable: str | None, timeout: float, details: bool = True, deadline: float | None = None) -> Reading:
    with Runner(executable, timeout, deadline) as ask:
        return collect(ask, details)
