"""Compares each node's GPUs with those of like nodes, or with a baseline."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from statistics import median, median_high

from ...module_utils._gpu._findings import Finding, finding
from . import _ports, _runs
from ._dossier import Dossier
from ._kinds import (
    BASELINE,
    FEWEST_NODES,
    FEWEST_VOTES,
    FLEET,
    MEASUREMENTS,
    OWN,
    Group,
    Reference,
    shortfall,
    slowness,
    usual,
)


class Peers(Group):
    """Only each node's first run counts for a reference, so that it stays put."""

    ALIKE_IN = ("driver", "firmware", "image", "torch")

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
    def ports(self) -> _ports.Usual:
        return _ports.usual_in(self)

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

    def findings(self, host: str) -> Iterator[Finding]:
        """No outlier is named before it has been measured again."""
        yield from self._differing(host)
        yield from _ports.findings(self.dossiers[host], self.ports)
        if len(self.dossiers[host]["loads"]) >= MEASUREMENTS:
            yield from self._slow(host)
