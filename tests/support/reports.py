"""Synthetic fleets, put through the real planners."""

from lab.sim.faults import server_with
from plugins.plugin_utils._core._outcome import rescued, summary
from plugins.plugin_utils._report._command import Command
from plugins.plugin_utils._report._document import document
from tests.support import plans
from tests.support.host_answers import prepared_host
from tests.support.modules import health_of

COMMAND = Command(["ansible-playbook", "-i", "fleet", "playbooks/status.yml"], ["playbooks/status.yml"])
UBUNTU = {"ID": "ubuntu", "VERSION_ID": "22.04", "VERSION_CODENAME": "jammy"}
NO_RECORD = {"rejected": [], "last": None, "previous": None, "cut_off": False, "unproven": None, "lock": None}
NO_RECORD |= {"previous_gpus": [], "staged": [], "running_aside": []}
SOUND_MOUNTS = {"wanted": None, "present": None}


def host(os_release=UBUNTU, **changes):
    """The probes' answers on a prepared node; each argument is merged into the probe of that name."""
    node = {
        **prepared_host(os_release, changes.get("packages", {}).get("metax-driver")),
        "gate": {"state": "idle", "reason": "", "hold": None},
        "build": {"running": False},
        "releases": NO_RECORD,
        "mounts": SOUND_MOUNTS,
        "neighbours": {},
        "containers": {"ours": [], "others": []},
        "refusals": {},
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
    node["container"] |= {"has_compose": True, "open_files": 1 << 20, "gpus": [], "devices": created["devices"]}
    node["container"] |= {"image_id": created["labels"]["gpufleet.metax.image-id"], "silent_helpers": []}
    current = {"name": "swift", "release": release, "image": reference, "running": True, "gpus": []}
    node["containers"] = {"ours": [current | {"serves": False, "helpers": {}, "gate": None}], "others": []}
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
