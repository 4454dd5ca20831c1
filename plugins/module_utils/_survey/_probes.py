"""Looks at a node that change nothing. Each takes the options that a plan passes, and decides nothing."""

from __future__ import annotations

import hashlib
import json
import os
import platform
import re
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Callable

from .._base import _state
from .._base._files import read_text
from .._base._process import which
from .._container import _active_test, _compose, _verify
from .._docker import _daemon_config, _engine, _images
from .._docker._labels import CONTAINER, RELEASE, gpus_of, is_our_container, labels_of
from .._driver import _driver_store, _kernel_module
from .._gpu import _hardware, _health, _smi, _smi_runner
from .._image import _build
from .._job import _jobs, _network
from .._packages import _package_holds
from .._packages._package_managers import installed_versions
from .._safety import _gate, _lease
from ._readiness import readiness

CLI_PLUGIN_FOLDERS = [
    f"/usr/{prefix}{lib}/docker/cli-plugins" for prefix in ("local/", "") for lib in ("lib", "libexec")
]


def system(_options: dict[str, Any]) -> dict[str, Any]:
    pairs = re.findall(r"^(\w+)=(.*)$", read_text("/etc/os-release") or "", re.MULTILINE)
    return {
        "os_release": {key: value.strip().strip("\"'") for key, value in pairs},
        "machine": platform.machine(),
        "kernel": platform.release(),
        "manager": "apt" if which("apt-get") else "dnf",
    }


def files(options: dict[str, Any]) -> dict[str, Any]:
    """Checksums only: a repository file may hold a password."""
    ours = _state.load("repositories").values()
    texts = {path: read_text(path) or ("" if path in ours else None) for path in options["paths"]}
    return {path: hashlib.sha256(text.encode()).hexdigest() for path, text in texts.items() if text is not None}


def packages(options: dict[str, Any]) -> dict[str, Any]:
    return installed_versions(options["names"])


def gpus(_options: dict[str, Any]) -> dict[str, Any]:
    return {
        "pci": _hardware.pci_gpus(),
        "groups": sorted({node.stat().st_gid for node in _hardware.device_nodes()} - {0}),
        "devices": [path for path in ("/dev/dri", "/dev/mxcd", "/dev/infiniband") if os.path.exists(path)],
    }


@lru_cache(maxsize=None)
def _installed_driver() -> dict[str, Any]:
    """Two probes want it, and none changes it."""
    module = _hardware.kernel_module()
    return {**module, "release": _driver_store.installed_release(module["installed_version"])}


def driver(options: dict[str, Any]) -> dict[str, Any]:
    """A timeout of 0 leaves mx-smi unasked."""
    module, path = _installed_driver(), _smi_runner.locate()
    reading = (
        _smi.read(path, options["timeout"], details=False)
        if module["loaded"] and options["timeout"]
        else _smi.Reading()
    )
    return {
        **module,
        "has_sources": any(Path("/usr/src").glob("metax-linux-*/dkms.conf")),
        "held": _package_holds.held(),
        "options": read_text(_kernel_module.OPTIONS) or "",
        "parameters": _kernel_module.parameters(options["parameters"]),
        "unfinished": any(_state.load("driver").get(key) for key in ("unfinished", "drained")),
        "headers": _hardware.has_headers(),
        "smi_path": path,
        # Other folders are on root's PATH, but not on everybody's.
        "smi_on_path": any(os.path.exists(f"{folder}/mx-smi") for folder in ("/usr/bin", "/usr/local/bin")),
        "smi_answers": reading.answered,
        "smi_problems": [item["message"] for item in reading.problems],
    }


def driver_release(_options: dict[str, Any]) -> Any:
    return _installed_driver()["release"]


def _engine_info() -> tuple[dict[str, Any] | None, str | None]:
    try:
        info = _engine.call("GET", "/info")
    except _engine.EngineError as error:
        return None, error.cause
    return {
        "version": info.get("ServerVersion"),
        "root": info.get("DockerRootDir"),
        "storage_driver": info.get("Driver"),
        "holds_data": bool(info.get("Containers") or info.get("Images")),
        "rootless": "name=rootless" in (info.get("SecurityOptions") or []),
        "swarm": (info.get("Swarm") or {}).get("LocalNodeState", "inactive") not in ("inactive", ""),
    }, None


