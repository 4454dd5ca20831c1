"""Which nodes are alike, and what counts as slow beside them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from statistics import median_high
from typing import ClassVar, NamedTuple, TypeVar

from .._report._acceptance import FIGURES, amount
from ._dossier import Dossier, Dossiers, Run
from ._terms import Terms

T = TypeVar("T", bound=Hashable)
G = TypeVar("G", bound="Group")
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


def versions(dossier: Dossier) -> dict[str, str | None]:
    """One card that was replaced does not make its node another kind."""
    health, first = dossier["before"], (dossier.get("loads") or [Run()])[0]

    def most(key: str) -> str | None:
        return next((value for value, _count in Counter(gpu[key] for gpu in health["gpus"]).most_common()), None)

    known = {"model": most("name"), "driver": health["driver_version"], "firmware": most("bios_version")}
    return known | {"image": dossier.get("image"), "torch": first.get("torch")}


@dataclass(frozen=True)
class Group:
    """Nodes with the same GPUs, and the same of these versions."""

    ALIKE_IN: ClassVar[tuple[str, ...]]
    terms: Terms
    kind: str
    dossiers: Dossiers
    # What the baseline has for them.
    saved: Mapping[str, float]

    @classmethod
    def of(cls: type[G], terms: Terms, dossiers: Dossiers, baseline: Baseline) -> dict[str, G]:
        """The group of each of these nodes, which have all been measured."""
        kinds: dict[str, dict[str, Dossier]] = defaultdict(dict)
        for host, dossier in dossiers.items():
            known = versions(dossier) | {"test": str(dossier["loads"][0]["version"])}
            gpus = f"{dossier['ranks']} x {known['model']} as {terms.device}"
            kinds[", ".join([gpus, *(f"{key} {known[key]}" for key in (*cls.ALIKE_IN, "test"))])][host] = dossier
        groups = [cls(terms, kind, members, baseline.get(kind, {})) for kind, members in kinds.items()]
        return {host: group for group in groups for host in group.dossiers}


def slowness(terms: Terms, name: str, values: list[float], reference: float) -> str | None:
    """The code for a figure's measurements. A warning needs all of them to be low."""
    if median_high(values) < terms.fault[name] * reference:
        return "accept_slow"
    return "accept_below_peers" if max(values) < terms.warning[name] * reference else None


def shortfall(name: str, value: float, reference: Reference) -> str:
    below = f"{100 * (1 - value / reference.value):.0f}% below {reference.source}"
    return f"{FIGURES[name].title} {amount(value)} {FIGURES[name].unit}, {below} of {amount(reference.value)}"
