"""Decides what the docker_host role does."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from ...module_utils._base._versions import numbers
from ...module_utils._docker._daemon import UNIT
from .._core._answers import Node, Probes
from .._core._host_answers import Docker, Python, Shm, System
from .._core._outcome import State
from .._core._plan import Plan
from .._core._run import Run
from .._core._settings import Variables
from .._image import _delivery
from . import _daemon_options, _platforms
from ._platforms import Package, Packaging, Platform, Repository

REPOSITORY = "gpufleet-docker"
DOCKER_PACKAGES = ["docker-ce", "docker-ce-cli", "containerd.io"]
# The packages whose version is the engine's.
ENGINES = ("docker-ce", "docker.io", "docker-engine", "docker", "moby", "moby-engine")
OTHER_ENGINES = {
    "podman": ("Docker's socket on this node is Podman's, which is not supported", "remove podman-docker"),
    "snap": (
        "Docker on this node is the snap, which reads neither /etc/docker nor the collection's folders",
        "remove the snap",
    ),
}
MOUNTS_DROP_IN = f"/etc/systemd/system/{UNIT}.d/gpufleet-mounts.conf"


def _folders(name: str, paths: list[str]) -> list[str]:
    """Nothing that a unit file would read as more than a path."""
    return [_values.matching(name, path, r"""/[^\s"'\\%]*""", "/data, without spaces") for path in paths]


@dataclass(frozen=True)
class Settings:
    packaging: Packaging
    is_builder: bool
    source: str
    repository_url: str
    repository_release: str | None
    packages: list[str]
    buildx: bool
    daemon_options: dict[str, object]
    shm_size: int
    required_mounts: list[str]
    min_version: str

    @classmethod
    def read(cls, given: Variables) -> Settings:
        buildx = given["docker_host_buildx"]
        return given.fill(
            cls,
            "docker_host_",
            packaging=given.read(Packaging),
            is_builder=_delivery.is_builder(given),
            buildx=_delivery.source(given) == "build" if buildx is None else buildx,
            shm_size=given.parsed("docker_host_shm_size", _values.size),
            required_mounts=given.parsed("docker_host_required_mounts", _folders),
            min_version=given["metax_min_docker_version"],
        )


def probes(settings: Settings, run: Run) -> Probes:
    return {
        "system": {},
        "shm": {},
        "gpus": {},
        "docker": {"daemon_options": settings.daemon_options},
        "packages": {"names": ["docker.io"]},
        "files": {"paths": [*_platforms.repository_paths(REPOSITORY).values(), MOUNTS_DROP_IN]},
    }


def _require_fit_engine(settings: Settings, docker: Docker) -> None:
    if docker["other_engine"]:
        cause, removal = OTHER_ENGINES[docker["other_engine"]]
        raise Refusal(cause, f"Nothing was changed. Save what it holds, {removal}, and run this again.")
    if docker["is_silent"]:
        raise Refusal(f"{docker['error']}, although it runs", "See 'journalctl -u docker' on the node.")
    if docker["version"] and numbers(docker["version"]) < numbers(settings.min_version):
        cause = f"Docker {docker['version']} is older than {settings.min_version}"
        raise Refusal(cause, "Upgrade it when the node is idle, or lower metax_min_docker_version.")


def _repository(settings: Settings, platform: Platform) -> Repository:
    release, is_apt = settings.repository_release or platform.docker_release, platform.manager == "apt"
    if not release:
        family, example = ("deb", "jammy or bookworm") if is_apt else ("rpm", "8 or 9")
        raise Refusal(
            f"{platform.name} is of the {family} family, but which of Docker's packages suit it is not known",
            f"Set docker_host_repository_release to the system version that it is built on, such as {example}, or set "
            "docker_host_source to distribution. If the family is wrong, set metax_platform to deb or rpm.",
        )
    release = _values.matching("docker_host_repository_release", release, r"[\w.-]+", "jammy or 9")
    base = f"{settings.repository_url}/linux/{platform.docker_path or _platforms.docker_path_of(release) or 'debian'}"
    url = base if is_apt else f"{base}/{release}/{platform.machine}/stable"
    return _platforms.repository(
        platform, REPOSITORY, "docker_host_repository_url", url, f"{base}/gpg", f"{release} stable"
    )


def _engine_packages(settings: Settings, platform: Platform) -> list[Package]:
    usual = DOCKER_PACKAGES if settings.source == "docker" else platform.distribution_docker
    if not (settings.packages or usual):
        cause = f"No Docker package of {platform.name} itself is known"
        raise Refusal(cause, "Set docker_host_source to docker, or name the packages in docker_host_packages.")
    remedy = "Check docker_host_source and docker_host_packages, and that the node reaches its repositories."
    return [
        _platforms.package(
            name,
            remedy,
            # Where Debian has not split it off, docker.io holds the client.
            optional=name == "docker-cli" and not settings.packages,
            minimum=settings.min_version if name in ENGINES else None,
        )
        for name in settings.packages or usual
    ]


def _requests(platform: Platform, python: Python) -> Package:
    by_pip = f"'{python['path']} -m pip install requests'"
    if not python["sees_packages"]:
        cause = f"community.docker needs requests, and {python['path']} does not see the packages of {platform.name}"
        raise Refusal(cause, f"Run {by_pip} on the node.")
    name = "python3"
    if platform.manager == "dnf" and platform.python not in (None, python["version"]):
        name = "python" + (
            python["version"].replace(".", "") if python["version"] in ("3.8", "3.9") else python["version"]
        )
    remedy = f"community.docker needs it. Give the node a mirror of its distribution, or run {by_pip} there."
    return _platforms.package(f"{name}-requests", remedy)


