"""The probes of the host itself: its system, packages, driver and engine."""

from __future__ import annotations

import hashlib
import os
import re
import site
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from .._base import _state
from .._base._files import read_text
from .._base._merge import merged
from .._base._process import run, which
from .._docker import _daemon, _daemon_config, _engine, _storage, _units
from .._driver import _kernel_module
from .._gpu import _hardware, _smi_runner
from .._packages import _installed, _package_holds
from .._safety import _journal, _lease
from ._survey import Survey

CLI_PLUGIN_FOLDERS = [
    f"/usr/{prefix}{lib}/docker/cli-plugins" for prefix in ("local/", "") for lib in ("lib", "libexec")
]
SNAP = Path("/snap/docker/current")


def parse_os_release(text: str) -> dict[str, str]:
    pairs = re.findall(r"""^[ \t\ufeff]*(\w+)=("[^"\n]*"|'[^'\n]*'|[^#\n]*)""", text, re.MULTILINE)
    return {key: value.strip().strip("\"'") for key, value in pairs}


def _python() -> dict[str, object]:
    default = re.search(r"3\.\d+$", os.path.realpath("/usr/bin/python3"))
    return {
        "path": sys.executable,
        "version": f"{sys.version_info.major}.{sys.version_info.minor}",
        "default_version": default[0] if default else None,
        "sees_packages": any(folder.startswith("/usr/lib") for folder in site.getsitepackages()),
    }


def system(_survey: Survey) -> dict[str, object]:
    managers = _installed.managers()
    return {
        "os_release": parse_os_release(read_text("/etc/os-release") or read_text("/usr/lib/os-release") or ""),
        "machine": os.uname().machine,
        "kernel": os.uname().release,
        "manager": managers[0] if managers else "dnf",
        "managers": managers,
        "python": _python(),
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


def _held() -> list[str]:
    """Holds that are lifted for an installer still count while its operation lives, so that nobody puts them back."""
    lifted = _state.load(_package_holds.RECORD).get("lifted", [])
    return _package_holds.held() + (lifted if lifted and _lease.other_holder() else [])


def driver(survey: Survey) -> dict[str, object]:
    module, path, journal = survey.driver(), _smi_runner.locate(), _journal.of_driver()
    reading = survey.table()
    return {
        **module,
        "has_sources": any(Path("/usr/src").glob("metax-linux-*/dkms.conf")),
        "held": _held(),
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


def _engine_info() -> tuple[dict[str, object] | None, _engine.EngineError | None]:
    try:
        info = _engine.call("GET", "/info")
    except _engine.EngineError as error:
        return None, error
    return {
        "version": info.get("ServerVersion"),
        "root": info.get("DockerRootDir"),
        "storage_driver": info.get("Driver"),
        "storage": _storage.in_force(info),
        "has_containers": bool(info.get("Containers")),
        "holds_data": bool(info.get("Containers") or info.get("Images")),
        "rootless": "name=rootless" in (info.get("SecurityOptions") or []),
        "swarm": (info.get("Swarm") or {}).get("LocalNodeState", "inactive") not in ("inactive", ""),
    }, None


def _other_engine(info: dict[str, object] | None) -> str | None:
    """What has taken Docker's place, and reads neither our daemon.json nor our certificates."""
    if "podman" in os.path.realpath(_engine.socket_path()):
        return "podman"
    if info:
        with suppress(_engine.EngineError):
            if "Podman" in str(_engine.call("GET", "/version").get("Components")):
                return "podman"
    in_snap = str((info or {}).get("root")).startswith("/var/snap/")
    return "snap" if in_snap or (SNAP.exists() and not _units.Service(_daemon.UNIT).is_installed) else None


def _stopped_version() -> str | None:
    found = re.search(r"version (\d[^\s,]*)", run(["dockerd", "--version"], 20).stdout)
    return found[1] if found else None


def _is_unused() -> bool:
    """Only the default folder can tell: another may be empty because its disk is not mounted."""
    settings = {*_daemon_config.load(), *_daemon.next_flags()}
    return not settings.intersection(_storage.KEYS) and not any(Path(_storage.DATA_ROOT).glob("*"))


def _daemon_file(wanted: dict[str, object]) -> dict[str, object]:
    current = _daemon_config.load()
    ours, foreign = _daemon_config.clashes(current, wanted)
    kept = {key: value for key, value in current.items() if key not in ours}
    differing = _daemon_config.differing_keys(kept, wanted)
    flags = _daemon.flags() if differing else {}
    flagged = _daemon.clashes({key: wanted[key] for key in differing}, flags)
    result = merged(kept, {key: value for key, value in wanted.items() if key not in flagged})
    return {
        "differing_keys": differing,
        "flag_keys": list(flagged),
        "other_file": _daemon_config.other_file(flags),
        "our_clashes": ours,
        "foreign_clashes": foreign,
        "storage": _storage.settings_in(current),
        "has_failed": bool(differing) and _daemon_config.has_failed(result),
        "unwatched": _daemon_config.trial().is_unwatched,
        "awaiting_restart": _daemon_config.awaiting_restart(),
    }


def docker(survey: Survey) -> dict[str, object]:
    info, error = _engine_info()
    installed = bool(info or which("dockerd"))
    return {
        "engine": info,
        "error": error and error.cause,
        "installed": installed,
        "version": info["version"] if info else _stopped_version() if installed else None,
        "is_silent": bool(error and (error.timed_out or (installed and _daemon.is_active()))),
        "is_unused": not info and _is_unused(),
        "other_engine": _other_engine(info),
        "cli": bool(which("docker")),
        "buildx": any(os.path.exists(f"{folder}/docker-buildx") for folder in CLI_PLUGIN_FOLDERS),
        "requests": find_spec("requests") is not None,
        **_daemon_file(survey.asked["docker"]["daemon_options"]),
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
    return _readiness.readiness(
        options["headers_package"], options["refresh_timeout"], options["sources"], options.get("offline", False)
    )
