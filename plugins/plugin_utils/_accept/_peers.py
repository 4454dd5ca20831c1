"""Compares each node's GPUs with those of like nodes, or with a baseline."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import median, median_high
from typing import NamedTuple, TypeVar

from ...module_utils._gpu import _rdma
from ...module_utils._gpu._findings import Finding, finding
from .._report._acceptance import FIGURES, amount
from . import _runs
from ._dossier import Dossier, Dossiers, Run
from ._terms import Terms

T = TypeVar("T", bound=Hashable)
# By the kind of node: each figure's reference.
Baseline = Mapping[str, Mapping[str, float]]
FEWEST_NODES, FEWEST_VOTES, MEASUREMENTS = 4, 3, 3
BASELINE, FLEET, OWN = "the baseline", "the fleet's median", "the node's own median"


class Reference(NamedTuple):
    value: float
    source: str


def usual(values: Iterable[T]) -> T | None:
    """What more than half are, of at least three."""
    counts = Counter(values)
    enough = counts.total() >= FEWEST_VOTES
    return next((value for value, count in counts.items() if enough and 2 * count > counts.total()), None)


def grouped(hosts: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for host in hosts:
        groups[key(host)].append(host)
    return dict(groups)


def versions(dossier: Dossier) -> dict[str, str | None]:
    """One card that was replaced does not make its node another kind."""
    health, first = dossier["before"], (dossier.get("loads") or [Run()])[0]

    def most(key: str) -> str | None:
        return next((value for value, _count in Counter(gpu[key] for gpu in health["gpus"]).most_common()), None)

    known = {"model": most("name"), "driver": health["driver_version"], "firmware": most("bios_version")}
    return known | {"image": dossier.get("image"), "torch": first.get("torch")}


def kind_of(dossier: Dossier, device: str, *keys: str) -> str:
    known = versions(dossier)
    parts = [f"{key} {known[key]}" for key in keys]
    return ", ".join(
        [f"{dossier['ranks']} x {known['model']} as {device}", *parts, f"test {dossier['loads'][0]['version']}"]
    )


def slowness(terms: Terms, name: str, values: list[float], reference: float) -> str | None:
    """The code for a figure's measurements. A warning needs all of them to be low."""
    if median_high(values) < terms.fault[name] * reference:
        return "accept_slow"
    return "accept_below_peers" if max(values) < terms.warning[name] * reference else None


def shortfall(name: str, value: float, reference: Reference) -> str:
    below = f"{100 * (1 - value / reference.value):.0f}% below {reference.source}"
    return f"{FIGURES[name].title} {amount(value)} {FIGURES[name].unit}, {below} of {amount(reference.value)}"


