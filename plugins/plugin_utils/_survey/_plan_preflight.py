"""Every obstacle between a node and site.yml, each with its remedy."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...module_utils._base import _values
from ...module_utils._base._versions import numbers
from .._core._plan import Node, Plan, Run, merge_probes
from .._core._settings import Settings
from . import _plan_status

GIB = 2**30


def _room(settings: Settings) -> int:
    return _values.size("metax_min_free_space", settings["metax_min_free_space"])


def probes(settings: Settings, run: Run) -> dict[str, Any]:
    _room(settings)
    own = {
        "headers_package": settings["metax_driver_headers_package"],
        "sources": settings["metax_os_sources"],
        "refresh_timeout": settings["metax_refresh_timeout"],
    }
    return merge_probes(_plan_status.role_probes(settings, run), {"readiness": own})


def obstacles(settings: Settings, node: Node) -> Iterator[str]:
    ready, engine = node["readiness"], node.get("docker", {}).get("engine")
    if ready["unprivileged_container"]:
        yield "This host is an unprivileged container, which cannot run Docker or load a driver. Rent a server or a VM."
    if not ready["headers_on_offer"]:
        yield (
            f"No headers for the running kernel, {node['system']['kernel']}, are installed or on offer. "
            "Add a repository that has them, boot another kernel, or set metax_driver_headers_package."
        )
    if ready["secure_boot"] and not node["driver"]["loaded"]:
        yield "Secure Boot is on and will reject a module built here. Enrol DKMS's key (mokutil) or turn it off."
    if engine and numbers(engine["version"]) < numbers(settings["metax_min_docker_version"]):
        yield f"Docker {engine['version']} is older than {settings['metax_min_docker_version']}. Upgrade it when idle."
    if engine["rootless"] if engine else ready["rootless_process"]:
        yield "Docker runs rootless, and so cannot give a container the GPUs and host IPC. Start the system's engine."
    for folder, free in ready["free_bytes"].items():
        if free < _room(settings):
            yield (
                f"Images go to {folder}, which has {free // GIB}G free of the {_values.show_size(_room(settings))} "
                "needed. Make room or mount a larger disk there, or lower metax_min_free_space."
            )


def remarks(settings: Settings, node: Node) -> Iterator[str]:
    ready, shm = node["readiness"], node["shm"]
    wanted = _values.size("docker_host_shm_size", settings["docker_host_shm_size"])
    if 0 < shm["bytes"] < wanted:
        yield f"/dev/shm has {shm['bytes'] >> 20}M; site.yml will grow it to {_values.show_size(wanted)}."
    if shm["memory_bytes"] < wanted:
        yield "There is less memory than docker_host_shm_size: a job that fills /dev/shm will run the node out of it."
    if ready["removes_ipc"]:
        yield (
            "logind deletes a user's files in /dev/shm at their last logout, Ansible's too. If jobs run as an ordinary "
            "user, set RemoveIPC=no in /etc/systemd/logind.conf."
        )
    acs = "unknown without lspci" if ready["acs_bridges"] is None else f"on for {ready['acs_bridges']} bridges"
    yield f"The IOMMU is {'on' if ready['iommu'] else 'off'} and ACS is {acs}. Either can slow traffic between GPUs."


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    refusals = [item.failure for item in _plan_status.role_plans(settings, node, run)]
    found = list(dict.fromkeys(filter(None, [*refusals, *obstacles(settings, node)])))
    result = Plan(arguments={"report": {"obstacles": found}})
    if found:
        result.tell("failed", f"{len(found)} obstacle{'s' * (len(found) > 1)}", "playbooks/preflight.yml")
    else:
        result.tell("ok", "nothing stands in the way", "site.yml")
    for text in found:
        result.tell("detail", text)
    for text in remarks(settings, node):
        result.tell("note", text)
    return result
