"""The final table as data, from which each report file is made."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from .._core._outcome import Entry
from ._command import Command
from ._jobs import Job, listed
from ._table import Rows, skew


@dataclass(frozen=True)
class Document:
    time: int
    # Each row with its facts. `health` is None where the run tried to read it and could not.
    nodes: list[dict[str, Any]]
    skew: dict[str, dict[str, list[str]]]
    # All hosts, also those that the run left out.
    inventory: Collection[str]
    # None where the run did not look for them.
    jobs: list[Job] | None


def plain_row(node: str, row: Entry, command: Command) -> dict[str, object]:
    shown = {"node": node, "state": row.state.value, "reason": row.reason}
    return {**shown, "next": command.spell(row.next, row.state, [node]), "notes": row.notes, "details": row.details}


def document(rows: Rows, command: Command, now: float, inventory: Collection[str]) -> Document:
    nodes = [{**plain_row(node, row, command), **row.facts} for node, row in rows.items()]
    return Document(int(now), nodes, skew(rows), inventory, listed(rows, command))
