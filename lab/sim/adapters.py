"""RDMA adapters as folders, laid out after the kernel's documentation of /sys/class/infiniband."""

import shutil
import subprocess
from pathlib import Path

from .model import Adapter

CLASSES, COPY = Path("/sys/class"), Path("/run/lab/class")


def write(folder: Path, adapters: list[Adapter]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for number, adapter in enumerate(adapters):
        files = {
            "fw_ver": "99.0.0",
            "ports/1/state": adapter.state,
            "ports/1/phys_state": adapter.physical_state,
            "ports/1/rate": adapter.rate,
            "ports/1/link_layer": "Ethernet",
            "ports/1/gid_attrs/ndevs/0": adapter.interface,
            "ports/1/counters/symbol_error": adapter.symbol_errors,
            "ports/1/counters/link_downed": 1,
        }
        for name, value in files.items() if adapter.is_there else ():
            path = folder / f"mlx5_{number}" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{value}\n")


def _cover_classes() -> None:
    """sysfs takes no new folder, so a copy with all the real classes in it takes the place of theirs."""
    COPY.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "--make-private", "tmpfs", COPY], check=True, timeout=30)
    for real in CLASSES.iterdir():
        (COPY / real.name).mkdir()
        if real.name != "infiniband":
            subprocess.run(["mount", "--bind", real, COPY / real.name], check=True, timeout=30)
    subprocess.run(["mount", "--rbind", COPY, CLASSES], check=True, timeout=30)


def sync(adapters: list[Adapter]) -> None:
    if adapters and not COPY.exists():
        _cover_classes()
    write(COPY / "infiniband", adapters)
