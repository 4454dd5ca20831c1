"""What a job across nodes needs to know of one."""

from __future__ import annotations

import re
import socket
from contextlib import suppress
from pathlib import Path

from .._base._files import read_text
from .._base._process import deadline, run
from .._gpu import _hardware

FIRST_PORT = 29500
ADAPTERS = Path("/sys/class/infiniband")


def _is_free(port: int) -> bool:
    with suppress(OSError), socket.socket() as probe:
        probe.bind(("", port))
        return True
    return False


def _beside_a_gpu(adapter: str) -> bool:
    """Whether it hangs under the same port of the processor as a GPU, and so on that GPU's PCIe switch."""

    def root_port(device: Path) -> list[str]:
        return re.findall(r"/pci[0-9a-f:]+/[0-9a-f:.]+(?=/)", str(device.resolve()))[:1]

    own = root_port(ADAPTERS / adapter / "device")
    return bool(own) and any(root_port(_hardware.PCI_DEVICES / gpu["bus_id"]) == own for gpu in _hardware.pci_gpus())


def survey(name: str) -> dict[str, object]:
    addresses = re.findall(r"^\d+: ([^\s@]+)\S*\s+inet ([\d.]+)", run(["ip", "-o", "-4", "address"], 20).stdout, re.M)
    resolved = None
    with suppress(OSError), deadline(10):
        resolved = socket.gethostbyname(name)
    named = [interface for interface, address in addresses if address == resolved and interface != "lo"]
    routed = re.findall(r" dev (\S+)", run(["ip", "-4", "route", "show", "default"], 20).stdout)
    ports = sorted(ADAPTERS.glob("*/ports/*/state"))
    active = sorted({port.parents[2].name for port in ports if "ACTIVE" in (read_text(port) or "")})
    return {
        "addresses": dict(reversed(addresses)),
        "interface": [*named, *routed, None][0],
        "adapters": active,
        "beside_gpus": list(filter(_beside_a_gpu, active)),
        "port": next(filter(_is_free, range(FIRST_PORT, FIRST_PORT + 100)), FIRST_PORT),
    }
