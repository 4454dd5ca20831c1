"""What a node brings to a job's start."""

from plugins.plugin_utils._core._settings import Variables
from plugins.plugin_utils._job import _training

RUN = {
    "checkpoint": "/out/checkpoint-5",
    "checkpoint_step": 5,
    "weights_only": False,
    "incomplete": [],
    "resume_args": {},
}
UNUSED = {
    "attempts": 0,
    "holder": None,
    "live_ranks": [],
    "has_results": False,
    "has_checkpoints": False,
    "run": RUN,
    "pace": {},
}


def request(**variables):
    given = _training.request(
        Variables.of({f"swift_train_{key}": value for key, value in {"name": "a", **variables}.items()})
    )
    return given and given | {"configured": {}}


def offer(**changes):
    means = {"processes": 8, "processes_given": False, "address": "10.0.0.1", "port": 29500, "env": {}}
    base = {"name": "a", "action": "start", "last": None, "obstacle": None, "image": "i", "files": UNUSED}
    base |= {"module": {"lease": {"owner": "ops"}}, "has_arguments": True, "earlier": request(args="--model /m")}
    base |= {"container": "swift", "saves": False, "variables": []}
    return base | means | {"request": request(args="--model /m")} | changes
