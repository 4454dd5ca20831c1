"""Synthetic fleets, put through the real planners."""

from lab.sim.faults import server_with
from plugins.plugin_utils._core._outcome import rescued, summary
from plugins.plugin_utils._report._command import Command
from plugins.plugin_utils._report._document import document
from tests.support import plans
from tests.support.modules import health_of

COMMAND = Command(["ansible-playbook", "-i", "fleet", "playbooks/status.yml"], ["playbooks/status.yml"])
GIB = 2**30
UBUNTU = {"ID": "ubuntu", "VERSION_ID": "22.04", "VERSION_CODENAME": "jammy"}
NO_RECORD = {"rejected": [], "last": None, "previous": None, "cut_off": False, "unproven": None, "lock": None}


def host(os_release=UBUNTU, **changes):
    """The probes' answers on a prepared node; each argument is merged into the probe of that name."""
    node = {
        "system": {"os_release": os_release, "machine": "x86_64", "kernel": "5.15.0-1", "manager": "apt"},
        "gpus": {"pci": [{}] * 8, "groups": [44], "devices": ["/dev/dri", "/dev/mxcd"]},
        "driver": dict.fromkeys(("installed", "loaded", "headers", "smi_on_path", "smi_answers"), True)
        | {"installed_version": "3.9.10", "loaded_version": "3.9.10", "smi_path": "/opt/mxdriver/bin/mx-smi"}
        | {"release": changes.get("packages", {}).get("metax-driver"), "held": ["metax-driver"], "has_sources": False}
        | {"options": "", "parameters": {}, "unfinished": False},
        "docker": dict.fromkeys(("installed", "cli", "buildx", "requests"), True)
        | {
            "engine": {"holds_data": True, "root": "/var/lib/docker", "version": "26.1.5", "rootless": False}
            | {"swarm": False, "storage_driver": "overlay2"}
        }
        | {"differing_keys": [], "flag_keys": [], "awaiting_restart": []},
        "shm": {"bytes": 512 * GIB, "memory_bytes": 1024 * GIB, "fstab_line": None},
        "gate": {"state": "idle", "reason": "", "hold": None},
        "build": {"running": False},
        "releases": NO_RECORD,
        "neighbours": {},
        "packages": {},
        "files": {},
        "refusals": {},
        "readiness": dict.fromkeys(
            ("secure_boot", "unprivileged_container", "rootless_process", "removes_ipc", "iommu"), False
        )
        | {"headers_on_offer": True, "free_bytes": {"/var/lib/docker": 900 * GIB}, "acs_bridges": 0},
    }
    return {name: probe | changes.get(name, {}) for name, probe in node.items()}


def converged(*faults, **changes):
    reference, alias = plans.probes("swift_image")["images"]["references"]
    node = host(**{"packages": {"metax-driver": "3.8.0.10"}} | changes) | {
        "container": None,
        "driver_release": "3.8.0.10",
    }
    image = {"id": "1", "recipe": reference[-12:], "ours": True, "fingerprint": "f", "maca": "3.8.0"}
    node["images"] = dict.fromkeys((reference, alias), image)
    created = plans.plan("swift_container", node).arguments["create"].arguments
    release = created["labels"]["gpufleet.metax.release"]
    node["container"] = {"ours": True, "release": release, "image": reference, "running": True, "verified": True}
    node["container"] |= {"has_compose": True, "gpus": [], "devices": created["devices"]}
    return node | {"health": health_of(server_with(*faults))}


def status_of(fleet, planner="status"):
    """The rows of status.yml. A node that is None is unreachable."""
    lost = [rescued("Look", {"lost": True, "msg": "No route to host"})]
    return {name: summary(plans.plan(planner, node).entries if node else lost) for name, node in fleet.items()}


def busy(pid):
    return {"state": "busy", "reason": f"container swift runs python (pid {pid})"}


def rack():
    fleet = {f"gpu{number:02}": converged(gate=busy(number) if number <= 40 else {}) for number in range(1, 65)}
    return fleet | {
        "gpu12": converged("warm", "throttled", gate=busy(7)),
        "gpu45": converged("link-down", "link-narrow"),
        "gpu52": converged("lost-gpu"),
        "gpu58": converged("smi-empty", packages={"metax-driver": "3.7.0.23-1"}),
        "gpu64": None,
    }


def document_of(rows, now=1798192800, inventory=()):
    return document(rows, COMMAND, now, inventory)
