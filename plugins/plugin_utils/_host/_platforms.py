"""A node's operating system, and package repositories in its format."""

from __future__ import annotations

import re
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from .._core._plan import Node
from .._core._settings import Settings, load_yaml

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


def check(settings: Settings) -> None:
    if settings["metax_platform"]:
        _values.choice("metax_platform", settings["metax_platform"], PLATFORMS)


def identify(settings: Settings, system: dict[str, Any]) -> Platform:
    release = system["os_release"]
    names = [settings["metax_platform"] or "", release.get("ID", ""), *release.get("ID_LIKE", "").split()]
    # Kylin's desktop edition has the server's ID, and is a Debian.
    names = [name for name in names if not (name == release.get("ID") == "kylin" and "debian" in names)]
    data = next((PLATFORMS[name.lower()] for name in names if name.lower() in PLATFORMS), None)
    if data is None:
        raise Refusal(
            f"{release.get('PRETTY_NAME', 'This system')} is not a platform that the collection knows",
            f"Set metax_platform to the nearest of: {', '.join(PLATFORMS)}.",
        )
    if system["machine"] not in DEB_ARCHITECTURES and not settings["metax_platform"]:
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


def repository(
    platform: Platform, name: str, variable: str, url: str, key_url: str | None, suite: str
) -> dict[str, Any]:
    """The `repository` argument of metax_packages. `suite` is apt's suite and component."""
    common = {"name": name, "url": url, "variable": variable, "path": repository_paths(name)[platform.manager]}
    if platform.manager == "apt":
        key_path = f"/etc/apt/keyrings/{name}.gpg"
        architecture = DEB_ARCHITECTURES.get(platform.machine, platform.machine)
        content = f"deb [arch={architecture} signed-by={key_path}] {url} {suite}\n"
        return {**common, "content": content, "key_url": key_url, "key_path": key_path}
    signing = f"gpgcheck=1\ngpgkey={key_url}" if key_url else "gpgcheck=0"
    return {**common, "content": f"[{name}]\nname={name}\nbaseurl={url}\n{signing}\nskip_if_unavailable=1\n"}


def has_repository(name: str, node: Node) -> bool:
    return any(path in node["files"] for path in repository_paths(name).values())


def has_drifted(wanted: dict[str, Any], node: Node) -> bool:
    """Only a file that is there counts: an adopted installation never had ours."""
    checksum = node["files"].get(wanted["path"])
    return checksum not in (None, sha256(wanted["content"].encode()).hexdigest())


def package(name: str, remedy: str, **more: object) -> dict[str, Any]:
    name = _values.package_name("A package name", name)
    return {"name": name, "remedy": remedy, **more}


def installation(
    settings: Settings, platform: Platform, packages: list[dict[str, Any]], source: dict[str, Any] | None
) -> dict[str, Any]:
    return {
        "manager": platform.manager,
        "packages": packages,
        "repository": source,
        "sources": settings["metax_os_sources"],
        "timeout": settings["metax_package_timeout"],
        "refresh_timeout": settings["metax_refresh_timeout"],
    }
