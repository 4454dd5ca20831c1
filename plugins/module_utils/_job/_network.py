"""What a job across nodes needs to know of one."""

from __future__ import annotations

import ipaddress
import re
import socket
from contextlib import suppress

from .._base._process import deadline, run
from .._gpu import _rdma

FIRST_PORT = 29500


def _is_free(port: int) -> bool:
    with suppress(OSError), socket.socket() as probe:
        # As torch binds it, so that a port is free again as soon as its last user has ended.
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind(("", port))
        return True
    return False


def survey(name: str) -> dict[str, object]:
    listed = run(["ip", "-o", "-4", "address"], 20).stdout
    found = re.findall(r"^\d+: ([^\s@]+)\S*\s+inet ([\d.]+)(/\d+)?", listed, re.MULTILINE)
    resolved = None
    with suppress(OSError), deadline(10):
        resolved = socket.gethostbyname(name)
    named = [interface for interface, address, _size in found if address == resolved and interface != "lo"]
    routed = re.findall(r" dev (\S+)", run(["ip", "-4", "route", "show", "default"], 20).stdout)
    addresses: dict[str, str] = {}
    links: dict[str, object] = {}
    for interface, address, size in found:
        subnet = str(ipaddress.ip_interface(address + size).network)
        addresses.setdefault(interface, address)
        links.setdefault(interface, {"subnet": subnet, "mtu": _rdma.mtu_of(interface)})
    return {
        "addresses": addresses,
        "links": links,
        "interface": [*named, *routed, None][0],
        "port": next(filter(_is_free, range(FIRST_PORT, FIRST_PORT + 100)), FIRST_PORT),
        "rdma": _rdma.read(20).ports,
    }
