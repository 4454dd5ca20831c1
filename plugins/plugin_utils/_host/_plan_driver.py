"""Decides what the metax_driver role does."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ...module_utils._base._errors import Refusal
from ...module_utils._base._versions import is_release
from ...module_utils._driver._kernel_module import options_text, running, unknown_version
from ...module_utils._gpu._hardware import is_stale
from .._core._answers import Node, Probes
from .._core._outcome import NextStep, State
from .._core._plan import Plan, Step
from .._core._run import Run
from .._core._settings import Variables
from .._image._recipe import WantedImage
from . import _driver, _platforms
from ._driver import PACKAGE, REPOSITORY, WantedDriver

UPGRADE = NextStep(playbook="upgrade_driver")


@dataclass(frozen=True)
class Settings:
    driver: WantedDriver
    # A node without a driver gets the one that this image needs.
    image: WantedImage
    smi_timeout: int

    @classmethod
    def read(cls, given: Variables) -> Settings:
        return cls(given.read(WantedDriver), given.read(WantedImage), given["metax_smi_timeout"])


def questions(wanted: WantedDriver, smi_timeout: int) -> Probes:
    """With a timeout of 0, mx-smi is asked for nothing but a version that sysfs lacks."""
    return {
        "system": {},
        "gpus": {},
        "driver": {"timeout": smi_timeout, "parameters": list(wanted.parameters)},
        "packages": {"names": [PACKAGE, "dkms", *wanted.packages]},
        "files": {"paths": list(_platforms.repository_paths(REPOSITORY).values())},
    }


def probes(settings: Settings, run: Run) -> Probes:
    return questions(settings.driver, settings.smi_timeout)


def _step(result: Plan, step: str, description: str) -> None:
    result.add("steps", [*result.arguments.get("steps", []), step], description)


def _install(settings: Settings, node: Node, result: Plan) -> None:
    wanted, image = settings.driver, settings.image
    platform = _platforms.identify(wanted.packaging, node["system"])
    packages = _driver.build_packages(wanted, platform, node)
    version = _driver.first_release(wanted, image)
    if wanted.files:
        result.arguments |= _driver.delivery(wanted)
        _step(result, "files", f"install driver {version} from metax_driver_files")
    else:
        remedy = "Set metax_driver_version to a version that is on offer."
        packages.append(_platforms.package(PACKAGE, remedy, version=version, last=True))
    step = _driver.installation(wanted, platform, packages, _driver.repository(wanted, platform))
    result.add("install", step, f"install {_platforms.names_of(packages)} {version}")


def _rebuild(wanted: WantedDriver, node: Node, result: Plan) -> None:
    platform = _platforms.identify(wanted.packaging, node["system"])
    packages = _driver.build_packages(wanted, platform, node)
    result.arguments["install"] = _driver.installation(wanted, platform, packages, None)
    _step(result, "rebuild", f"build the module for kernel {platform.kernel}")


def _keep_repository(wanted: WantedDriver, node: Node, result: Plan) -> None:
    platform = _platforms.identify(wanted.packaging, node["system"])
    source = _driver.repository(wanted, platform)
    if source and _platforms.has_drifted(source, node):
        result.add("install", _driver.installation(wanted, platform, [], source), f"rewrite {source['path']}")


def _prove(node: Node) -> None:
    missing = [path for path in ("/dev/mxcd", "/dev/dri") if path not in node["gpus"]["devices"]]
    if missing:
        cause = f"The metax module is loaded, but {' and '.join(missing)} did not appear"
        raise Refusal(cause, "Read the kernel log (dmesg); a first installation may need a reboot.")
    if not node["driver"]["smi_answers"]:
        cause = f"The metax module is loaded, but {node['driver']['smi_problems'][0]}"
        raise Refusal(cause, "Check that the package mxsmt is installed, and read the kernel log (dmesg).")


def pending(settings: WantedDriver, node: Node) -> list[str]:
    """What only upgrade_driver.yml may change."""
    driver, wanted, parameters = node["driver"], settings.version, settings.parameters
    found = ["a change of the driver is unfinished"] if driver["unfinished"] else []
    if wanted and not is_release(driver["release"] or "", wanted):
        found.append(f"driver {driver['release'] or 'of an unknown version'} is installed, {wanted} is wanted")
    if is_stale(dict(driver)):
        versions = f"kernel module {driver['loaded_version']} is loaded, {driver['installed_version']} is installed"
        found.append(f"a reload or reboot is pending: {versions}")
    dropped = set(re.findall(r"(\w+)=", driver["options"])) - set(parameters)
    if driver["loaded"] and (dropped or driver["parameters"] != parameters):
        changes = [f"{name} is {value}" for name, value in driver["parameters"].items() if value != parameters[name]]
        found.append(f"the module's parameters differ: {', '.join(changes + sorted(dropped))}")
    return found


def _hold(settings: WantedDriver, node: Node, result: Plan) -> None:
    loose = [name for name in settings.packages if name in node["packages"] and name not in node["driver"]["held"]]
    if loose and settings.hold:
        _step(result, "hold", f"hold {', '.join(loose)}")


def _setup(wanted: WantedDriver, node: Node, result: Plan) -> Step:
    steps = [*result.arguments.get("steps", []), "hold"]
    return Step("metax_driver_setup", {"steps": steps, "driver": _driver.argument(wanted, node)})


def _tidy(settings: WantedDriver, node: Node, result: Plan) -> None:
    driver, parameters = node["driver"], settings.parameters
    _hold(settings, node, result)
    # Options that were never tried could keep a working module from loading at the next boot.
    if driver["options"] != options_text(parameters) and not (driver["loaded"] and pending(settings, node)):
        _step(result, "options", "write the module's options")


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    wanted, driver, result = settings.driver, node["driver"], Plan("driver")
    if not node["gpus"]["pci"]:
        raise Refusal(
            "This node has no MetaX PCI device (vendor id 9999)",
            "Nothing was changed. Take it out of the GPU group, or look for its cards with 'lspci -d 9999:'.",
        )
    has_module = driver["installed"] or driver["loaded"]
    if driver["unfinished"]:
        result.tell(State.DEFERRED, "a change of the driver is unfinished", UPGRADE)
        # A kill may have left the holds lifted, and a busy node can wait long for the rest of the change.
        _hold(wanted, node, result)
        result.arguments["setup"] = _setup(wanted, node, result)
        return result
    if driver["installed"] is False and (driver["has_sources"] or (driver["release"] and not driver["loaded"])):
        _rebuild(wanted, node, result)
    elif not has_module:
        _install(settings, node, result)
    elif _platforms.has_repository(REPOSITORY, node) and not wanted.packaging.offline:
        _keep_repository(wanted, node, result)
    _tidy(wanted, node, result)
    if driver["loaded"]:
        _prove(node)
    else:
        result.add("load", True, "load the kernel module metax")
    if driver["smi_path"] and not driver["smi_on_path"]:
        result.add("link", driver["smi_path"], "link /usr/bin/mx-smi")
    for reason in pending(wanted, node) if has_module else []:
        result.tell(State.PENDING, reason, UPGRADE)
    if not result.work:
        result.tell(State.OK, running(driver["release"], driver["loaded_version"]), minor=True)
    unknown = unknown_version(driver)
    if unknown:
        result.note(f"A pending reload of the driver would go unseen: {unknown}. The test on the GPUs decides.")
    result.arguments["setup"] = _setup(wanted, node, result)
    return result