@dataclass(frozen=True)
class Peers:
    """Nodes of one kind that have been measured. Only their first runs count for a reference, so that it stays put."""

    terms: Terms
    kind: str
    dossiers: Dossiers
    saved: Mapping[str, float]

    @cached_property
    def medians(self) -> dict[str, float]:
        seen = defaultdict(list)
        for dossier in self.dossiers.values():
            for name, values in dossier["loads"][0]["figures"].items():
                seen[name].append(values)
        enough = {name: nodes for name, nodes in seen.items() if len(nodes) >= FEWEST_NODES}
        return {name: median_high(value for node in nodes for value in node) for name, nodes in enough.items()}

    @cached_property
    def _votes(self) -> list[str]:
        return [digest for item in self.dossiers.values() for digest in self._digests(item)[: item["ranks"]]]

    @cached_property
    def digest(self) -> str | None:
        return usual(self._votes)

    @cached_property
    def ports(self) -> int | None:
        """How many RDMA ports are active on a sound node."""
        counted = usual(len(_active(dossier)) for dossier in self.dossiers.values())
        return int(self.saved["rdma_ports"]) if "rdma_ports" in self.saved else counted

    @cached_property
    def _port_values(self) -> dict[str, object]:
        ports = [port for dossier in self.dossiers.values() for port in _active(dossier)]
        enough = len(self.dossiers) >= FEWEST_VOTES
        return {key: usual(port[key] for port in ports) if enough else None for key in ("rate_gbps", "mtu")}

    def _digests(self, dossier: Dossier) -> list[str]:
        return [
            digest
            for run in dossier["loads"]
            if _runs.repeats(run, dossier["ranks"])
            for digest in run.get("digests", [])
        ]

    def reference(self, host: str, name: str) -> Reference | None:
        own = self.dossiers[host]["loads"][0]["figures"][name]
        if name in self.saved or name in self.medians:
            return Reference(self.saved[name], BASELINE) if name in self.saved else Reference(self.medians[name], FLEET)
        return Reference(median_high(own), OWN) if len(own) >= FEWEST_VOTES else None

    def measurements(self, host: str) -> dict[str, list[list[float]]]:
        """Of each figure, for each device."""
        runs = [run["figures"] for run in self.dossiers[host]["loads"]]
        return {
            name: list(map(list, zip(*(run[name] for run in runs if name in run), strict=True))) for name in runs[0]
        }

    def _compared(self, host: str) -> Iterator[tuple[str, list[list[float]], Reference]]:
        for name, devices in self.measurements(host).items():
            if reference := self.reference(host, name):
                yield name, devices, reference

    def is_in_doubt(self, host: str) -> bool:
        return len(self.dossiers[host]["loads"]) < MEASUREMENTS and any(
            median(values) < self.terms.warning[name] * reference.value
            for name, devices, reference in self._compared(host)
            for values in devices
        )

    def _slow(self, host: str) -> Iterator[Finding]:
        run = self.dossiers[host]["loads"][0]
        for name, devices, reference in self._compared(host):
            codes = [slowness(self.terms, name, values, reference.value) for values in devices]
            # Where every device is slow, that is one finding about the node.
            for ranks in [list(range(len(devices)))] if all(codes) else [[rank] for rank in range(len(devices))]:
                own = {codes[rank] for rank in ranks}
                if code := "accept_slow" if "accept_slow" in own else own.pop():
                    said = shortfall(name, median(median(devices[rank]) for rank in ranks), reference)
                    named = _runs.on_gpus(code, said, run, ranks * (len(devices) > 1), len(devices))
                    yield from (item | {"figure": name} for item in named)

    def _differing(self, host: str) -> Iterator[Finding]:
        dossier = self.dossiers[host]
        own, count = self._digests(dossier), dossier["ranks"]
        if self.digest:
            ranks = sorted({place % count for place, digest in enumerate(own) if digest != self.digest})
            said = "its product differs from that of the other GPUs"
            yield from _runs.on_gpus("accept_wrong_result", said, dossier["loads"][0], ranks, count) if ranks else ()
        elif own and len({*own, *self._votes}) > 1:
            yield finding("accept_not_repeatable", "the GPUs' products differ, and no result has a majority")

    def _unlike_ports(self, host: str) -> Iterator[Finding]:
        dossier, wanted = self.dossiers[host], self._port_values
        active = _active(dossier)
        down = [_rdma.name_of(port) for port in _ports(dossier) if port not in active]
        if len(active) < (self.ports or 0):
            said = f"{len(active)} RDMA ports are active, and {self.ports} on like nodes"
            yield (
                finding("rdma_port_down", f"{', '.join(down)}: {said}")
                if down
                else finding("rdma_adapter_missing", said)
            )
        for key, code, what in (("rate_gbps", "rdma_rate_low", "rate"), ("mtu", "rdma_mtu_differs", "MTU")):
            like = wanted[key]
            # Health has told of a port that is unlike the others of its node.
            own = {port[key] for port in active}
            if like and len(own) == 1 and (value := own.pop()) and (value < like or (key == "mtu" and value != like)):
                yield finding(code, f"its RDMA ports have the {what} {value:g}, and those of like nodes {like:g}")

    def findings(self, host: str) -> Iterator[Finding]:
        """No outlier is named before it has been measured again."""
        yield from self._differing(host)
        yield from self._unlike_ports(host)
        if len(self.dossiers[host]["loads"]) >= MEASUREMENTS:
            yield from self._slow(host)


def _ports(dossier: Dossier) -> list[_rdma.Port]:
    return list(dossier.get("after", dossier["before"])["rdma"])


def _active(dossier: Dossier) -> list[_rdma.Port]:
    return [port for port in _ports(dossier) if port["state"] == _rdma.ACTIVE]


def of(terms: Terms, dossiers: Dossiers, baseline: Baseline) -> dict[str, Peers]:
    """For each node that has figures."""
    measured = [host for host, dossier in dossiers.items() if dossier.get("loads") and dossier["loads"][0]["figures"]]
    kinds = grouped(
        measured, lambda host: kind_of(dossiers[host], terms.device, "driver", "firmware", "image", "torch")
    )
    groups = [
        Peers(terms, kind, {host: dossiers[host] for host in kinds[kind]}, baseline.get(kind, {})) for kind in kinds
    ]
    return {host: group for group in groups for host in group.dossiers}
