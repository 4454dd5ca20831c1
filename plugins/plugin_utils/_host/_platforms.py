"""A node's operating system, and package repositories in its format."""

from __future__ import annotations

import re
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TypedDict

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from .._core._answers import Node
from .._core._host_answers import System
from .._core._plan import Arguments, Step
from .._core._settings import Variables, load_yaml

PLATFORMS = load_yaml(Path(__file__).parent / "data" / "platforms.yml")
DEB_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


@dataclass(frozen=True)
class Platform:
    manager: str
    docker_path: str
    distribution_docker: list[str]
    # The name of the release in Docker's repository: a codename for apt, a major version for dnf.
    docker_release: str
    machine: str
    kernel: str


@dataclass(frozen=True)
class Packaging:
    """The settings of all work with apt and dnf."""

    platform: str | None
    os_sources: list[str]
    package_timeout: int
    refresh_timeout: int

    @classmethod
    def read(cls, given: Variables) -> Packaging:
        platform = given["metax_platform"]
        return given.fill(cls, "metax_", platform=platform and _values.choice("metax_platform", platform, PLATFORMS))

    def arguments(self, manager: str) -> Arguments:
        timeouts = {"timeout": self.package_timeout, "refresh_timeout": self.refresh_timeout}
        return {"manager": manager, "sources": self.os_sources, **timeouts}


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


def identify(settings: Packaging, system: System) -> Platform:
    release = system["os_release"]
    names = [settings.platform or "", release.get("ID", ""), *release.get("ID_LIKE", "").split()]
    # Kylin's desktop edition has the server's ID, and is a Debian.
    names = [name for name in names if not (name == release.get("ID") == "kylin" and "debian" in names)]
    data = next((PLATFORMS[name.lower()] for name in names if name.lower() in PLATFORMS), None)
    if data is None:
        raise Refusal(
            f"{release.get('PRETTY_NAME', 'This system')} is not a platform that the collection knows",
            f"Set metax_platform to the nearest of: {', '.join(PLATFORMS)}.",
        )
    if system["machine"] not in DEB_ARCHITECTURES and not settings.platform:
        cause = f"MetaX's driver is known for {' and '.join(DEB_ARCHITECTURES)}, not for {system['machine']}"
        raise Refusal(cause, f"To try anyway, set metax_platform to one of: {', '.join(PLATFORMS)}.")
    major = "".join(re.findall(r"\d+", release.get("VERSION_ID", ""))[:1])
    data = {**data, **data.get("releases", {}).get(major, {})}
    codename = release.get("UBUNTU_CODENAME") or release.get("VERSION_CODENAME", "")
    return Platform(
        data["manager"],
        data["docker_path"],
        data["distribution_docker"],
        codename if data["manager"] == "apt" else data.get("docker_release", major),
        system["machine"],
        system["kernel"],
    )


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


def package(name: str, remedy: str, version: str | None = None, last: bool = False) -> Package:
    return Package(name=_values.package_name("A package name", name), remedy=remedy, version=version, last=last)


def installation(
    settings: Packaging, platform: Platform, packages: list[Package], source: Repository | None, **more: object
) -> Step:
    return Step(
        "metax_packages", {**settings.arguments(platform.manager), "packages": packages, "repository": source, **more}
    )