def docker(options: dict[str, Any]) -> dict[str, Any]:
    info, error = _engine_info()
    differing = _daemon_config.differing_keys(_daemon_config.load(), options["daemon_options"])
    return {
        "engine": info,
        "error": error,
        "installed": bool(info or which("dockerd")),
        "cli": bool(which("docker")),
        "buildx": any(os.path.exists(f"{folder}/docker-buildx") for folder in CLI_PLUGIN_FOLDERS),
        "requests": find_spec("requests") is not None,
        "differing_keys": differing,
        "flag_keys": _daemon_config.keys_set_by_flags(differing, _daemon_config.daemon()) if differing else [],
        "awaiting_restart": _daemon_config.awaiting_restart(),
    }


def shm(_options: dict[str, Any]) -> dict[str, Any]:
    mounted = os.statvfs("/dev/shm")
    lines = re.findall(r"^[ \t]*[^#\s]\S*[ \t]+/dev/shm/?[ \t].*", read_text("/etc/fstab") or "", re.MULTILINE)
    return {
        "bytes": mounted.f_blocks * mounted.f_frsize,
        "memory_bytes": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        "fstab_line": lines[-1] if lines else None,
    }


def images(options: dict[str, Any]) -> dict[str, Any]:
    return {reference: _images.describe(reference) for reference in options["references"]}


def build(options: dict[str, Any]) -> dict[str, Any]:
    return {"running": _build.is_running(Path(options["folder"]))}


def container(options: dict[str, Any]) -> dict[str, Any] | None:
    name = options["name"]
    state = _state.load(_state.of_container(name))
    found = _engine.container(name) if _engine.is_present() else None
    if found is None:
        return None
    check = {**options["check"], "gpus": options["gpus"] or len(_hardware.pci_gpus())}
    return {
        "ours": is_our_container(found, name),
        "release": labels_of(found).get(RELEASE),
        "image": found["Config"]["Image"],
        "running": found["State"]["Running"],
        "gpus": gpus_of(found),
        "verified": state.get("verified") == _verify.receipt(found, check),
        "has_compose": _compose.is_current(name, found),
    }


def neighbours(options: dict[str, Any]) -> dict[str, list[str]]:
    """The GPUs of our other current containers; none stands for all."""
    if not _engine.is_present():
        return {}
    listed = _engine.call("GET", "/containers/json", all=1, filters=json.dumps({"label": [RELEASE]}))
    names = {entry["Labels"].get(CONTAINER) for entry in listed} - {options["name"], None}
    found = {name: _engine.container(name) for name in names}
    return {name: gpus_of(item) for name, item in found.items() if item and is_our_container(item, name)}


def job(options: dict[str, Any]) -> dict[str, Any]:
    return _jobs.survey(options)


def network(options: dict[str, Any]) -> dict[str, Any]:
    return _network.survey(options["address"])


def releases(options: dict[str, Any]) -> dict[str, Any]:
    _state.check_all()
    record = _state.load(_state.of_container(options["name"]))
    previous = _engine.container(record["previous"]) if "previous" in record and _engine.is_present() else None
    return {
        "rejected": record.get("rejected", []),
        "last": record.get("last"),
        "previous": previous and labels_of(previous).get(RELEASE),
        "cut_off": bool(record.get("unfinished") or record.get("drained")),
        "lock": _lease.holder(),
    }


def gate(options: dict[str, Any]) -> dict[str, Any]:
    found = _engine.container(options["container"]) if options.pop("scoped", False) and _engine.is_present() else None
    verdict = _gate.ask({**options, "gpus": gpus_of(found)} if found else options)
    return {"state": verdict.state, "reason": verdict.reason, "hold": _state.load("hold") or None}


def active(options: dict[str, Any]) -> dict[str, Any]:
    return _active_test.run(options)


def health(options: dict[str, Any]) -> dict[str, Any]:
    return _health.examine(None, options["timeout"], options["expected_gpus"], options["thresholds"], [])


# In the order in which they run: health comes after the active test, to see the errors that load provokes.
PROBES: dict[str, Callable[[dict[str, Any]], Any]] = {
    probe.__name__: probe
    for probe in (
        *(system, files, packages, gpus, driver, driver_release, docker, shm, images, build, container, releases),
        *(neighbours, readiness, gate, job, network, active, health),
    )
}
