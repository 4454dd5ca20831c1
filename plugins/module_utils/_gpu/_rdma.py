"""The RDMA ports as sysfs shows them, and which of them are for training."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Dict, NamedTuple, Sequence

from .._base import _apart
from .._base._errors import Refusal
from .._base._files import read_text
from . import _hardware

ADAPTERS, INTERFACES = Path("/sys/class/infiniband"), Path("/sys/class/net")
COUNTERS = """symbol_error link_downed link_error_recovery port_rcv_errors local_link_integrity_errors
    port_xmit_discards""".split()
ACTIVE = "ACTIVE"
# The module mx_smi_health documents its keys.
Port = Dict[str, Any]


class Choice(NamedTuple):
    """The adapters that the site names and excludes, each perhaps with a port, as in mlx5_0:1."""

    named: Sequence[str] = ()
    excluded: Sequence[str] = ()

    @classmethod
    def parse(cls, name: str, entries: Sequence[str]) -> Choice:
        """As in MCCL_IB_HCA, a ^ before the first entry is for all of them."""
        words = " ".join(entries).replace(",", " ").split()
        named: list[str] = []
        excluded: list[str] = []
        for word in words:
            found = re.fullmatch(r"(\^?)=?(\w[\w.-]*(?::\d+)?)", word, re.ASCII)
            if not found:
                raise Refusal(f"{name} cannot hold {word!r}", "Name adapters like mlx5_0, or exclude one like ^mlx5_4.")
            (excluded if found[1] or words[0].startswith("^") else named).append(found[2])
        return cls([item for item in named if item not in excluded], excluded)

    def of(self, ports: Sequence[Port]) -> list[Port]:
        """Where none is named, those for storage are told by sharing no PCIe switch with a GPU."""
        allowed = [port for port in ports if not is_among(port, self.excluded)]
        if self.named:
            return [port for port in allowed if is_among(port, self.named)]
        return [port for port in allowed if port["beside_gpu"]] or allowed


class Reading(NamedTuple):
    ports: Sequence[Port] = ()
    failure: str | None = None
    # The adapters that have been in use here, where somebody remembers that.
    remembered: Sequence[str] = ()


def name_of(port: Port) -> str:
    return f"{port['adapter']}:{port['port']}"


def is_among(port: Port, names: Sequence[str]) -> bool:
    return port["adapter"] in names or name_of(port) in names


def _attribute(path: Path) -> str:
    """A port that is down answers some with EINVAL."""
    with suppress(OSError):
        return (read_text(path) or "").strip()
    return ""


def mtu_of(interface: str) -> int | None:
    text = _attribute(INTERFACES / interface / "mtu") if interface else ""
    return int(text) if text.isdecimal() else None


def _root_port(device: Path) -> str:
    """Devices under one port of the processor are on one PCIe switch."""
    return "".join(re.findall(r"/pci[0-9a-f:]+/[0-9a-f:.]+(?=/)", str(device.resolve()))[:1])


def _port(folder: Path, switches: set[str]) -> Port:
    adapter, layer = folder.parents[1], _attribute(folder / "link_layer")
    rate = re.match(r"\d+(\.\d+)?", _attribute(folder / "rate"))
    counters = {name: _attribute(folder / "counters" / name) for name in COUNTERS}
    return {
        "adapter": adapter.name,
        "port": folder.name,
        "state": _attribute(folder / "state").rpartition(": ")[2] or "unreadable",
        "physical_state": _attribute(folder / "phys_state").rpartition(": ")[2],
        "rate_gbps": float(rate[0]) if rate else None,
        "link_layer": layer,
        # That of an InfiniBand interface does not bind RDMA.
        "mtu": mtu_of(_attribute(folder / "gid_attrs/ndevs/0")) if layer == "Ethernet" else None,
        "firmware": _attribute(adapter / "fw_ver"),
        "beside_gpu": _root_port(adapter / "device") in switches,
        "counters": {name: int(text) for name, text in counters.items() if text.isdecimal()},
        "grown": {},
    }


def _ports() -> list[Port]:
    switches = {_root_port(_hardware.PCI_DEVICES / gpu["bus_id"]) for gpu in _hardware.pci_gpus()} - {""}
    return [_port(folder, switches) for folder in sorted(ADAPTERS.glob("*/ports/*"))]


def read(timeout: float) -> Reading:
    """The adapter's firmware answers for the counters, and may hang."""
    try:
        return Reading(_apart.read("An RDMA adapter", _ports, timeout) if any(ADAPTERS.glob("*")) else [])
    except Refusal as refusal:
        return Reading(failure=refusal.cause)


def with_growth(ports: Sequence[Port], earlier: Sequence[Port]) -> list[Port]:
    before = {name_of(port): port["counters"] for port in earlier}

    def grown(port: Port) -> dict[str, int]:
        old = before.get(name_of(port), {})
        return {name: value - old[name] for name, value in port["counters"].items() if value > old.get(name, value)}

    return [{**port, "grown": grown(port)} for port in ports]
