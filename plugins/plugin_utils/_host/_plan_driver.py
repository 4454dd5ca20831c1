"""Decides what the metax_driver role does."""

from __future__ import annotations

import re
from typing import Any

from ...module_utils._base._errors import Refusal
from ...module_utils._base._versions import is_release
from ...module_utils._driver._driver_store import PACKAGE
from ...module_utils._driver._kernel_module import options_text
from ...module_utils._gpu._hardware import is_stale
from .._core._plan import Node, Plan, Run
from .._core._settings import Settings
from .._image import _recipe
from . import _driver, _platforms
from ._driver import REPOSITORY

UPGRADE = "playbooks/upgrade_driver.yml"


def probes(settings: Settings, run: Run) -> dict[str, Any]:
    _driver.pinned_version(settings)
    _platforms.check(settings)
    return {
        "system": {},
        "gpus": {},
        "driver": {"timeout": settings["metax_smi_timeout"], "parameters": list(_driver.parameters(settings))},
        "packages": {"names": [PACKAGE, *settings["metax_driver_packages"]]},
        "files": {"paths": list(_platforms.repository_paths(REPOSITORY).values())},
    }


def _step(result: Plan, step: str, description: str) -> None:
    result.add("steps", [*result.arguments.get("steps", []), step], description)


def _install(settings: Settings, node: Node, result: Plan) -> None:
    platform, packages = _platforms.identify(settings, node["system"]), _driver.build_packages(settings, node)
    version = _driver.pinned_version(settings) or _recipe.maca_in_name(settings["swift_image_ref"] or "")
    version = version or _recipe.resolve(settings)["pins"].get("maca")
    if not version:
        raise Refusal("The base image's name does not say which driver it needs", "Set metax_driver_version.")
    if _driver.files(settings):
        result.arguments["send"] = _driver.files_to_send(settings)
        _step(result, "files", f"install driver {version} from metax_driver_files")
    else:
        remedy = "Set metax_driver_version to a release that is on offer."
        packages.append(_platforms.package(PACKAGE, remedy, version=version, last=True))
    arguments = _platforms.installation(settings, platform, packages, _driver.repository(settings, platform))
    result.add("install", arguments, f"install {', '.join(item['name'] for item in packages)} {version}")


def _rebuild(settings: Settings, node: Node, result: Plan) -> None:
    platform = _platforms.identify(settings, node["system"])
    result.arguments["install"] = _platforms.installation(
        settings, platform, _driver.build_packages(settings, node), None
    )
    _step(result, "rebuild", f"build the module for kernel {platform.kernel}")


def _keep_repository(settings: Settings, node: Node, result: Plan) -> None:
    platform = _platforms.identify(settings, node["system"])
    source = _driver.repository(settings, platform)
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


def pending(settings: Settings, node: Node) -> list[str]:
    """What only upgrade_driver.yml may change."""
    driver, wanted, parameters = node["driver"], _driver.pinned_version(settings), _driver.parameters(settings)
    found = ["a change of the driver is unfinished"] if driver["unfinished"] else []
    if wanted and not is_release(driver["release"] or "", wanted):
        found.append(f"driver {driver['release'] or 'of an unknown release'} is installed, {wanted} is wanted")
    if is_stale(driver):
        versions = f"kernel module {driver['loaded_version']} is loaded, {driver['installed_version']} is installed"
        found.append(f"a reload or reboot is pending: {versions}")
    dropped = set(re.findall(r"(\w+)=", driver["options"])) - set(parameters)
    if driver["loaded"] and (dropped or driver["parameters"] != parameters):
        changes = [f"{name} is {value}" for name, value in driver["parameters"].items() if value != parameters[name]]
        found.append(f"the module's parameters differ: {', '.join(changes + sorted(dropped))}")
    return found


def _tidy(settings: Settings, node: Node, result: Plan) -> None:
    driver, parameters = node["driver"], _driver.parameters(settings)
    loose = [
        name for name in settings["metax_driver_packages"] if name in node["packages"] and name not in driver["held"]
    ]
    if loose and settings["metax_driver_hold"]:
        _step(result, "hold", f"hold {', '.join(loose)}")
    # Options that were never tried could keep a working module from loading at the next boot.
    if driver["options"] != options_text(parameters) and not (driver["loaded"] and pending(settings, node)):
        _step(result, "options", "write the module's options")


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    driver, result = node["driver"], Plan()
    if not node["gpus"]["pci"]:
        raise Refusal(
            "This host has no MetaX PCI device (vendor id 9999)",
            "Nothing was changed. Take it out of the GPU group, or look for its cards with 'lspci -d 9999:'.",
        )
    result.arguments["driver"] = _driver.argument(settings, node)
    has_module = driver["installed"] or driver["loaded"]
    if driver["unfinished"]:
        result.tell("deferred", "a change of the driver is unfinished", UPGRADE)
        return result
    if driver["installed"] is False and (driver["has_sources"] or (driver["release"] and not driver["loaded"])):
        _rebuild(settings, node, result)
    elif not has_module:
        _install(settings, node, result)
    elif _platforms.has_repository(REPOSITORY, node):
        _keep_repository(settings, node, result)
    _tidy(settings, node, result)
    if driver["loaded"]:
        _prove(node)
    else:
        result.add("load", True, "load the kernel module metax")
    if driver["smi_path"] and not driver["smi_on_path"]:
        result.add("link", driver["smi_path"], "link /usr/bin/mx-smi")
    for reason in pending(settings, node) if has_module else []:
        result.tell("pending", reason, UPGRADE)
    return result
