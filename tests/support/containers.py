"""Plans for a container, on the node whose answers are pinned with release 0.1.0."""

import json

from plugins.plugin_utils._core._settings import OPTIONS, ROOT
from tests.support import plans
from tests.support.reports import NO_RECORD, SOUND_MOUNTS

RELEASED = json.loads((ROOT / "tests/releases/0.1.0/hashes.json").read_text())
RDMA = "/dev/infiniband"


def node_with(container=None, image=True, driver="3.8.0.10-1", record=None, rdma=False, run=None, **variables):
    references, gpus = (
        plans.probes("swift_container", run, **variables)["images"]["references"],
        RELEASED["node"]["gpus"],
    )
    return RELEASED["node"] | {
        "gpus": gpus | {"devices": gpus["devices"] + [RDMA] * rdma},
        "images": dict.fromkeys(references, RELEASED["image_on_node"] if image else None),
        "driver_release": driver,
        "container": container,
        "mounts": SOUND_MOUNTS,
        "releases": NO_RECORD | (record or {}),
    }


def container_plan(container=None, run=None, **given):
    variables = {name: value for name, value in given.items() if name in OPTIONS}
    return plans.plan("swift_container", node_with(container, run=run, **given), run, **variables)


def created(**given):
    return container_plan(**given).arguments["create"].arguments


def release(**given):
    return created(**given)["labels"]["gpufleet.metax.release"]


def running(**given):
    """The container that these settings made."""
    facts = {"release": release(**given), "devices": created(**given)["devices"], "gpus": [], "image": "swift:old"}
    facts |= {"open_files": 1 << 20, "image_id": RELEASED["image_on_node"]["id"], "silent_helpers": []}
    return facts | dict.fromkeys(("ours", "running", "verified", "has_compose"), True)
