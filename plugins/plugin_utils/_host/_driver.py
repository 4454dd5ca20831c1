"""The driver that the settings ask for."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict
from urllib.parse import unquote

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from ...module_utils._base._versions import driver_for
from ...module_utils._driver._driver_store import INCOMING
from ...module_utils._gpu._hardware import headers_package
from ...module_utils._transfer._manifest import installers_part
from .._core._answers import Node
from .._core._plan import Arguments, Step
from .._core._settings import Variables
from .._image._recipe import WantedImage, maca_in_name
from . import _platforms
from ._platforms import Package, Packaging, Platform, Repository

PACKAGE = "metax-driver"
REPOSITORY = "gpufleet-metax-driver"
# The SR-IOV driver: a host that has it may not find its GPUs.
FORBIDDEN = ["mxgvm"]


class Installer(TypedDict):
    # Without the query of a signed address.
    src: str
    name: str
    sha256: str
    # Whether the node fetches it itself.
    remote: bool


def _file(entry: Mapping[str, str]) -> Installer:
    if set(entry) != {"src", "sha256"}:
        raise Refusal("An entry of metax_driver_files has the wrong keys", "Give src and sha256.")
    src, remote = str(entry["src"]), "://" in str(entry["src"])
    src = _values.signed_url("metax_driver_files", src).bare if remote else str(Path(src).expanduser().absolute())
    name = _values.matching(
        "A file in metax_driver_files",
        unquote(Path(src).name) if remote else Path(src).name,
        r"\w[\w.+~-]*\.(run|deb|rpm)",
        "x.run",
    )
    checksum = _values.checksum(f"The sha256 of {name} in metax_driver_files", entry["sha256"])
    return {"src": src, "name": name, "sha256": checksum, "remote": remote}


def _files(_name: str, entries: list[Mapping[str, str]]) -> list[Installer]:
    found = [_file(entry) for entry in entries]
    if len(found) > 1 and any(item["name"].endswith(".run") for item in found):
        raise Refusal("metax_driver_files has a .run file beside others", "Give one .run file, or packages alone.")
    return found


def queries(name: str, entries: list[Mapping[str, str]]) -> dict[str, str]:
    """The secret part of each installer's address."""
    remote = [entry for entry in entries if _file(entry)["remote"]]
    return {_file(entry)["name"]: _values.signed_url(name, entry["src"]).query for entry in remote}


def _pinned_version(version: str | None, files: list[Installer]) -> str | None:
    names = " ".join(item["name"] for item in files)
    in_name = re.search(r"metax-driver[-_](?:mxc500-)?(\d+(?:\.\d+){3})", names)
    if version is not None:
        version = _values.version("metax_driver_version", version).removeprefix("v")
        _values.matching("metax_driver_version", version, r"\d+(\.\d+){1,3}", '"3.8.0" or "3.8.0.10"')
    if in_name and not f"{in_name[1]}.".startswith(f"{version or in_name[1]}."):
        raise Refusal(
            f"metax_driver_version is {version}, but metax_driver_files has {in_name[1]}", "Correct one of the two."
        )
    if names and not (in_name or version):
        raise Refusal("The names in metax_driver_files do not say which version they are", "Set metax_driver_version.")
    return in_name[1] if in_name else version


def _parameters(name: str, value: Mapping[str, object]) -> dict[str, str]:
    given = _values.environment(name, value)
    return {key: _values.matching(f"{name}.{key}", given[key], r"[\w.,:-]+", "16") for key in given}


@dataclass(frozen=True)
class WantedDriver:
    packaging: Packaging
    vendor_url: str
    rpm_key_url: str | None
    # None adopts whichever is installed.
    version: str | None
    files: list[Installer]
    run_arguments: list[str]
    parameters: dict[str, str]
    add_repository: bool
    repository_url: str | None
    key_url: str | None
    headers_package: str | None
    build_packages: list[str]
    packages: list[str]
    hold: bool

    @classmethod
    def read(cls, given: Variables) -> WantedDriver:
        files = given.parsed("metax_driver_files", _files)
        return given.fill(
            cls,
            "metax_driver_",
            packaging=given.read(Packaging),
            vendor_url=given["metax_repository_url"],
            rpm_key_url=given["metax_rpm_key_url"],
            version=_pinned_version(given["metax_driver_version"], files),
            files=files,
            run_arguments=given.parsed("metax_driver_run_arguments", _values.command),
            parameters=given.parsed("metax_driver_parameters", _parameters),
        )


