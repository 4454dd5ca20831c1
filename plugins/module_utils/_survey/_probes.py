"""Looks at a node that change nothing. Each takes the options that a plan passes, and decides nothing."""

from __future__ import annotations

import hashlib
import json
import os
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Callable, Mapping

from .._base import _state
from .._base._errors import Refusal
from .._base._files import is_locked, read_text
from .._base._process import which
from .._container import _compose, _verification
from .._docker import _daemon_config, _engine, _images
from .._docker._labels import CONTAINER, RELEASE
from .._driver import _kernel_module
from .._gpu import _hardware, _health, _smi_runner
from .._packages import _package_holds
from .._safety import _gate, _hold, _journal, _lease
from ._survey import Survey

CLI_PLUGIN_FOLDERS = [
    f"/usr/{prefix}{lib}/docker/cli-plugins" for prefix in ("local/", "") for lib in ("lib", "libexec")
]


def system(_survey: Survey) -> dict[str, object]:
    pairs = re.findall(r"^(\w+)=(.*)$", read_text("/etc/os-release") or "", re.MULTILINE)
    return {
        "os_release": {key: value.strip().strip("\"'") for key, value in pairs},
        "machine": os.uname().machine,
        "kernel": os.uname().release,
        "manager": "apt" if which("apt-get") else "dnf",
    }


def files(survey: Survey) -> dict[str, object]:
    """Checksums only: a repository file may hold a password."""
    ours = _state.load("repositories").values()
    texts = {path: read_text(path) or ("" if path in ours else None) for path in survey.asked["files"]["paths"]}
    return {path: hashlib.sha256(text.encode()).hexdigest() for path, text in texts.items() if text is not None}


def packages(survey: Survey) -> dict[str, str]:
    return survey.packages()


def gpus(_survey: Survey) -> dict[str, object]:
    return {
        "pci": _hardware.pci_gpus(),
        "groups": sorted({node.stat().st_gid for node in _hardware.device_nodes()} - {0}),
        "devices": [path for path in ("/dev/dri", "/dev/mxcd", "/dev/infiniband") if os.path.exists(path)],
    }


def driver(survey: Survey) -> dict[str, object]:
    module, path, journal = survey.driver(), _smi_runner.locate(), _journal.of_driver()
    reading = survey.table()
    return {
        **module,
        "has_sources": any(Path("/usr/src").glob("metax-linux-*/dkms.conf")),
        "held": _package_holds.held(),
        "options": read_text(_kernel_module.OPTIONS) or "",
        "parameters": _kernel_module.parameters(survey.asked["driver"]["parameters"]),
        "unfinished": journal.drained or not journal.is_settled,
        "headers": _hardware.has_headers(),
        "smi_path": path,
        # Other folders are on root's PATH, but not on everybody's.
        "smi_on_path": any(os.path.exists(f"{folder}/mx-smi") for folder in ("/usr/bin", "/usr/local/bin")),
        "smi_answers": reading.answered,
        "smi_problems": [item["message"] for item in reading.problems],
    }


def driver_release(survey: Survey) -> object:
    return survey.driver()["release"]


def _engine_info() -> tuple[dict[str, object] | None, str | None]:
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


def docker(survey: Survey) -> dict[str, object]:
    info, error = _engine_info()
    differing = _daemon_config.differing_keys(_daemon_config.load(), survey.asked["docker"]["daemon_options"])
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


def shm(_survey: Survey) -> dict[str, object]:
    mounted = os.statvfs("/dev/shm")
    lines = re.findall(r"^[ \t]*[^#\s]\S*[ \t]+/dev/shm/?[ \t].*", read_text("/etc/fstab") or "", re.MULTILINE)
    return {
        "bytes": mounted.f_blocks * mounted.f_frsize,
        "memory_bytes": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        "fstab_line": lines[-1] if lines else None,
    }


def images(survey: Survey) -> dict[str, object]:
    return {reference: _images.describe(reference) for reference in survey.asked["images"]["references"]}


def build(survey: Survey) -> dict[str, object]:
    return {"running": is_locked(Path(survey.asked["build"]["folder"]) / "lock")}


