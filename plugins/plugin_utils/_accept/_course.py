"""The course of an acceptance: from all that is known so far to each node's next order, or to its findings."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ...module_utils._gpu import _findings, _rdma, _rdma_checks
from ...module_utils._gpu._findings import Finding
from . import _pairs, _peers, _runs
from ._dossier import LOAD, LOOK, LOOK_AGAIN, PAIR, Dossiers, Order, is_testable
from ._kinds import Baseline
from ._terms import Terms

# Enough for a GPU that has just had its burn-in to be as hot again.
LONGEST_REPEAT = 600


@dataclass(frozen=True)
class Course:
    terms: Terms
    dossiers: Dossiers
    baseline: Baseline

    @cached_property
    def peers(self) -> dict[str, _peers.Peers]:
        measured = {
            host: item for host, item in self.dossiers.items() if "loads" in item and item["loads"][0]["figures"]
        }
        return _peers.Peers.of(self.terms, measured, self.baseline)

    def _of_gpus(self, host: str) -> list[Finding]:
        dossier = self.dossiers[host]
        found = [item for run in dossier.get("loads", []) for item in _runs.findings(run, dossier["ranks"])]
        found += self.peers[host].findings(host) if host in self.peers else []
        return [item for place, item in enumerate(found) if item not in found[:place]]

    @cached_property
    def sound(self) -> list[str]:
        """The nodes whose own GPUs have no fault so far. Any other would drag its partner down."""

        def is_sound(host: str) -> bool:
            counted = _findings.verdict(self._of_gpus(host), self.dossiers[host]["ignore"])
            return (
                not _findings.fails(counted["status"], "unhealthy") and not self.dossiers[host]["loads"][-1]["trouble"]
            )

        return [host for host in self.dossiers if host in self.peers and is_sound(host)]

    @cached_property
    def fabrics(self) -> dict[str, _pairs.Fabric]:
        hosts = {*self.sound, *(host for host, dossier in self.dossiers.items() if "pairs" in dossier)}
        members = {host: dossier for host, dossier in self.dossiers.items() if host in hosts and self.terms.network}
        return _pairs.Fabric.of(self.terms, members, self.baseline)

    def _pair_orders(self) -> Iterator[tuple[str, Order]]:
        number = 1 + max((run["round"] for item in self.dossiers.values() for run in item.get("pairs", [])), default=0)
        for fabric in {item.kind: item for item in self.fabrics.values()}.values() if number <= _pairs.ROUNDS else ():
            able = [host for host, item in fabric.dossiers.items() if "out" not in item and item["link"]["address"]]
            for pair in fabric.next_pairs(able):
                links = [self.dossiers[host]["link"] for host in pair]
                for side, host in enumerate(pair):
                    own, other = links[side], links[1 - side]
                    meeting: dict[str, object] = {"side": side, "port": own["port"]}
                    meeting |= {"partner_address": other["address"], "partner_port": other["port"]}
                    meeting |= {"store": f"{links[0]['address']}:{links[0]['port']}"}
                    yield host, Order(do=PAIR, seconds=0, pair=meeting, partner=pair[1 - side], round=number)

    def _steps(self) -> Iterator[dict[str, Order]]:
        testable = [host for host, dossier in self.dossiers.items() if is_testable(dossier)]
        yield {host: Order(do=LOOK) for host, dossier in self.dossiers.items() if not dossier}
        unloaded = [host for host in testable if "loads" not in self.dossiers[host]]
        yield {host: Order(do=LOAD, seconds=self.terms.seconds) for host in unloaded}
        doubted = [
            host for host in self.sound if "out" not in self.dossiers[host] and self.peers[host].is_in_doubt(host)
        ]
        yield {host: Order(do=LOAD, seconds=min(self.terms.seconds, LONGEST_REPEAT)) for host in doubted}
        yield dict(self._pair_orders())
        yield {host: Order(do=LOOK_AGAIN) for host in testable if "after" not in self.dossiers[host]}

    def orders(self) -> dict[str, Order]:
        """None once it is over."""
        return next(filter(None, self._steps()), {})

    def findings(self, host: str) -> list[Finding]:
        """Those of health too."""
        dossier = self.dossiers[host]
        found = self._of_gpus(host) + list(self.fabrics[host].findings(host) if host in self.fabrics else [])
        found += [item for run in dossier.get("pairs", []) for item in _runs.of_the_node(run)]
        if "after" in dossier:
            found += _rdma_checks.growing(_rdma.with_growth(dossier["after"]["rdma"], dossier["before"]["rdma"]))
        health = dossier.get("after", dossier.get("before"))
        told = ("rdma_port_inactive",) if any(item["code"] == "rdma_port_down" for item in found) else ()
        return found + [item for item in (health["findings"] if health else []) if item["code"] not in told]
