"""Compares a node's RDMA ports with those of like nodes. Health has already compared them with each other."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...module_utils._gpu._findings import Finding, finding
from ...module_utils._gpu._rdma import ACTIVE, Port, name_of
from ._dossier import Dossier
from ._kinds import FEWEST_VOTES, Group, usual

SAVED = "rdma_ports"


class Usual(NamedTuple):
    active: int | None
    rate_gbps: float | None
    mtu: int | None


def _ports(dossier: Dossier, active: bool = True) -> list[Port]:
    return [port for port in dossier.get("after", dossier["before"])["rdma"] if (port["state"] == ACTIVE) == active]


def usual_in(group: Group) -> Usual:
    nodes = list(map(_ports, group.dossiers.values()))
    ports = [port for node in nodes for port in node if len(nodes) >= FEWEST_VOTES]
    count = int(group.saved[SAVED]) if SAVED in group.saved else usual(map(len, nodes))
    return Usual(count, usual(port["rate_gbps"] for port in ports), usual(port["mtu"] for port in ports))


def findings(dossier: Dossier, like: Usual) -> Iterator[Finding]:
    active, down = _ports(dossier), ", ".join(map(name_of, _ports(dossier, active=False)))
    if len(active) < (like.active or 0):
        said = f"{len(active)} RDMA ports are active, and {like.active} on like nodes"
        yield finding("rdma_port_down", f"{down}: {said}") if down else finding("rdma_adapter_missing", said)
    rates, mtus = ({port[key] for port in active} - {None} for key in ("rate_gbps", "mtu"))
    if rates and max(rates) < (like.rate_gbps or 0):
        yield finding(
            "rdma_rate_low", f"its RDMA ports run at {max(rates):g} Gb/s, and like nodes' at {like.rate_gbps:g}"
        )
    if mtus and like.mtu and like.mtu not in mtus:
        yield finding("rdma_mtu_differs", f"its RDMA ports have the MTU {max(mtus)}, and like nodes' {like.mtu}")
