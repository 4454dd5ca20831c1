"""Asks a node, unless the play's survey already has the answers."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TypedDict, cast

from ...module_utils._base._errors import Refusal
from ._answers import Node, Probes
from ._plan import merge_probes

# The survey's name on the run's board.
SURVEY = "survey"
# Other nodes' work, such as a build, can keep a node waiting for hours.
FRESH_SECONDS = 300


class Survey(TypedDict):
    taken: float
    probes: Probes
    node: Node


def survey_of(probes: Probes, node: Node) -> Survey:
    return Survey(taken=time.monotonic(), probes=probes, node=node)


def answers(probes: Probes, survey: Survey | None, ask: Callable[[Probes], Node]) -> Node:
    if not probes:
        return Node(refusals={})
    fresh = survey and time.monotonic() - survey["taken"] < FRESH_SECONDS
    if not survey or not fresh or merge_probes(survey["probes"], probes) != survey["probes"]:
        return ask(probes)
    refusals = {name: text for name, text in survey["node"]["refusals"].items() if name in probes}
    return cast(
        Node, {name: answer for name, answer in survey["node"].items() if name in probes} | {"refusals": refusals}
    )


def require_answers(node: Node, optional: str | None = None) -> None:
    """Raises the refusal of the first probe that gave no answer, apart from the optional one."""
    for probe, text in node["refusals"].items():
        if probe != optional:
            raise Refusal(text, "")
