"""The checks on a node's RDMA ports. Pure functions."""

from __future__ import annotations

from collections import Counter
from typing import Iterator, Sequence

from ._findings import Finding, finding
from ._rdma import ACTIVE, Choice, Port, Reading, is_among, name_of


def _missing(reading: Reading, choice: Choice) -> Iterator[Finding]:
    for name in choice.named or reading.remembered:
        if name not in choice.excluded and not any(is_among(port, [name]) for port in reading.ports):
            yield finding("rdma_adapter_missing" if choice.named else "rdma_adapter_gone", f"{name} is not there")


def _unlike(port: Port, peers: Sequence[Port]) -> Iterator[Finding]:
    """Of two values that are equally common, the higher counts."""
    for key, code, what in (("rate_gbps", "rdma_rate_low", "Gb/s"), ("mtu", "rdma_mtu_differs", "bytes as its MTU")):
        counts = Counter(peer[key] for peer in peers if peer[key] and peer["link_layer"] == port["link_layer"])
        usual = max(((count, value) for value, count in counts.items()), default=(0, 0))[1]
        if port[key] and (port[key] < usual or (key == "mtu" and port[key] != usual)):
            yield finding(code, f"{name_of(port)} has {port[key]:g} {what}, and the node's other ports {usual:g}")


def growing(ports: Sequence[Port]) -> Iterator[Finding]:
    for port in ports:
        grown = ", ".join(f"{name} by {count}" for name, count in port["grown"].items() if count)
        if grown:
            yield finding("rdma_errors", f"on {name_of(port)} these counters have grown: {grown}")


def check(reading: Reading, choice: Choice) -> Iterator[Finding]:
    """A port that the site has not named may never have had a cable, so nothing about it is a fault."""
    if reading.failure:
        yield finding("rdma_unreadable", reading.failure)
        return
    ports = choice.of(reading.ports)
    active = [port for port in ports if port["state"] == ACTIVE]
    yield from _missing(reading, choice)
    for port in ports:
        if port in active:
            yield from _unlike(port, active)
        else:
            message = f"{name_of(port)} is {port['state']} ({port['physical_state']})"
            yield finding("rdma_port_down" if choice.named else "rdma_port_inactive", message)
    yield from growing(ports)


def in_words(ports: Sequence[Port]) -> str:
    """What is to be alike on all nodes."""
    kinds = Counter(
        f"{port['rate_gbps'] or 0:g} Gb/s" + f" with MTU {port['mtu']}" * bool(port["mtu"])
        for port in ports
        if port["state"] == ACTIVE
    )
    return " and ".join(f"{count} x {kind}" for kind, count in sorted(kinds.items())) or "none"
