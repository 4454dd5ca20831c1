"""A node's operating system, and package repositories in its format."""

from __future__ import annotations

import re
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TypedDict, cast

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from ...module_utils._packages._package_managers import OFFLINE_FOLDER
from ...module_utils._transfer._manifest import system_part
from .._core._answers import Node
from .._core._host_answers import System
from .._core._plan import Arguments, Step
from .._core._settings import Variables, load_yaml
from .._transfer._bundle import REFILL

PLATFORMS = load_yaml(Path(__file__).parent / "data" / "platforms.yml")
DEB_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
FAMILIES = {"deb": "apt", "rpm": "dnf"}
# The packages' signatures were checked when they were collected, and the manifest vouches for them since.
OFFLINE_SOURCES = {
    "apt": [f"deb [trusted=yes] file:{OFFLINE_FOLDER} ./"],
    "dnf": [
        "[gpufleet-offline]",
        f"baseurl=file://{OFFLINE_FOLDER}",
        "gpgcheck=0",
        "metadata_expire=0",
        "module_hotfixes=1",
    ],
}


class Traits(TypedDict, total=False):
    """An entry of platforms.yml, for one major version."""

    manager: str
    distribution_docker: list[str]
    docker_releases: list[str]
    docker_release: str | None
    python: str
    unsupported: bool


@dataclass(frozen=True)
class Platform:
    name: str
    manager: str
    # Its folder under linux/ in Docker's repository, or None where only the release can tell.
    docker_path: str | None
    distribution_docker: list[str]
    # The name of the release in that repository: a codename for apt, a major version for dnf. None is unknown.
    docker_release: str | None
    # The version that its python3-* packages are for.
    python: str | None
    machine: str
    kernel: str
    # The part of an offline bundle that has its packages.
    part: str


@dataclass(frozen=True)
class Packaging:
    """The settings of all work with apt and dnf."""

    platform: str | None
    os_sources: list[str]
    package_timeout: int
    refresh_timeout: int
    # Whether all packages come from the offline bundle.
    offline: bool

    @classmethod
    def read(cls, given: Variables) -> Packaging:
        platform = given["metax_platform"]
        platform = platform and _values.choice("metax_platform", platform, [*FAMILIES, *PLATFORMS])
        return given.fill(cls, "metax_", platform=platform, offline=bool(given.bundle))

    def arguments(self, manager: str) -> Arguments:
        timeouts = {"timeout": self.package_timeout, "refresh_timeout": self.refresh_timeout}
        return {
            "manager": manager,
            "sources": OFFLINE_SOURCES[manager] if self.offline else self.os_sources,
            **timeouts,
        }


class Repository(TypedDict, total=False):
    """The option `repository` of metax_packages."""

    name: str
    url: str
    variable: str
    path: str
    content: str
    key_url: str | None
    key_path: str


class Package(TypedDict):
    name: str
    remedy: str
    version: str | None
    last: bool
    optional: bool
    minimum: str | None


def _names(settings: Packaging, system: System) -> list[str]:
    """The entries of platforms.yml that may describe the node, the most telling first."""
    release = system["os_release"]
    names = f"{settings.platform or ''} {release.get('ID', '')} {release.get('ID_LIKE', '')}".lower().split()
    return [name for name in names if name in PLATFORMS]


def manager_of(settings: Packaging, system: System) -> str:
    """The node's tools decide. Only between two does the system's name count."""
    if settings.platform in FAMILIES:
        return FAMILIES[settings.platform]
    # Kylin has one ID for both families.
    names = [name for name in _names(settings, system) if name != "kylin" or name == settings.platform]
    named = [PLATFORMS[name]["manager"] for name in names]
    return next((manager for manager in named if manager in system["managers"]), system["manager"])


def major_of(system: System) -> str:
    return "".join(re.findall(r"\d+", system["os_release"].get("VERSION_ID", ""))[:1])


def _traits(name: str, system: System) -> Traits:
    return cast(Traits, PLATFORMS[name] | PLATFORMS[name].get("releases", {}).get(major_of(system), {}))


def docker_path_of(suite: str) -> str | None:
    return next((name for name in ("debian", "ubuntu") if suite in PLATFORMS[name]["docker_releases"]), None)


def _apt_release(settings: Packaging, system: System) -> tuple[str | None, str | None]:
    """A derived system's own codename means nothing to Docker."""
    release = system["os_release"]
    own = release.get("ID", "").lower()
    path = next((name for name in (settings.platform, own) if name in ("debian", "ubuntu")), None)
    codenames = [release.get(f"{prefix}_CODENAME", "") for prefix in ("UBUNTU", "DEBIAN", "VERSION")]
    return path, next((name for name in codenames if name and (path == own or docker_path_of(name))), None)


