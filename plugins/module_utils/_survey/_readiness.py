"""Read-only looks at what would stand in the way of site.yml."""

from __future__ import annotations

import os
import pwd
import re
import tempfile
from contextlib import suppress
from pathlib import Path

from .._base import _processes, _room
from .._base._files import read_text
from .._base._process import run, which
from .._docker import _images
from .._gpu import _hardware
from .._packages._installed import managers
from .._packages._package_managers import MANAGERS

SECURE_BOOT = Path("/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c")
CAP_SYS_ADMIN = 1 << 21


def _secure_boot() -> bool:
    with suppress(FileNotFoundError):
        return SECURE_BOOT.read_bytes()[-1:] == b"\x01"
    return False


def _is_on(setting: str, texts: list[str]) -> bool:
    """logind's main file shows the built-in default as a comment. Upstream's is yes."""
    text = "\n".join(texts)
    values = re.findall(rf"^\s*{setting}\s*=\s*(\w+)", text, re.MULTILINE)
    values = values or re.findall(rf"^#{setting}=(\w+)", text, re.MULTILINE) or ["yes"]
    return values[-1].lower() in ("yes", "y", "true", "t", "on", "1")


def _users(setting: str, texts: list[str]) -> list[str]:
    users: list[str] = []
    for line in re.findall(rf"^[ \t]*{setting}[ \t]*=(.*)", "\n".join(texts), re.MULTILINE):
        users = [*users, *line.split()] if line.strip() else []
    return users


def removes_ipc(texts: list[str]) -> bool:
    return _is_on("RemoveIPC", texts)


def kills_processes_of(user: str, texts: list[str]) -> bool:
    if user in (_users("KillExcludeUsers", texts) or ["root"]):
        return False
    only = _users("KillOnlyUsers", texts)
    return user in only if only else _is_on("KillUserProcesses", texts)


def _login_user() -> str:
    """The kernel remembers it through sudo and su."""
    with suppress(KeyError, ValueError, OverflowError):
        return pwd.getpwuid(int(read_text("/proc/self/loginuid") or "")).pw_name
    return os.environ.get("SUDO_USER", "root")


def _logind_files() -> list[str]:
    roots = [Path(prefix) / "systemd" for prefix in ("/usr/lib", "/run", "/etc")]
    drop_ins = {path.name: path for root in roots for path in root.glob("logind.conf.d/*.conf")}
    paths = [*(root / "logind.conf" for root in roots), *(drop_ins[name] for name in sorted(drop_ins))]
    return [read_text(path) or "" for path in paths]


def _headers_on_offer(package: str | None, refresh_timeout: int, sources: list[str]) -> bool | None:
    """Asks the repositories with package lists of its own, so that the node's stay as they are."""
    kind = next(iter(managers()), None)
    if kind is None:
        return None
    name = _hardware.headers_package(package, kind, os.uname().release)
    with tempfile.TemporaryDirectory() as scratch:
        manager = MANAGERS[kind](2 * refresh_timeout, refresh_timeout, scratch, sources)
        manager.refresh(None, None)
        return bool(manager.versions(name))


def _acs_bridges() -> int | None:
    done = run(["lspci", "-vvv"], 20)
    return len(re.findall(r"ACSCtl:.*SrcValid\+", done.stdout)) if done.ok else None


def readiness(
    headers_package: str | None, refresh_timeout: int, sources: list[str], offline: bool
) -> dict[str, object]:
    capabilities = re.findall(r"^CapBnd:\s*(\w+)", read_text("/proc/self/status") or "", re.MULTILINE)
    needs_headers = not offline and not _hardware.has_headers() and not _hardware.kernel_module()["installed"]
    has_logind, logind, user = bool(which("loginctl")), _logind_files(), _login_user()
    return {
        "secure_boot": _secure_boot(),
        "unprivileged_container": not int(capabilities[0], 16) & CAP_SYS_ADMIN,
        "rootless_process": any(item.name == "rootlesskit" for item in _processes.living()),
        "headers_on_offer": _headers_on_offer(headers_package, refresh_timeout, sources) if needs_headers else True,
        "free_bytes": {folder: _room.free_bytes(folder) for folder in _images.folders()},
        "removes_ipc": has_logind and removes_ipc(logind),
        "killed_user": user if has_logind and kills_processes_of(user, logind) else None,
        "iommu": any(Path("/sys/class/iommu").glob("*")),
        "acs_bridges": _acs_bridges(),
    }
