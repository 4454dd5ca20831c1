"""Decides what the docker_host role does."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from ...module_utils._base._versions import numbers
from ...module_utils._docker._daemon_config import STORAGE_KEYS
from .._core._answers import Node, Probes
from .._core._host_answers import Docker, Shm
from .._core._outcome import NextStep, State
from .._core._plan import Plan, Step
from .._core._run import Run
from .._core._settings import Variables
from .._image import _delivery
from . import _platforms
from ._platforms import Packaging, Platform, Repository

REPOSITORY = "gpufleet-docker"
DOCKER_PACKAGES = ["docker-ce", "docker-ce-cli", "containerd.io"]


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
        )


def probes(settings: Settings, run: Run) -> Probes:
    return {
        "system": {},
        "shm": {},
        "gpus": {},
        "docker": {"daemon_options": settings.daemon_options},
        "packages": {"names": ["docker.io"]},
        "files": {"paths": list(_platforms.repository_paths(REPOSITORY).values())},
    }


def _repository(settings: Settings, platform: Platform) -> Repository:
    release = settings.repository_release or platform.docker_release
    release = _values.matching("docker_host_repository_release", release, r"[\w.-]+", "jammy or 9")
    base = f"{settings.repository_url}/linux/{platform.docker_path}"
    url = base if platform.manager == "apt" else f"{base}/{release}/{platform.machine}/stable"
    return _platforms.repository(
        platform, REPOSITORY, "docker_host_repository_url", url, f"{base}/gpg", f"{release} stable"
    )


def _engine_packages(settings: Settings, platform: Platform) -> list[str]:
    names = DOCKER_PACKAGES if settings.source == "docker" else platform.distribution_docker
    names = settings.packages or names
    if not names:
        cause = "This distribution has no Docker package of its own"
        raise Refusal(cause, "Set docker_host_source to docker, or name the packages in docker_host_packages.")
    return list(names)


def _packages(settings: Settings, node: Node, result: Plan) -> None:
    docker = node["docker"]
    has_repository = _platforms.has_repository(REPOSITORY, node)
    needs_buildx = settings.buildx and not (docker["buildx"] and docker["cli"])
    if docker["installed"] and docker["requests"] and not needs_buildx and not has_repository:
        return
    platform = _platforms.identify(settings.packaging, node["system"])
    names = [] if docker["installed"] else _engine_packages(settings, platform)
    from_docker = settings.source == "docker" and (names or has_repository)
    source = _repository(settings, platform) if from_docker else None
    remedy = "Check docker_host_source, and that the node reaches its repositories."
    packages = [_platforms.package(name, remedy) for name in names]
    if needs_buildx:
        debians = "docker.io" in [*names, *node["packages"]]
        cli, buildx = ("docker-cli", "docker-buildx") if debians else ("docker-ce-cli", "docker-buildx-plugin")
        remedy = "Building images needs it. Install it yourself, or build on a metax_builder."
        wanted = [cli] if docker["installed"] and not docker["cli"] else []
        packages += [_platforms.package(name, remedy) for name in wanted + ([] if docker["buildx"] else [buildx])]
    if not docker["requests"]:
        remedy = "community.docker needs it. Give the node a mirror of its distribution."
        packages.append(_platforms.package("python3-requests", remedy))
    if packages:
        work = f"install {', '.join(item['name'] for item in packages)}"
        result.add("install", _platforms.installation(settings.packaging, platform, packages, source), work)
    elif source and _platforms.has_drifted(source, node):
        result.add(
            "install", _platforms.installation(settings.packaging, platform, [], source), f"rewrite {source['path']}"
        )


def _daemon_options(settings: Settings, docker: Docker, result: Plan) -> None:
    wanted, engine = settings.daemon_options, docker["engine"]
    # Either of these in the file would keep the engine from starting again.
    barred = dict.fromkeys(docker["flag_keys"], "dockerd has it as a flag")
    if engine and engine["swarm"]:
        barred["live-restore"] = "the engine is in a swarm"
    in_force = {"data-root": engine["root"], "storage-driver": engine["storage_driver"]} if engine else {}
    may_hold_data = engine["holds_data"] if engine else docker["installed"]
    keys = []
    for key in docker["differing_keys"]:
        if key in barred:
            result.note(f"{key} was left out of daemon.json: {barred[key]}.")
        elif key in STORAGE_KEYS and may_hold_data and wanted[key] != in_force.get(key):
            raise Refusal(
                f"Setting {key} in daemon.json would hide this engine's containers and images",
                "Take it out of docker_host_daemon_options, or move Docker's data yourself first.",
            )
        else:
            keys.append(key)
    if keys:
        step = Step("docker_daemon_options", {"only": keys}, secrets={"settings": "docker_host_daemon_options"})
        result.add("daemon_options", step, f"set {', '.join(keys)} in /etc/docker/daemon.json")
    if docker["awaiting_restart"]:
        reason = f"Docker needs a restart for {', '.join(docker['awaiting_restart'])}"
        result.tell(State.PENDING, reason, NextStep(playbook="upgrade_driver"))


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
    engine, result = node["docker"]["engine"], Plan("docker")
    _packages(settings, node, result)
    _daemon_options(settings, node["docker"], result)
    if engine:
        result.tell(State.OK, f"Docker {engine['version']} runs", minor=True)
    else:
        result.add("start", True, "start Docker")
    if node["gpus"]["pci"] or not settings.is_builder:
        _shm(settings.shm_size, node["shm"], result)
    return result
