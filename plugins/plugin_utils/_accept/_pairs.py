"""The network, in rounds of pairs. A good test clears both its nodes, and only cleared partners can convict one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median, median_high
from typing import NamedTuple

from ...module_utils._gpu._findings import Finding, finding
from .._report._table import names
from . import _peers
from ._dossier import Dossiers, Link, Run
from ._peers import FEWEST_NODES, MEASUREMENTS, Reference
from ._terms import Terms

ROUNDS, WITNESSES = 4, 2
NETWORK = "network"
# What a node's call to its partner came to, as the partner's fault and as the node's own.
CALLS = {
    "refused": ("its port {port} is closed", "its calls to port {other} are refused"),
    "dropped": ("traffic to its port {port} is dropped", "its calls to port {other} are dropped"),
    "unreachable": ("there is no route to its address {address}", "it has no route to the others"),
    "stalled": ("small packets pass, but large ones do not, as with an MTU that differs",) * 2,
}


class Meeting(NamedTuple):
    """A pair's test, as one of its nodes has seen it."""

    partner: str
    own: Run
    theirs: Run

    @property
    def figure(self) -> float:
        """0 where it has failed."""
        sides = (self.own, self.theirs)
        return (
            0
            if any(run["trouble"] or run["wrong"] for run in sides)
            else min(run["figures"][NETWORK][0] for run in sides)
        )


def _symptom(meeting: Meeting, link: Link, other: Link) -> str:
    own, theirs = meeting.own["trouble"], meeting.theirs["trouble"]
    if own and own["kind"] == "taken":
        return f"its port {link['port']} is taken"
    for side, trouble in enumerate((theirs, own)):
        if trouble and trouble["kind"] in CALLS:
            return CALLS[trouble["kind"]][side].format(**link, other=other["port"])
    if meeting.own["wrong"] or meeting.theirs["wrong"]:
        return "the all-reduce gave a wrong sum"
    troubles = [trouble for trouble in (own, theirs) if trouble]
    said = next((trouble["said"][:300] for trouble in troubles if trouble["said"]), "")
    if all(trouble["kind"] != "hang" for trouble in troubles):
        return f"the all-reduce failed: {said}"
    hint = "a firewall may drop other ports, or RDMA may fail"
    return f"port {link['port']} answers, but the all-reduce hung; {hint}" + f" ({said})" * bool(said)


@dataclass(frozen=True)
class Fabric:
    """Nodes that could run a job together."""

    terms: Terms
    kind: str
    dossiers: Dossiers
    saved: Mapping[str, float]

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
        """Half of four nodes are slow with one of them, so this errs upwards. That costs only a repeat."""
        figures = list(filter(None, self._best.values()))
        return median_high(figures) if len(figures) >= FEWEST_NODES else None

    @cached_property
    def median(self) -> float | None:
        """Of the tests that no slow node has dragged down."""
        figures = [item.figure for host in self.cleared for item in self.witnessed(host) if item.figure]
        return median(figures) if figures and self._high else self._high

    @cached_property
    def reference(self) -> Reference | None:
        if NETWORK in self.saved:
            return Reference(self.saved[NETWORK], _peers.BASELINE)
        return Reference(self.median, _peers.FLEET) if self.median else None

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
        """Neighbours first. Then each node that is not cleared gets one that is, or else one from far away."""
        waiting = sorted(
            (host for host in able if not self._is_settled(host)), key=lambda host: len(self.meetings[host])
        )
        free = [host for host in able if host in self.cleared]
        while waiting:
            host = waiting.pop(0)
            met = Counter(item.partner for item in self.meetings[host])
            half = len(waiting) // 2 if met else 0
            pool, choices = (free, free) if free else (waiting, waiting[half:] + waiting[:half])
            strangers = (other for other in choices if other not in met)
            partner = next(strangers, None) or next((other for other in choices if met[other] < WITNESSES), None)
            if partner:
                pool.remove(partner)
                yield host, partner

    @cached_property
    def _usual(self) -> dict[str, object]:
        links = [dossier["link"] for dossier in self.dossiers.values() if dossier["link"]["address"]]
        return {key: _peers.usual(link.get(key) for link in links) for key in ("interface", "subnet", "mtu")}

    def _odd_mtu(self, host: str) -> str | None:
        link, mtu = self.dossiers[host]["link"], self._usual["mtu"]
        if not mtu and self.meetings[host] and host not in self.cleared:
            mtu = self.dossiers[self.meetings[host][0].partner]["link"]["mtu"]
        is_odd = mtu and link["mtu"] and mtu != link["mtu"]
        return f"{link['interface']} has the MTU {link['mtu']}, and its peers {mtu}" if is_odd else None

    def _hints(self, host: str) -> str:
        link, like = self.dossiers[host]["link"], self._usual
        is_odd = any(like[key] not in (None, link.get(key)) for key in ("interface", "subnet"))
        theirs = " in ".join(str(like[key]) for key in ("interface", "subnet") if like[key])
        interface = f"{link['interface']} in {link['subnet']} may be the wrong interface, since its peers use {theirs}"
        return "".join(f"; {hint}" for hint in (is_odd and interface, self._odd_mtu(host)) if hint)

    def _fault(self, host: str) -> Finding | None:
        witnessed, link = self.witnessed(host), self.dossiers[host]["link"]
        is_certain = len(witnessed) >= WITNESSES
        meetings = witnessed if is_certain else self.meetings[host]
        figures, partners = (
            [item.figure for item in meetings],
            names(list(dict.fromkeys(item.partner for item in meetings))),
        )
        if median_high(figures) and self.reference:
            code = _peers.slowness(self.terms, NETWORK, figures, self.reference.value)
            said = _peers.shortfall(NETWORK, median_high(figures), self.reference)
        elif median_high(figures):
            return None
        else:
            failed = next(item for item in reversed(meetings) if not item.figure)
            code, said = "accept_network_failed", _symptom(failed, link, self.dossiers[failed.partner]["link"])
        if not code or (code == "accept_below_peers" and not is_certain):
            return None
        doubt = "" if is_certain else "; no sound partner could tell whose fault that is"
        message = f"with {partners}: {said}{self._hints(host)}{doubt}"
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
        if odd := self._odd_mtu(host):
            yield finding("accept_mtu_differs", odd)
        if failed := [item.partner for item in self.witnessed(host) if not item.figure]:
            yield finding("accept_network_unsteady", f"its test with {names(failed)} failed, though both passed others")


def of(terms: Terms, dossiers: Dossiers, baseline: _peers.Baseline) -> dict[str, Fabric]:
    kinds = _peers.grouped(dossiers, lambda host: _peers.kind_of(dossiers[host], terms.device, "image"))
    groups = [
        Fabric(terms, kind, {host: dossiers[host] for host in kinds[kind]}, baseline.get(kind, {})) for kind in kinds
    ]
    return {host: group for group in groups for host in group.dossiers}
