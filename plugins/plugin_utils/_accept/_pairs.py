"""The network, in rounds of pairs. A good test clears both its nodes, and only cleared partners can convict one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import median, median_high
from typing import NamedTuple

from ...module_utils._gpu._findings import Finding, finding
from .._report._table import names
from . import _symptoms
from ._dossier import Run
from ._kinds import BASELINE, FEWEST_NODES, FLEET, MEASUREMENTS, Group, Reference, shortfall, slowness

ROUNDS, WITNESSES = 4, 2
NETWORK = "network"


class Meeting(NamedTuple):
    """A pair's test, as one of its nodes has seen it."""

    partner: str
    own: Run
    theirs: Run

    @property
    def figure(self) -> float:
        """0 where it has failed."""
        if any(run["trouble"] or run["wrong"] for run in (self.own, self.theirs)):
            return 0
        return min(run["figures"][NETWORK][0] for run in (self.own, self.theirs))


class Fabric(Group):
    """Nodes that could run a job together."""

    ALIKE_IN = ("image",)

    @cached_property
    def meetings(self) -> dict[str, list[Meeting]]:
        """A test for which one side has no result, since it was busy or lost, says nothing of the other."""
        runs = {(host, run["round"]): run for host in self.dossiers for run in self.dossiers[host].get("pairs", [])}
        found: dict[str, list[Meeting]] = {host: [] for host in self.dossiers}
        for (host, number), run in runs.items():
            if theirs := runs.get((run["partner"], number)):
                found[host].append(Meeting(run["partner"], run, theirs))
        return found

    @cached_property
    def _best(self) -> dict[str, float]:
        return {host: max((item.figure for item in own), default=0) for host, own in self.meetings.items()}

    @cached_property
    def _high(self) -> float | None:
        """Without the slowest pair, which is much of a small fleet. To err upwards costs only a repeat."""
        figures = sorted(filter(None, self._best.values()))
        return median_high(figures[2:]) if len(figures) >= FEWEST_NODES else None

    @cached_property
    def median(self) -> float | None:
        """Of the tests that no slow node has dragged down."""
        if not self._high:
            return None
        least = self.terms.warning[NETWORK] * median_high(filter(None, self._best.values()))
        return median(item.figure for own in self.meetings.values() for item in own if item.figure >= least)

    @cached_property
    def reference(self) -> Reference | None:
        if NETWORK in self.saved:
            return Reference(self.saved[NETWORK], BASELINE)
        return Reference(self.median, FLEET) if self.median else None

    @cached_property
    def cleared(self) -> set[str]:
        """One good test does not outweigh worse ones with partners that have had a good one too."""
        least = self.terms.warning[NETWORK] * self.saved.get(NETWORK, self._high or 0)
        good = {host for host, figure in self._best.items() if figure and figure >= least}
        usual = {host: median(item.figure for item in self.meetings[host] if item.partner in good) for host in good}
        return {host for host, figure in usual.items() if figure and figure >= least}

    def witnessed(self, host: str) -> list[Meeting]:
        return [item for item in self.meetings[host] if item.partner in self.cleared]

    def figure(self, host: str) -> float:
        """What the node itself is good for, whoever its partners were."""
        witnessed = [] if host in self.cleared else self.witnessed(host)
        return median_high(item.figure for item in witnessed) if witnessed else self._best[host]

    def _is_settled(self, host: str) -> bool:
        figures = [item.figure for item in self.witnessed(host)]
        return host in self.cleared or figures.count(0) >= WITNESSES or len(figures) >= MEASUREMENTS

    def next_pairs(self, able: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Neighbours first, and then the nearest node that is cleared, since a longer path may be slower.

        While none is cleared the fault may be the rack's, so then a node from far away is tried.
        """
        places = {host: place for place, host in enumerate(able)}
        waiting = [host for host in able if not self._is_settled(host)]
        waiting.sort(key=lambda host: len(self.meetings[host]))
        free = [host for host in able if host in self.cleared]
        while waiting:
            host = waiting.pop(0)
            met = Counter(item.partner for item in self.meetings[host])
            half = len(waiting) // 2 if met else 0
            nearest = sorted(free, key=lambda other: abs(places[other] - places[host]))
            pool, choices = (free, nearest) if free else (waiting, waiting[half:] + waiting[:half])
            strangers = (other for other in choices if other not in met)
            partner = next(strangers, None) or next((other for other in choices if met[other] < WITNESSES), None)
            if partner:
                pool.remove(partner)
                yield host, partner

    @cached_property
    def _usual(self) -> dict[str, object]:
        return _symptoms.usual_link(dossier["link"] for dossier in self.dossiers.values())

    def _fault(self, host: str) -> Finding | None:
        is_certain = len(self.witnessed(host)) >= WITNESSES
        meetings = self.witnessed(host) if is_certain else self.meetings[host]
        figures, worst = [item.figure for item in meetings], min(reversed(meetings), key=lambda item: item.figure)
        links = self.dossiers[host]["link"], self.dossiers[worst.partner]["link"]
        code: str | None = None
        if not median_high(figures):
            code, said = "accept_network_failed", _symptoms.of_failure(worst.own, worst.theirs, *links)
        elif self.reference:
            code = slowness(self.terms, NETWORK, figures, self.reference.value)
            said = shortfall(NETWORK, median_high(figures), self.reference)
        if not code or (code == "accept_below_peers" and not is_certain):
            return None
        partners = names(list(dict.fromkeys(item.partner for item in meetings)))
        doubt = "" if is_certain else "; no sound partner could tell whose fault that is"
        message = f"with {partners}: {said}{_symptoms.hints(*links, self._usual)}{doubt}"
        return finding(code if is_certain else "accept_network_unresolved", message) | {"figure": NETWORK}

    def findings(self, host: str) -> Iterator[Finding]:
        link = self.dossiers[host]["link"]
        if not link["address"]:
            if len(self.dossiers) > 1:
                yield finding("accept_network_failed", f"{link['interface']} is the wrong interface: it has no address")
            return
        if self.meetings[host] and host not in self.cleared and (fault := self._fault(host)):
            yield fault
            return
        if odd := _symptoms.odd_mtu(link, self._usual["mtu"]):
            yield finding("accept_mtu_differs", odd)
        if failed := [item.partner for item in self.witnessed(host) if not item.figure]:
            yield finding("accept_network_unsteady", f"its test with {names(failed)} failed, though both passed others")