def files_on_hand(wanted: WantedDriver) -> list[Installer]:
    for item in wanted.files:
        if not item["remote"] and not Path(item["src"]).is_file():
            raise Refusal(f"metax_driver_files names {item['src']}, which is not on the controller", "Correct it.")
    return wanted.files


def delivery(wanted: WantedDriver) -> Arguments:
    """How the installers get to the node."""
    if wanted.packaging.offline:
        return {"bring": installers_part(item["sha256"] for item in wanted.files)} if wanted.files else {}
    remote = [item for item in files_on_hand(wanted) if item["remote"]]
    arguments = {"files": remote, "to": str(INCOMING), "timeout": wanted.packaging.package_timeout}
    download = {"download": Step("metax_download", arguments, {"queries": "metax_driver_files"})} if remote else {}
    return {"send": [item for item in wanted.files if not item["remote"]], **download}


def first_release(wanted: WantedDriver, image: WantedImage) -> str:
    """For a node without a driver."""
    version = wanted.version or driver_for(maca_in_name(image.own or "") or image.recipe["pins"].get("maca") or "")
    if not version:
        raise Refusal("The base image's name does not say which driver it needs", "Set metax_driver_version.")
    return version


def repository(wanted: WantedDriver, platform: Platform) -> Repository | None:
    if not wanted.add_repository or wanted.files:
        return None
    base, own = wanted.vendor_url, wanted.repository_url
    key_url: str | None
    if platform.manager == "apt":
        url, key_url = f"{base}/r/metax-driver-ubuntu", wanted.key_url or f"{base}/public.gpg.key"
    else:
        url, key_url = f"{base}/r/metax-driver-centos-{platform.machine}", wanted.rpm_key_url
    variable = "metax_driver_repository_url" if own else "metax_repository_url"
    return _platforms.repository(platform, REPOSITORY, variable, own or url, key_url, "stable main")


def build_packages(wanted: WantedDriver, platform: Platform, node: Node | None) -> list[Package]:
    """Without a node, those that a bare one needs."""
    packages = []
    if not (node and node["driver"]["headers"]):
        name = headers_package(wanted.headers_package, platform.manager, platform.kernel)
        remedy = (
            f"The driver needs the kernel headers of the running kernel, {platform.kernel}. Add a repository that has "
            "them, boot a kernel whose headers are on offer, or set metax_driver_headers_package."
        )
        packages.append(_platforms.package(name, remedy))
    # From EL9 on dkms needs this, and dnf would take the newest, which brings its own kernel.
    may_need_match = platform.manager == "dnf" and platform.docker_release != "8"
    if may_need_match and "dkms" in wanted.build_packages and not (node and "dkms" in node["packages"]):
        remedy = f"Add a repository that has the packages of the running kernel, {platform.kernel}."
        packages.append(_platforms.package(f"kernel-devel-matched-{platform.kernel}", remedy, optional=True))
    remedy = "Add a repository that has it (dkms is in EPEL on RHEL-likes), or set metax_driver_build_packages."
    return packages + [_platforms.package(name, remedy) for name in wanted.build_packages]


def installation(wanted: WantedDriver, platform: Platform, packages: list[Package], source: Repository | None) -> Step:
    return _platforms.installation(wanted.packaging, platform, packages, source, forbidden=FORBIDDEN)


def argument(wanted: WantedDriver, node: Node) -> Arguments:
    """The modules' option `driver`."""
    return {
        **wanted.packaging.arguments(_platforms.manager_of(wanted.packaging, node["system"])),
        "version": wanted.version,
        "files": {item["name"]: item["sha256"] for item in wanted.files},
        "run_arguments": wanted.run_arguments,
        "names": wanted.packages,
        "hold": wanted.hold,
        "parameters": wanted.parameters,
    }
