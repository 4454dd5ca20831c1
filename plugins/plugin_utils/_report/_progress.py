"""Decides what is worth a line while a playbook runs: slow work, changes and failures."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from ...module_utils._base._values import printable
from ._table import names

SLOW_SECONDS, FIRST_PAUSE, LONGEST_PAUSE = 5, 30, 1800
EVIDENCE_LINES = 20
CHANGED, FAILED, WORKING = "changed", "failed", "working"


class Table:
    """The callback sets this before Ansible forks, so that the action leaves the printing to it."""

    comes_last = False


@dataclass
class Progress:
    """Of one task at a time, since the playbooks keep their nodes in step. Times are seconds into the run."""

    task: str = ""
    began: float = 0
    # Such a task acts on other nodes than those that it runs for.
    is_delegated: bool = False
    working: set[str] = field(default_factory=set)
    # The nodes of each result that is yet to be told, by its kind and the first line of its message.
    results: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))
    evidence: dict[str, list[str]] = field(default_factory=dict)
    # For each slow task, when it may be mentioned again and the pause that led there. Some are repeated for days.
    pauses: dict[str, tuple[float, float]] = field(default_factory=dict)

    def begin(self, task: str, now: float, is_delegated: bool = False) -> None:
        self.task, self.began, self.is_delegated, self.working = task, now, is_delegated, set()

    def end(self, node: str, kind: str = "", message: str = "") -> None:
        self.working.discard(node)
        first, *more = [line.rstrip() for line in message.splitlines() if line.strip()] or [""]
        if kind:
            self.results[kind, first].append(node)
        if more and not self.evidence:
            self.evidence[first] = more[-EVIDENCE_LINES:]

    def _line(self, now: float, kind: str, nodes: list[str], message: str = "") -> tuple[str, str]:
        clock = f"{now // 3600:.0f}:{now // 60 % 60:02.0f}:{now % 60 // 1:02.0f}"
        where = "" if self.is_delegated and kind != FAILED else f" on {names(sorted(nodes))}"
        return kind, printable(f"{clock} {self.task}: {kind}{where}{': ' * bool(message)}{message}")

    def finished(self, now: float) -> list[tuple[str, str]]:
        """The results since the last call, each line with its kind. Only the first failure shows its evidence."""
        lines = []
        for (kind, message), nodes in self.results.items():
            lines.append(self._line(now, kind, nodes, message))
            lines += [(kind, f"    {printable(line)}") for line in self.evidence.pop(message, [])]
        self.results.clear()
        return lines

    def meanwhile(self, now: float) -> list[tuple[str, str]]:
        """What to say while the task goes on. A slow one is mentioned ever more rarely."""
        due, pause = self.pauses.get(self.task, (0, FIRST_PAUSE / 2))
        if not self.working or now < max(due, self.began + SLOW_SECONDS):
            return []
        pause = min(2 * pause, LONGEST_PAUSE)
        self.pauses[self.task] = now + pause, pause
        return [*self.finished(now), self._line(now, WORKING, list(self.working))]