def _buildx(debians: bool) -> tuple[str, str]:
    """The packages of the client and of its plugin."""
    return ("docker-cli", "docker-buildx") if debians else ("docker-ce-cli", "docker-buildx-plugin")


def of_a_bare_node(settings: Settings, system: System, has_docker: bool) -> tuple[list[Package], list[Repository]]:
    """What site.yml would install there. Where Docker is already installed, an unknown platform is no obstacle."""
    platform, packages, sources = _platforms.identify(settings.packaging, system), [], []
    with suppress(*[Refusal] * has_docker):
        sources = [_repository(settings, platform)] if settings.source == "docker" else []
        packages = [
            item | {"optional": item["optional"] or has_docker} for item in _engine_packages(settings, platform)
        ]
    if settings.buildx:
        packages.append(_platforms.package(_buildx(settings.source != "docker")[1], "", optional=True))
    return packages + ([_requests(platform, system["python"])] if system["python"]["sees_packages"] else []), sources


def _packages(settings: Settings, node: Node, result: Plan) -> None:
    docker = node["docker"]
    has_repository = _platforms.has_repository(REPOSITORY, node) and not settings.packaging.offline
    needs_buildx = settings.buildx and not (docker["buildx"] and docker["cli"])
    if docker["installed"] and docker["requests"] and not needs_buildx and not has_repository:
        return
    platform = _platforms.identify(settings.packaging, node["system"])
    packages = [] if docker["installed"] else _engine_packages(settings, platform)
    # A file of ours stays as it is where we could not say what it should hold.
    keeps_repository = has_repository and (settings.repository_release or platform.docker_release)
    from_docker = settings.source == "docker" and (packages or keeps_repository)
    source = _repository(settings, platform) if from_docker else None
    if needs_buildx:
        debians = "docker.io" in [*(item["name"] for item in packages), *node["packages"]]
        cli, buildx = _buildx(debians)
        remedy = "Building images needs it. Install it yourself, or build on a metax_builder."
        wanted = [cli] if docker["installed"] and not docker["cli"] else []
        packages += [_platforms.package(name, remedy) for name in wanted + ([] if docker["buildx"] else [buildx])]
    if not docker["requests"]:
        packages.append(_requests(platform, node["system"]["python"]))
    if packages:
        work = f"install {_platforms.names_of(packages)}"
        # A new engine's first start waits for daemon.json, which can be checked only against the installed unit.
        units = [] if docker["installed"] else [UNIT]
        step = _platforms.installation(settings.packaging, platform, packages, source, not_started=units)
        result.add("install", step, work)
    elif source and _platforms.has_drifted(source, node):
        result.add(
            "install", _platforms.installation(settings.packaging, platform, [], source), f"rewrite {source['path']}"
        )


def _mounts(paths: list[str], node: Node, result: Plan) -> None:
    text = f"# From docker_host_required_mounts.\n[Unit]\nRequiresMountsFor={' '.join(paths)}\n" if paths else ""
    if node["files"].get(MOUNTS_DROP_IN) != (sha256(text.encode()).hexdigest() if text else None):
        work = f"make Docker wait for {', '.join(paths)}" if paths else f"remove {MOUNTS_DROP_IN}"
        result.add("mounts", {"path": MOUNTS_DROP_IN, "text": text}, work)


def _size_at_boot(options: list[str], memory: int) -> int:
    size = next((option[5:] for option in reversed(options) if option.startswith("size=")), "50%")
    if numbers(size) == [0]:
        return 2**63  # tmpfs takes 0 for no limit.
    return memory * int(size[:-1]) // 100 if size.endswith("%") else _values.size("The size of /dev/shm in fstab", size)


def _shm(wanted: int, shm: Shm, result: Plan) -> None:
    """Only ever grows it: shrinking could fail a job's next allocation."""
    fields = (shm["fstab_line"] or "tmpfs /dev/shm tmpfs defaults,nosuid,nodev 0 0").split()
    options = "".join(fields[3:4]).split(",")
    at_boot = _size_at_boot(options, shm["memory_bytes"])
    if at_boot < wanted:
        kept = [option for option in options if option and not option.startswith("size=")]
        line = " ".join([*fields[:3], ",".join([*kept, f"size={_values.show_size(wanted)}"]), *fields[4:]])
        result.add("fstab_line", line, f"write '{line}' to /etc/fstab")
    if 0 < shm["bytes"] < wanted:
        result.add("shm_size", _values.show_size(wanted), f"grow /dev/shm to {_values.show_size(wanted)}")


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    docker, result = node["docker"], Plan("docker")
    _require_fit_engine(settings, docker)
    _packages(settings, node, result)
    _daemon_options.plan(settings.daemon_options, docker, result)
    _mounts(settings.required_mounts, node, result)
    if docker["engine"]:
        result.tell(State.OK, f"Docker {docker['version']} runs", minor=True)
    if not docker["engine"] or docker["unwatched"]:
        work = "secure the way back from the new daemon.json" if docker["engine"] else "start Docker"
        result.add("start", _daemon_options.step([], start=True), work)
    if node["gpus"]["pci"] or not settings.is_builder:
        _shm(settings.shm_size, node["shm"], result)
    return result
