"""The driver that the settings ask for."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from .._core._plan import Node
from .._core._settings import Settings
from . import _platforms

REPOSITORY = "gpufleet-metax-driver"


def _file(entry: dict[str, Any]) -> dict[str, Any]:
    if set(entry) != {"src", "sha256"}:
        raise Refusal("An entry of metax_driver_files has the wrong keys", "Give src and sha256.")
    remote = "://" in str(entry["src"])
    src = _values.url("metax_driver_files", entry["src"]) if remote else str(Path(entry["src"]).expanduser().absolute())
    name = _values.matching("A file in metax_driver_files", Path(src).name, r"\w[\w.+~-]*\.(run|deb|rpm)", "x.run")
    checksum = str(entry["sha256"]).lower().removeprefix("sha256:")
    _values.matching(f"The sha256 of {name} in metax_driver_files", checksum, "[0-9a-f]{64}", "sha256sum prints it")
    return {"src": src, "name": name, "sha256": checksum, "remote": remote}


def files(settings: Settings) -> list[dict[str, Any]]:
    found = [_file(entry) for entry in settings["metax_driver_files"]]
    if len(found) > 1 and any(item["name"].endswith(".run") for item in found):
        raise Refusal("metax_driver_files has a .run file beside others", "Give one .run file, or packages alone.")
    return found


def files_to_send(settings: Settings) -> list[dict[str, Any]]:
    for item in files(settings):
        if not item["remote"] and not Path(item["src"]).is_file():
            raise Refusal(f"metax_driver_files names {item['src']}, which is not on the controller", "Correct it.")
    return files(settings)


def pinned_version(settings: Settings) -> str | None:
    names = " ".join(item["name"] for item in files(settings))
    in_name = re.search(r"metax-driver[-_](?:mxc500-)?(\d+(?:\.\d+){3})", names)
    version = settings["metax_driver_version"]
    if version is not None:
        version = _values.version("metax_driver_version", version).removeprefix("v")
        _values.matching("metax_driver_version", version, r"\d+(\.\d+){1,3}", '"3.8.0" or "3.8.0.10"')
    if in_name and not f"{in_name[1]}.".startswith(f"{version or in_name[1]}."):
        raise Refusal(f"metax_driver_version is {version}, but metax_driver_files has {in_name[1]}", "Correct one.")
    if names and not (in_name or version):
        raise Refusal("The names in metax_driver_files do not say which release they are", "Set metax_driver_version.")
    return in_name[1] if in_name else version


def parameters(settings: Settings) -> dict[str, str]:
    given = _values.environment("metax_driver_parameters", settings["metax_driver_parameters"])
    return {
        name: _values.matching(f"metax_driver_parameters.{name}", given[name], r"[\w.,:-]+", "16") for name in given
    }


def repository(settings: Settings, platform: _platforms.Platform) -> dict[str, Any] | None:
    if not settings["metax_driver_add_repository"] or files(settings):
        return None
    base, own = settings["metax_repository_url"], settings["metax_driver_repository_url"]
    if platform.manager == "apt":
        url, key_url = f"{base}/r/metax-driver-ubuntu", settings["metax_driver_key_url"] or f"{base}/public.gpg.key"
    else:
        url, key_url = f"{base}/r/metax-driver-centos-{platform.machine}", settings["metax_rpm_key_url"]
    variable = "metax_driver_repository_url" if own else "metax_repository_url"
    return _platforms.repository(platform, REPOSITORY, variable, own or url, key_url, "stable main")


def build_packages(settings: Settings, node: Node) -> list[dict[str, Any]]:
    platform, packages = _platforms.identify(settings, node["system"]), []
    if not node["driver"]["headers"]:
        stem = "linux-headers" if platform.manager == "apt" else "kernel-devel"
        remedy = (
            f"The driver needs the kernel headers of the running kernel, {platform.kernel}. Add a repository that has "
            "them, boot a kernel whose headers are on offer, or set metax_driver_headers_package."
        )
        packages.append(
            _platforms.package(settings["metax_driver_headers_package"] or f"{stem}-{platform.kernel}", remedy)
        )
    remedy = "Add a repository that has it (dkms is in EPEL on RHEL-likes), or set metax_driver_build_packages."
    return packages + [_platforms.package(name, remedy) for name in settings["metax_driver_build_packages"]]


def argument(settings: Settings, node: Node) -> dict[str, Any]:
    """The `driver` option of the modules."""
    return {
        "manager": node["system"]["manager"],
        "sources": settings["metax_os_sources"],
        "timeout": settings["metax_package_timeout"],
        "refresh_timeout": settings["metax_refresh_timeout"],
        "version": pinned_version(settings),
        "files": {item["name"]: item["sha256"] for item in files(settings)},
        "run_arguments": _values.command("metax_driver_run_arguments", settings["metax_driver_run_arguments"]),
        "names": settings["metax_driver_packages"],
        "hold": settings["metax_driver_hold"],
        "parameters": parameters(settings),
    }
