"""Decides what the metax_driver role does."""

from __future__ import annotations

from typing import Any

from ..module_utils._errors import Refusal
from ..module_utils._versions import is_release, numbers
from . import _platforms, _recipe, _values
from ._plan import Node, Plan, Run
from ._platforms import Platform
from ._settings import Settings

PACKAGE = "metax-driver"
REPOSITORY = "gpufleet-metax-driver"


def pinned_version(settings: Settings) -> str | None:
    if settings["metax_driver_version"] is None:
        return None
    version = _values.version("metax_driver_version", settings["metax_driver_version"]).removeprefix("v")
    return _values.matching("metax_driver_version", version, r"\d+(\.\d+){1,3}", '"3.8.0" or "3.8.0.10"')


def probes(settings: Settings, run: Run) -> dict[str, Any]:
    pinned_version(settings)
    _platforms.check(settings)
    return {
        "system": {},
        "gpus": {},
        "driver": {"timeout": settings["metax_smi_timeout"]},
        "packages": {"names": [PACKAGE]},
        "files": {"paths": list(_platforms.repository_paths(REPOSITORY).values())},
    }


def _repository(settings: Settings, platform: Platform) -> dict[str, Any] | None:
    if not settings["metax_driver_add_repository"]:
        return None
    base, own = settings["metax_repository_url"], settings["metax_driver_repository_url"]
    if platform.manager == "apt":
        url, key_url = f"{base}/r/metax-driver-ubuntu", settings["metax_driver_key_url"] or f"{base}/public.gpg.key"
    else:
        url, key_url = f"{base}/r/metax-driver-centos-{platform.machine}", settings["metax_rpm_key_url"]
    variable = "metax_driver_repository_url" if own else "metax_repository_url"
    return _platforms.repository(platform, REPOSITORY, variable, own or url, key_url, "stable main")


def _headers_package(settings: Settings, platform: Platform) -> str:
    stem = "linux-headers" if platform.manager == "apt" else "kernel-devel"
    return str(settings["metax_driver_headers_package"] or f"{stem}-{platform.kernel}")


def _install(settings: Settings, node: Node, result: Plan) -> None:
    platform = _platforms.identify(settings, node["system"])
    version = pinned_version(settings) or _recipe.maca_in_name(settings["swift_image_ref"] or "")
    version = version or _recipe.resolve(settings)["pins"].get("maca")
    if not version:
        raise Refusal("The base image's name does not say which driver it needs", "Set metax_driver_version.")
    packages = []
    if not node["driver"]["headers"]:
        remedy = (
            f"The driver needs the kernel headers of the running kernel, {platform.kernel}. Add a repository that has "
            "them, boot a kernel whose headers are on offer, or set metax_driver_headers_package."
        )
        packages.append(_platforms.package(_headers_package(settings, platform), remedy))
    remedy = "Add a repository that has it (dkms is in EPEL on RHEL-likes), or set metax_driver_build_packages."
    packages += [_platforms.package(name, remedy) for name in settings["metax_driver_build_packages"]]
    remedy = "Set metax_driver_version to a release that is on offer."
    packages.append(_platforms.package(PACKAGE, remedy, version=version, last=True))
    arguments = _platforms.installation(settings, platform, packages, _repository(settings, platform))
    result.add("install", arguments, f"install {', '.join(item['name'] for item in packages)} {version}")


def _keep_repository(settings: Settings, node: Node, result: Plan) -> None:
    platform = _platforms.identify(settings, node["system"])
    source = _repository(settings, platform)
    if source and _platforms.has_drifted(source, node):
        result.add("install", _platforms.installation(settings, platform, [], source), f"rewrite {source['path']}")


def _prove(node: Node) -> None:
    missing = [path for path in ("/dev/mxcd", "/dev/dri") if path not in node["gpus"]["devices"]]
    if missing:
        cause = f"The metax module is loaded, but {' and '.join(missing)} did not appear"
        raise Refusal(cause, "Read the kernel log (dmesg); a first installation may need a reboot.")
    if not node["driver"]["smi_answers"]:
        cause = f"The metax module is loaded, but {node['driver']['smi_problems'][0]}"
        raise Refusal(cause, "Check that the package mxsmt is installed, and read the kernel log (dmesg).")


def _report_versions(settings: Settings, node: Node, result: Plan) -> None:
    driver, wanted, release = node["driver"], pinned_version(settings), node["packages"].get(PACKAGE)
    if wanted and not release:
        result.tell("note", f"The driver is not from the package {PACKAGE}, so it cannot be compared with {wanted}.")
    elif wanted and not is_release(release, wanted):
        result.tell("pending", f"driver {release} is installed, {wanted} is wanted", "change the driver when idle")
    loaded, on_disk = driver["loaded_version"], driver["installed_version"]
    if loaded and on_disk and numbers(loaded) != numbers(on_disk):
        result.tell("pending", f"kernel module {loaded} is loaded, {on_disk} is installed", "reboot when idle")


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    driver, result = node["driver"], Plan()
    if not node["gpus"]["pci"]:
        raise Refusal(
            "This host has no MetaX PCI device (vendor id 9999)",
            "Nothing was changed. Take it out of the GPU group, or look for its cards with 'lspci -d 9999:'.",
        )
    has_module = driver["installed"] or driver["loaded"]
    if not has_module and PACKAGE in node["packages"]:
        raise Refusal(
            f"{PACKAGE} is installed, but there is no metax module for the running kernel, {node['system']['kernel']}",
            "Install that kernel's headers and run 'dkms autoinstall', or boot a kernel that has the module.",
        )
    if not has_module:
        _install(settings, node, result)
    elif _platforms.has_repository(REPOSITORY, node):
        _keep_repository(settings, node, result)
    if driver["loaded"]:
        _prove(node)
    else:
        result.add("load", True, "load the kernel module metax")
    if driver["smi_path"] and not driver["smi_on_path"]:
        result.add("link", driver["smi_path"], "link /usr/bin/mx-smi")
    if has_module:
        _report_versions(settings, node, result)
    return result
