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

    def revisions(self, container: str) -> dict[str, int]:
        seen = self._seen()
        usual = of_fleet(filter(None, seen.values()))
        return {host: of_node(seen[host], container) or usual for host in seen}

    def _is_settled(self) -> bool:
        return any(FIRST in node["runs"].values() for node in self._seen().values() if node)

    def unasked(self) -> list[str]:
        """Those whose answer could still change the fleet's revision."""
        return [] if self._is_settled() else [host for host, node in self._seen().items() if not node]

    def silent(self) -> list[str]:
        """Those whose answer might have changed it."""
        return [] if self._is_settled() else [host for host, node in self._seen().items() if node == SILENT]
