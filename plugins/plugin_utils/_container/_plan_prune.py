"""The step of prune.yml. What may go is decided on the node, under its lock."""

from __future__ import annotations

from dataclasses import dataclass

from .._core._answers import Node, Probes
from .._core._plan import Plan, operation
from .._core._roster import views
from .._core._run import Run
from .._core._safety import Gate, Lease
from .._core._settings import Variables
from .._image._recipe import possible_references


@dataclass(frozen=True)
class Settings:
    gate: Gate
    lease: Lease
    named: list[str]
    cache_days: float
    wanted: list[str]

    @classmethod
    def read(cls, given: Variables) -> Settings:
        # A builder keeps the images of the whole fleet.
        hosts = [*views(given), *map(Variables.of, given.run.order.get("orders", []))]
        wanted = sorted({reference for host in hosts for reference in possible_references(host)})
        named = given["metax_prune_containers"]
        return given.fill(
            cls, "metax_prune_", gate=given.read(Gate), lease=given.read(Lease), named=named, wanted=wanted
        )


def probes(settings: Settings, run: Run) -> Probes:
    return {}


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    return Plan("leftovers", arguments={"step": operation("prune", **vars(settings))})
