"""MetaX GPUs as the kernel shows them. Nothing here can hang on a sick driver."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import Any, Mapping, Sequence

from .._base._files import read_text
from .._base._process import run
from .._base._versions import numbers

PCI_DEVICES = Path("/sys/bus/pci/devices")
MODULE = Path("/sys/module/metax")
DEV = Path("/dev")
VENDOR_ID = "0x9999"
# Audio functions and bridges, should a board have any, carry the vendor's id too.
NOT_A_GPU = ("0x04", "0x06")


def _attribute(path: Path) -> str:
    return (read_text(path) or "").strip()


def _drm_nodes(device: Path) -> list[str]:
    folders = [device, *(MODULE / "drivers" / driver / device.name for driver in ("pci:metax", "pci:METAX"))]
    names = {node.name for folder in folders for node in folder.glob("drm/*")}
    return [str(DEV / "dri" / name) for name in sorted(names) if name.startswith(("card", "renderD"))]


def pci_gpus() -> list[dict[str, Any]]:
    """One entry for each GPU function. A card split by SR-IOV counts as its virtual functions."""
    return [
        {"bus_id": device.name, "nodes": _drm_nodes(device)}
        for device in sorted(PCI_DEVICES.glob("*"))
        if _attribute(device / "vendor") == VENDOR_ID
        and not _attribute(device / "class").startswith(NOT_A_GPU)
        and not (device / "virtfn0").exists()
    ]


def device_nodes(only: Sequence[str] = ()) -> list[Path]:
    """The device nodes that a job opens on any GPU, or those that belong to some GPUs alone."""
    if only:
        own = [Path(node) for gpu in pci_gpus() if gpu["bus_id"] in only for node in gpu["nodes"]]
        # With no node to look at, a job could not be told from its neighbour's.
        return [node for node in own if node.is_char_device()] or device_nodes()
    drm = [Path(node) for gpu in pci_gpus() for node in gpu["nodes"]] or sorted(DEV.glob("dri/renderD*"))
    return [node for node in (DEV / "mxcd", *drm, *sorted(DEV.glob("sgpu*"))) if node.is_char_device()]


def device_numbers(only: Sequence[str] = ()) -> set[int]:
    return {node.stat().st_rdev for node in device_nodes(only)}


def kernel_module(timeout: float = 20, ask_smi: bool = True) -> dict[str, Any]:
    """A module need not declare a version, so only `installed` and `loaded` say whether there is one."""
    deadline = time.monotonic() + timeout
    modinfo = run(["modinfo", "-F", "version", "metax"], timeout)
    loaded, version = MODULE.is_dir(), _attribute(MODULE / "version") or None
    if loaded and not version and ask_smi:
        # The node compiles what it imports on every call, and few need this.
        from . import _smi

        version = _smi.read(None, timeout, details=False, deadline=deadline).facts["driver_version"]
    return {
        "installed": None if modinfo.trouble else modinfo.ok,
        "installed_version": (modinfo.stdout.strip() or None) if modinfo.ok else None,
        "loaded": loaded,
        "loaded_version": version,
    }


def is_stale(module: Mapping[str, Any]) -> bool:
    """Whether the loaded module is another than the one on disk."""
    loaded, on_disk = module.get("loaded_version"), module.get("installed_version")
    return bool(loaded and on_disk and numbers(loaded) != numbers(on_disk))


def has_headers() -> bool:
    return Path(f"/lib/modules/{os.uname().release}/build/Makefile").exists()


def headers_package(stated: str | None, manager: str, kernel: str) -> str:
    return stated or f"{'linux-headers' if manager == 'apt' else 'kernel-devel'}-{kernel}"


def in_container() -> bool:
    marks = ("/.dockerenv", "/run/.containerenv", "/run/systemd/container", "/run/secrets/kubernetes.io")
    return any(map(os.path.exists, marks)) or "KUBERNETES_SERVICE_HOST" in os.environ