def _dnf_release(system: System, traits: list[Traits]) -> str | None:
    """A system's own major version counts only if it numbers its releases as CentOS does."""
    rebuild_of = re.findall(r"^platform:el(\d+)$", system["os_release"].get("PLATFORM_ID", ""))
    same = [major_of(system) for item in traits if major_of(system) in item.get("docker_releases", [])]
    return next(
        iter([*(item["docker_release"] for item in traits if "docker_release" in item), *rebuild_of, *same]), None
    )


def _require_support(settings: Packaging, system: System, name: str, traits: list[Traits]) -> None:
    manager, stated = manager_of(settings, system), settings.platform
    remedy = "Move to a newer system, or install the driver, Docker and Python's requests yourself; those are adopted."
    if any(item.get("unsupported") for item in traits) and not (stated and manager in system["managers"]):
        raise Refusal(f"{name} is not supported: it is of the generation of CentOS 7, which has no dnf", remedy)
    if not system["managers"]:
        raise Refusal(f"{name} has neither apt nor dnf", remedy)
    if manager not in system["managers"]:
        raise Refusal(f"metax_platform is {stated}, but {name} has no {manager}", "Correct it, or leave it unset.")
    if system["machine"] not in DEB_ARCHITECTURES and not stated:
        cause = f"MetaX's driver is known for {' and '.join(DEB_ARCHITECTURES)}, not for {system['machine']}"
        raise Refusal(f"{cause}, on which this {name} runs", "To try anyway, set metax_platform to deb or rpm.")


def identify(settings: Packaging, system: System) -> Platform:
    release, manager = system["os_release"], manager_of(settings, system)
    name = release.get("PRETTY_NAME") or f"{release.get('ID', 'This system')} {release.get('VERSION_ID', '')}".strip()
    traits = [_traits(item, system) for item in _names(settings, system) if PLATFORMS[item]["manager"] == manager]
    _require_support(settings, system, name, traits)
    path, suite = _apt_release(settings, system) if manager == "apt" else ("centos", _dnf_release(system, traits))
    own = traits[0].get("distribution_docker", []) if traits else ["docker.io"] * (manager == "apt")
    python = next((item["python"] for item in traits if "python" in item), system["python"]["default_version"])
    return Platform(name, manager, path, own, suite, python, system["machine"], system["kernel"], system_part(system))


def repository_paths(name: str) -> dict[str, str]:
    return {"apt": f"/etc/apt/sources.list.d/{name}.list", "dnf": f"/etc/yum.repos.d/{name}.repo"}


def repository(platform: Platform, name: str, variable: str, url: str, key_url: str | None, suite: str) -> Repository:
    """`suite` is apt's suite and component."""
    common: Repository = {
        "name": name,
        "url": url,
        "variable": variable,
        "path": repository_paths(name)[platform.manager],
    }
    if platform.manager == "apt":
        key_path = f"/etc/apt/keyrings/{name}.gpg"
        architecture = DEB_ARCHITECTURES.get(platform.machine, platform.machine)
        content = f"deb [arch={architecture} signed-by={key_path}] {url} {suite}\n"
        return {**common, "content": content, "key_url": key_url, "key_path": key_path}
    signing = f"gpgcheck=1\ngpgkey={key_url}" if key_url else "gpgcheck=0"
    return {**common, "content": f"[{name}]\nname={name}\nbaseurl={url}\n{signing}\nskip_if_unavailable=1\n"}


def has_repository(name: str, node: Node) -> bool:
    return any(path in node["files"] for path in repository_paths(name).values())


def has_drifted(wanted: Repository, node: Node) -> bool:
    """Only a file that is there counts: an adopted installation never had ours."""
    checksum = node["files"].get(wanted["path"])
    return checksum not in (None, sha256(wanted["content"].encode()).hexdigest())


def package(
    name: str,
    remedy: str,
    version: str | None = None,
    last: bool = False,
    optional: bool = False,
    minimum: str | None = None,
) -> Package:
    name = _values.package_name("A package name", name)
    return Package(name=name, remedy=remedy, version=version, last=last, optional=optional, minimum=minimum)


def names_of(packages: list[Package]) -> str:
    return ", ".join(item["name"] + " (if on offer)" * item["optional"] for item in packages)


def installation(
    settings: Packaging, platform: Platform, packages: list[Package], source: Repository | None, **more: object
) -> Step:
    if settings.offline:
        packages, source = [item | {"remedy": REFILL} for item in packages], None
    arguments = {**settings.arguments(platform.manager), "packages": packages, "repository": source, **more}
    return Step("metax_packages", arguments, brings={platform.part: OFFLINE_FOLDER} if settings.offline else {})
