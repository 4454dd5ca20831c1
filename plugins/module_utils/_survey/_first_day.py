"""Reads what a node can show of the vendor's facts. It runs neither dnf nor dkms, since both write files."""

from __future__ import annotations

import glob
import json
import os
import re
import stat
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Sequence

from .._base import _apart
from .._base._errors import Refusal
from .._base._files import read_text
from .._base._process import run
from .._base._redact import redact_json
from .._docker import _engine, _family
from .._docker._labels import PREFIX, labels_of
from .._driver import _driver_release
from .._gpu import _hardware, _rdma, _smi_runner
from .._packages import _installed
from .._support._evidence import smi_files

SOURCES, DKMS = Path("/usr/src"), Path("/var/lib/dkms")
DNF_HISTORY, DNF_REPOSITORIES = Path("/var/lib/dnf/history.sqlite"), Path("/etc/yum.repos.d")
LAST_REPOSITORY = """SELECT repoid FROM trans_item JOIN rpm USING (item_id) JOIN repo ON repo.id = repo_id
    WHERE name = ? AND version || '-' || release = ? ORDER BY trans_item.id DESC LIMIT 1"""
# Without these, apt would write its caches.
APT_CACHE = ["apt-cache", "-o", "Dir::Cache::pkgcache=", "-o", "Dir::Cache::srcpkgcache="]
SECONDS = 30


def _dnf_origin(version: str) -> str:
    """The address of the repository that dnf 4 took the package from, if both are still known."""
    try:
        import sqlite3
    except ImportError:
        return ""
    found = None
    # Opened in any other way, the database gets files beside it.
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{DNF_HISTORY}?immutable=1", uri=True)) as history:
        found = history.execute(LAST_REPOSITORY, (_driver_release.PACKAGE, version)).fetchone()
    text = "\n".join(read_text(path) or "" for path in sorted(DNF_REPOSITORIES.glob("*.repo")))
    address = found and re.search(rf"(?m)^\[{re.escape(found[0])}\].*\n(?:(?!\[).*\n)*?baseurl\s*=\s*([^\s?]+)", text)
    return re.sub(r"\$\{?(base)?arch\}?", os.uname().machine, address[1]) if address else ""


def _packages(names: Sequence[str]) -> dict[str, object]:
    manager, package = (_installed.managers() or ["dnf"])[0], _driver_release.PACKAGE
    every = ["-a"] * (manager == "dnf")
    done = run([*_installed.QUERIES[manager], *every, "--", "metax*", "mx*", *names], SECONDS)
    versions = dict(re.findall(r"^installed (\S+) (\S+)$", done.stdout, re.MULTILINE))
    about = [*APT_CACHE, "policy", package] if manager == "apt" else ["rpm", "-qi", package]
    return {
        "manager": manager,
        "packages": {} if done.trouble else versions,
        "about_package": run(about, SECONDS).output if package in versions else "",
        "dnf_origin": _dnf_origin(versions[package]) if manager == "dnf" and package in versions else "",
    }


def _device(path: str) -> dict[str, object]:
    found = os.stat(path)
    return {"group": found.st_gid, "mode": stat.filemode(found.st_mode)}


def _programs(paths: Sequence[str]) -> dict[str, list[str]]:
    """Runs with a container's root folder and user, and starts no process in it."""
    trees = (os.walk(folder) for folder in sorted(glob.glob("/opt/maca*")))
    found = [
        f"{folder}/all_reduce_perf" for tree in trees for folder, _dirs, names in tree if "all_reduce_perf" in names
    ]
    return {"usable": [path for path in paths if os.access(path, os.X_OK)], "found": found}


def _containers(paths: Sequence[str]) -> dict[str, object]:
    try:
        current = _family.current() if _engine.is_present() else []
    except Refusal as refusal:
        return {"containers": [], "docker_failure": refusal.cause}
    described = []
    for item in current:
        programs = None
        with suppress(Refusal):
            programs = _apart.read(item.name, partial(_programs, paths), SECONDS, item.pid) if item.pid else None
        maca = labels_of(item.inspected).get(f"{PREFIX}pin.maca")
        described.append({"name": item.name, "image": item.image, "maca": maca, "programs": programs})
    return {"containers": described, "docker_failure": None}


def look(timeout: float, packages: Sequence[str], programs: Sequence[str]) -> object:
    module, gpus, rdma = _hardware.kernel_module(ask_smi=False), _hardware.pci_gpus(), _rdma.read(SECONDS)
    links = [_hardware.PCI_DEVICES / gpu["bus_id"] / "driver" for gpu in gpus]
    nodes = [str(_hardware.DEV / "mxcd"), *(node for gpu in gpus for node in gpu["nodes"])]
    driver = None
    with suppress(Refusal):
        driver = _driver_release.installed(module)
    seen = {
        "machine": os.uname().machine,
        "pci_vendors": sorted({(read_text(path) or "").strip() for path in _hardware.PCI_DEVICES.glob("*/vendor")}),
        "gpus": gpus,
        "bound_to": sorted({link.resolve().name for link in links if link.exists()}),
        "module": module,
        "driver": driver,
        "dkms_sources": sorted(path.parent.name for path in SOURCES.glob("metax*/dkms.conf")),
        "dkms_built": sorted(str(path) for path in DKMS.glob(f"metax*/*/{os.uname().release}/*/module/metax.ko*")),
        "devices": {node: _device(node) for node in nodes if os.path.exists(node)},
        "smi_path": _smi_runner.locate(),
        # Whether mx-smi would load the module is unknown.
        "smi": smi_files(timeout) if module["loaded"] else {},
        "rdma": list(rdma.ports),
        "rdma_failure": rdma.failure,
        **_packages(packages),
        **_containers(programs),
    }
    return json.loads(redact_json(json.dumps(seen), ()))
