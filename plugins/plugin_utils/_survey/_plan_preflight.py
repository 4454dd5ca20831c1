"""Every obstacle between a node and site.yml, each with its remedy."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ...module_utils._base import _values
from .._core._answers import Node, Probes
from .._core._outcome import WHEN_MENDED, NextStep, State
from .._core._plan import Plan, merge_probes
from .._core._run import Run
from .._core._settings import Variables
from .._host._platforms import Packaging
from ._forecast import Forecast

TOLERANT = True
GIB = 2**30


@dataclass(frozen=True)
class Settings:
    forecast: Forecast
    packaging: Packaging
    headers_package: str | None
    min_free_space: int
    shm_size: int

    @classmethod
    def read(cls, given: Variables) -> Settings:
        return cls(
            given.read(Forecast),
            given.read(Packaging),
            given["metax_driver_headers_package"],
            given.parsed("metax_min_free_space", _values.size),
            given.parsed("docker_host_shm_size", _values.size),
        )


def probes(settings: Settings, run: Run) -> Probes:
    own = {
        "headers_package": settings.headers_package,
        "sources": settings.packaging.os_sources,
        "refresh_timeout": settings.packaging.refresh_timeout,
    }
    return merge_probes(settings.forecast.questions, {"readiness": own})


def obstacles(settings: Settings, node: Node) -> Iterator[str]:
    ready, engine = node["readiness"], node["docker"]["engine"] if "docker" in node else None
    if ready["unprivileged_container"]:
        yield "This host is an unprivileged container, which cannot run Docker or load a driver. Rent a server or a VM."
    if not ready["headers_on_offer"]:
        yield (
            f"No headers for the running kernel, {node['system']['kernel']}, are installed or on offer. "
            "Add a repository that has them, boot another kernel, or set metax_driver_headers_package."
        )
    if ready["secure_boot"] and not node["driver"]["loaded"]:
        yield "Secure Boot is on and will reject a module built here. Enrol DKMS's key (mokutil) or turn it off."
    if engine["rootless"] if engine else ready["rootless_process"]:
        yield "Docker runs rootless, and so cannot give a container the GPUs and host IPC. Start the system's engine."
    for folder, free in ready["free_bytes"].items():
        if free < settings.min_free_space:
            needed = _values.show_size(settings.min_free_space)
            yield (
                f"Images go to {folder}, which has {free // GIB}G free of the {needed} needed. "
                "Make room or mount a larger disk there, or lower metax_min_free_space."
            )


def remarks(settings: Settings, node: Node) -> Iterator[str]:
    ready, shm = node["readiness"], node["shm"]
    wanted = settings.shm_size
    if 0 < shm["bytes"] < wanted:
        yield f"/dev/shm has {shm['bytes'] >> 20}M; site.yml will grow it to {_values.show_size(wanted)}."
    if shm["memory_bytes"] < wanted:
        yield "There is less memory than docker_host_shm_size: a job that fills /dev/shm will run the node out of it."
    if ready["removes_ipc"]:
        yield (
            "logind deletes a user's files in /dev/shm at their last logout, Ansible's too. If jobs run as an ordinary "
            "user, set RemoveIPC=no in /etc/systemd/logind.conf."
        )
    if ready["killed_user"]:
        yield (
            f"logind ends the processes of {ready['killed_user']} at logout, so a dropped connection ends an image "
            "build. Set KillUserProcesses=no in /etc/systemd/logind.conf, or list the user in KillExcludeUsers."
        )
    acs = "unknown without lspci" if ready["acs_bridges"] is None else f"on for {ready['acs_bridges']} bridges"
    yield f"The IOMMU is {'on' if ready['iommu'] else 'off'} and ACS is {acs}. Either can slow traffic between GPUs."


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    found = list(dict.fromkeys([*settings.forecast.plans(node, run)[1], *obstacles(settings, node)]))
    result = Plan("preflight")
    if found:
        result.tell(State.FAILED, f"{len(found)} obstacle{'s' * (len(found) > 1)}", WHEN_MENDED)
    else:
        result.tell(State.OK, "nothing stands in the way", NextStep(playbook="site"))
    result.detail(*found)
    result.note(*remarks(settings, node))
    result.export(obstacles=found)
    return result