def container(survey: Survey) -> dict[str, object] | None:
    options = survey.asked["container"]
    name, check = options["name"], options["check"]
    state = _state.load(_state.of_container(name))
    found = _engine.container(name) if _engine.is_present() else None
    if found is None:
        return None
    count = options["gpus"] or len(_hardware.pci_gpus())
    return {
        "ours": found.is_ours_as(name),
        "release": found.release or None,
        "image": found.image,
        "running": found.running,
        "gpus": found.gpus,
        "devices": found.devices,
        "verified": state.get("verified") == _verification.receipt(found, check["command"], check["smoke"], count),
        "has_compose": _compose.is_current(name, found.inspected),
    }


def neighbours(survey: Survey) -> dict[str, list[str]]:
    """The GPUs of our other current containers; none stands for all."""
    if not _engine.is_present():
        return {}
    listed = _engine.call("GET", "/containers/json", all=1, filters=json.dumps({"label": [RELEASE]}))
    names = {entry["Labels"].get(CONTAINER) for entry in listed} - {survey.asked["neighbours"]["name"], None}
    found = {name: _engine.container(name) for name in names}
    return {name: item.gpus for name, item in found.items() if item and item.is_ours_as(name)}


def releases(survey: Survey) -> dict[str, object]:
    _state.check_all()
    name = survey.asked["releases"]["name"]
    record, journal = _state.load(_state.of_container(name)), _journal.of_container(name)
    previous = _engine.container(record["previous"]) if "previous" in record and _engine.is_present() else None
    return {
        "rejected": record.get("rejected", []),
        "last": record.get("last"),
        "previous": previous.release if previous else None,
        "cut_off": bool(journal.entries) or (journal.drained and not journal.doubt),
        "unproven": journal.doubt,
        "lock": _lease.other_holder(),
    }


def gate(survey: Survey) -> dict[str, object]:
    options = survey.asked["gate"]
    policy, purposes = _gate.Policy.parse(options), {item.value: item for item in _gate.Purpose}
    purpose = options.get("purpose") or "status"
    if purpose not in purposes:
        raise Refusal(f"The gate knows no purpose called {purpose}", f"Choose from {', '.join(purposes)}.")
    found = _engine.container(policy.scope.container) if options.get("scoped") and _engine.is_present() else None
    verdict = _gate.ask(policy, purposes[purpose], _gate.scope_of(found) if found else None)
    return {"state": verdict.state, "reason": verdict.reason, "hold": _hold.current()}


def health(survey: Survey) -> dict[str, object]:
    standard = survey.standard()
    return _health.assess(*survey.gpus(), standard.expected_gpus, standard.thresholds, [])


# The node compiles what it imports on every call, so the rare probes import their code themselves.


def readiness(survey: Survey) -> dict[str, object]:
    from . import _readiness

    options = survey.asked["readiness"]
    return _readiness.readiness(options["headers_package"], options["refresh_timeout"], options["sources"])


def job(survey: Survey) -> dict[str, object]:
    from .._job import _jobs

    options = survey.asked["job"]
    return _jobs.survey(options["name"], options["container"], options["tool"], options["request"])


def network(survey: Survey) -> dict[str, object]:
    from .._job import _network

    return _network.survey(survey.asked["network"]["address"])


def active(survey: Survey) -> dict[str, object]:
    from .._container import _active_test

    options = survey.asked["active"]
    guards = _gate.Policy.parse(options["gate"]), _lease.Lease(**options.get("lease") or {})
    return _active_test.run(
        _active_test.ActiveTest(*guards, options["program"], options["timeout"], options["least_share"])
    )


# In the order in which they run. Health comes after the active test, to see the errors that load provokes, and the
# driver after health, whose reading it shares.
PROBES: dict[str, Callable[[Survey], object]] = {
    probe.__name__: probe
    for probe in (
        *(system, files, packages, gpus, docker, shm, images, build, container, releases, neighbours, readiness),
        *(gate, job, network, active, health, driver, driver_release),
    )
}


def run(asked: Mapping[str, Any]) -> dict[str, object]:
    """Runs the probes that are asked for. One that is refused costs only its own answer."""
    unknown = sorted(set(asked) - set(PROBES))
    if unknown:
        raise Refusal(f"There is no probe called {unknown[0]}", f"Choose from {', '.join(PROBES)}.")
    shared, node, refusals = Survey(asked), {}, {}
    memory: _engine.Memory = {}
    for name in filter(asked.__contains__, PROBES):
        try:
            # The active test acts, so its gate must see the node as it is then.
            with _engine.remembering(None if name == "active" else memory):
                node[name] = PROBES[name](shared)
        except Refusal as refusal:
            refusals[name] = str(refusal)
    return {"node": node, "refusals": refusals}
