"""The figures of an acceptance, and the plots of its page."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple


class Figure(NamedTuple):
    title: str
    unit: str


FIGURES = {
    "product": Figure("matrix product", "TFLOPS"),
    "memory": Figure("memory copy", "GB/s"),
    "host_copy": Figure("host copy", "GB/s"),
    "all_reduce": Figure("all-reduce", "GB/s"),
    "mccl": Figure("all_reduce_perf", "GB/s"),
    "network": Figure("network", "GB/s"),
}
WIDTH, HEIGHT = 1040, 150
MOST_NAMES, MOST_LABELS, LONGEST_NAME = 64, 12, 9
Nodes = Sequence[Mapping[str, Any]]


def amount(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def short(node: str) -> str:
    """Racks number their nodes at the end of the first name, and addresses at their own end."""
    name = node if node.replace(".", "").isdecimal() else node.partition(".")[0]
    return name if len(name) <= LONGEST_NAME else f"…{name[1 - LONGEST_NAME :]}"


class Dot(NamedTuple):
    x: float
    y: float
    node: str
    # Its node's place on the page.
    place: int
    caption: str
    # `fault`, `unknown`, `warning` or None.
    outlier: str | None


class Line(NamedTuple):
    kind: str
    x1: float
    x2: float
    y: float


class Plot(NamedTuple):
    name: str
    figure: Figure
    caption: str
    dots: list[Dot]
    lines: list[Line]
    # Places and texts, along each axis.
    levels: list[tuple[float, str]]
    names: list[tuple[float, str]]


def _levels(low: float, high: float) -> list[float]:
    """Round numbers around both. A scale that is too fine would make noise look large."""
    span = max(high - low, high / 10) or 1
    size = 10 ** math.floor(math.log10(span / 4))
    step = next(size * times for times in (1, 2, 5, 10) if span / (size * times) <= 6)
    return [step * count for count in range(math.floor(low / step), math.floor(high / step) + 2)]


def _plot(name: str, nodes: Nodes) -> Plot:
    figures = [node.get("acceptance", {}).get("figures", {}).get(name, {}) for node in nodes]
    known = list(filter(None, figures))
    numbers = [
        value for item in known for value in (*item["values"], item["reference"], item["limit"]) if value is not None
    ]
    levels, width, unit = _levels(min(numbers), max(numbers)), WIDTH / len(nodes), FIGURES[name].unit

    def y(value: float) -> float:
        return round(HEIGHT * (levels[-1] - value) / (levels[-1] - levels[0]), 1)

    def dots() -> Iterator[Dot]:
        for place, (node, item) in enumerate(zip(nodes, figures, strict=True)):
            for rank, value in enumerate(item["values"] if item else []):
                x = width * (place + 0.2 + 0.6 * (rank + 0.5) / len(item["values"]))
                who = node["node"] + f" cuda:{rank}" * (len(item["values"]) > 1)
                yield Dot(
                    round(x, 1),
                    y(value),
                    node["node"],
                    place + 1,
                    f"{who}: {amount(value)} {unit}",
                    item["outliers"][rank],
                )

    def lines() -> Iterator[Line]:
        """Each kind of node has its own, which goes on over the nodes that have no figure."""
        for kind in ("reference", "limit"):
            placed = [(place, item[kind]) for place, item in enumerate(figures) if item and item[kind]]
            for value, run in groupby(placed, lambda pair: pair[1]):
                places = [place for place, _value in run]
                yield Line(kind, round(width * places[0], 1), round(width * (places[-1] + 1), 1), y(value))

    sources = dict.fromkeys(
        f"{item['source']}, {amount(item['reference'])} {unit}" for item in known if item["reference"]
    )
    caption = (
        "not compared"
        if not sources
        else f"against {next(iter(sources))}"
        if len(sources) == 1
        else "against each node's reference"
    )
    every = math.ceil(len(nodes) / MOST_NAMES)
    return Plot(
        name,
        FIGURES[name],
        caption,
        sorted(dots(), key=lambda dot: bool(dot.outlier)),
        list(lines()),
        [(y(level), f"{level:.6g}") for level in levels],
        [(round(width * (place + 0.5), 1), node["node"]) for place, node in enumerate(nodes)][::every],
    )


def plots(nodes: Nodes) -> list[Plot]:
    measured = {name for node in nodes for name in node.get("acceptance", {}).get("figures", ())}
    return [_plot(name, nodes) for name in FIGURES if name in measured]


def labels(plot: Plot) -> list[Dot]:
    """The lowest outlier of each node, for as many as there is room."""
    lowest = {dot.node: dot for dot in sorted(plot.dots, key=lambda dot: dot.y) if dot.outlier}
    shown: list[Dot] = []
    for dot in sorted(lowest.values(), key=lambda dot: -dot.y):
        if all(abs(dot.y - other.y) > 13 or abs(dot.x - other.x) > 7 * LONGEST_NAME for other in shown):
            shown.append(dot)
    return shown[:MOST_LABELS]
