"""Which revision of the recipes a host gets where the inventory names none: the one that it or its fleet has."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from .._core._answers import Revisions
from .._core._ledger import Board
from ._revisions import FIRST, NEWEST

SEEN = "revisions"
# What is on the board for a host that gave no answer.
SILENT = Revisions(runs={}, holds=[], silent=True)


def of_node(seen: Revisions | None, container: str) -> int | None:
    runs = seen["runs"] if seen else {}
    return runs.get(container) or min(runs.values(), default=None)


def of_fleet(seen: Iterable[Revisions]) -> int:
    """The oldest counts, since a trial on one node does not move a fleet."""
    seen = list(seen)
    running = [number for node in seen for number in node["runs"].values()]
    return min(running or [number for node in seen for number in node["holds"]] or [NEWEST])


@dataclass(frozen=True)
class Fleet:
    """What the play has learnt of its hosts, also of those that --limit leaves out."""

    board: Board
    # Called only for a host that cannot decide by itself, which keeps a converged fleet from reading it for each host.
    hosts: Callable[[], Sequence[str]]

    def record(self, host: str, seen: Revisions) -> None:
        self.board.pin(host, SEEN, seen)

    def _seen(self) -> dict[str, Revisions | None]:
        return {host: self.board.look(host, SEEN) for host in self.hosts()}

    def revision(self, host: str, container: str) -> int:
        """Before the host has answered, this is a guess."""
        own = self.board.look(host, SEEN)
        return of_node(own, container) or of_fleet(filter(None, self._seen().values())) if own else NEWEST

    def revisions(self) -> dict[str, int]:
        """That of each container that exists, as HOST/NAME, and that of a new one under its host."""
        seen = self._seen()
        usual = of_fleet(filter(None, seen.values()))
        own = {f"{host}/{name}": node["runs"][name] for host, node in seen.items() if node for name in node["runs"]}
        return {host: of_node(seen[host], "") or usual for host in seen} | own

    def open_questions(self) -> tuple[list[str], list[str]]:
        """The hosts whose answer could change the fleet's revision: those yet to be asked, and those that gave none."""
        seen = self._seen()
        if any(FIRST in node["runs"].values() for node in seen.values() if node):
            return [], []
        return [host for host in seen if not seen[host]], [host for host in seen if seen[host] == SILENT]
