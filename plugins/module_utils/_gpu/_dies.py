"""Boards and their dies. A board has one PCI address, and each of its dies is one device to torch."""

from __future__ import annotations

import re
from typing import Mapping, Sequence

from ._gpu_checks import Gpu

# Its dies count even where mx-smi shows one row for the board. A C600-A has an address for each device.
TWO_DIES = re.compile(r"(?:MetaX )?(?:MX)?C588")
MOST_BOARDS = 8


def rows_by_board(gpus: Sequence[Gpu]) -> dict[str, list[Gpu]]:
    boards: dict[str, list[Gpu]] = {}
    for gpu in gpus:
        boards.setdefault(gpu["bus_id"], []).append(gpu)
    return boards


def of_boards(gpus: Sequence[Gpu]) -> dict[str, int]:
    """How many dies each board should have: what its model is known to have, or shows on any board of the node."""
    boards = rows_by_board(gpus)
    # That the dies share an address is only inferred. More addresses than a node has boards would disprove it.
    shared = len(boards) <= MOST_BOARDS
    models = {gpu["name"]: 2 if shared and TWO_DIES.fullmatch(gpu["name"] or "") else 1 for gpu in gpus}
    for gpu in gpus:
        models[gpu["name"]] = max(models[gpu["name"]], len({row["index"] for row in boards[gpu["bus_id"]]}))
    return {bus_id: max(models[row["name"]] for row in rows) for bus_id, rows in boards.items()}


def devices(boards: Sequence[str], dies: Mapping[str, int]) -> int:
    return sum(dies.get(bus_id, 1) for bus_id in boards)


def expected_boards(expected: int, dies: Mapping[str, int]) -> int:
    """Only a number too large for boards is read as dies, or a node that has lost half its boards would pass."""
    boards, rest = divmod(expected, min(dies.values(), default=1))
    return boards if expected > MOST_BOARDS and not rest and boards >= len(dies) else expected


def chosen(env: Mapping[str, str]) -> int | None:
    """How many devices an environment leaves visible, if it chooses some. It names dies, not boards."""
    names = env.get("CUDA_VISIBLE_DEVICES") or env.get("MACA_VISIBLE_DEVICES") or ""
    return len(names.replace(",", " ").split()) or None
