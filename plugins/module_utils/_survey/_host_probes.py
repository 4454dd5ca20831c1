"""The probes of the host itself: its system, packages, driver and engine."""

from __future__ import annotations

import hashlib
import os
import re
from importlib.util import find_spec
from pathlib import Path

from .._base import _state
from .._base._files import read_text
from .._base._process import which
from .._docker import _daemon_config, _engine
from .._driver import _kernel_module
from .._gpu import _hardware, _smi_runner
from .._packages import _package_holds
from .._safety import _journal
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


def readiness(survey: Survey) -> dict[str, object]:
    # The node compiles what it imports on every call, and this probe is rare.
    from . import _readiness

    options = survey.asked["readiness"]
    return _readiness.readiness(options["headers_package"], options["refresh_timeout"], options["sources"])
