"""The step of decommission.yml, for the hosts that are named."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._base._errors import Refusal
from .._core._answers import Node, Probes
from .._core._plan import Plan, operation
from .._core._run import Run
from .._core._safety import Gate, Lease
from .._core._settings import Variables


@dataclass(frozen=True)
class Settings:
    gate: Gate
    lease: Lease
    named: list[str]
    hosts: list[str]

    @classmethod
    def read(cls, given: Variables) -> Settings:
        return cls(
            given.read(Gate), given.read(Lease), given["metax_prune_containers"], given["metax_decommission_hosts"]
        )


def probes(settings: Settings, run: Run) -> Probes:
    return {}


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    if not settings.hosts or set(settings.hosts) - set(run.play_hosts):
        raise Refusal(
            "metax_decommission_hosts must name hosts of this run, and nothing was changed",
            f"Write it like -e metax_decommission_hosts={run.host}.",
        )
    step = operation("prune", gate=settings.gate, lease=settings.lease, named=settings.named, everything=True)
    return Plan("leftovers", arguments={"step": step} if run.host in settings.hosts else {})
