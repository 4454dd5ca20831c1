"""What one node brings to a job, and what it has against it."""

from __future__ import annotations

from typing import Any

from ...module_utils._base import _values
from ...module_utils._gpu._health import objection
from ...module_utils._job._jobs import LAUNCH_VARIABLES
from .._core._plan import Node, Plan, Run, container_name, gate_obstacle
from .._core._settings import Settings
from .._health import _plan_health
from .._rollout import _plan_turn
from . import _training

ACTIONS = ["start", "watch", "stop", "resume"]
UPSTREAM_EXAMPLE = "examples/train/full/train.sh"


def probes(settings: Settings, run: Run) -> dict[str, Any]:
    action = _values.choice("swift_train_action", settings["swift_train_action"], ACTIONS)
    _values.environment("swift_train_env", settings["swift_train_env"])
    asked = _plan_turn.arguments(settings, run)
    job = {"name": _training.job_name(settings), "container": container_name(settings), "tool": _training.tool()}
    wanted = {"job": job | {"request": _training.request(settings)}}
    if action in ("start", "resume"):
        wanted |= {"gate": asked["gate"] | {"scoped": True}, "health": asked["health"], "gpus": {}}
        wanted |= {"network": {"address": run.address}}
    return wanted


def _obstacle(settings: Settings, node: Node, run: Run) -> str | None:
    files = node["job"]["files"]
    if files and files["missing"]:
        return f"{files['missing'][0]} does not exist in the container"
    if run.host in settings["metax_force_hosts"]:
        return None
    return gate_obstacle(node["gate"]) or objection(_plan_health.judged(settings, node))


def _means(settings: Settings, node: Node) -> dict[str, Any]:
    job, network = node["job"], node["network"]
    own = _values.environment("swift_train_env", settings["swift_train_env"])
    # Only these of the user's values may enter a plan: the others can be tokens.
    env = job["env"] | {name: own[name] for name in LAUNCH_VARIABLES if name in own}
    visible = env.get("CUDA_VISIBLE_DEVICES") or env.get("MACA_VISIBLE_DEVICES")
    interface = settings["swift_train_interface"] or env.get("MCCL_SOCKET_IFNAME") or network["interface"]
    derived = dict.fromkeys(("MCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME"), interface)
    derived |= {"MCCL_IB_HCA": ",".join(network["adapters"])}
    gpus = len(visible.split(",")) if visible else job["gpus"] or len(node["gpus"]["pci"])
    return {
        "processes": settings["swift_train_processes"] or gpus,
        "processes_given": bool(settings["swift_train_processes"]),
        "address": settings["swift_train_master_address"] or network["addresses"].get(interface),
        "port": settings["swift_train_master_port"] or network["port"],
        "env": {
            name: value
            for name, value in derived.items()
            if value and (name not in env or settings["swift_train_interface"])
        },
    }


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    asked, job, result = _plan_turn.arguments(settings, run), node["job"], Plan()
    result.arguments = {
        "name": _training.job_name(settings),
        "action": settings["swift_train_action"].strip().lower(),
        "wait": settings["swift_train_wait"],
        "stall_timeout": settings["swift_train_stall_timeout"],
        "module": {"gate": asked["gate"], "lease": asked["lease"], "grace": settings["swift_train_stop_timeout"]},
        **{key: job[key] for key in ("request", "files", "image")},
        "last": job["last"] and job["last"] | {"tail": ""},
    }
    if "gate" in node:
        result.arguments |= {"obstacle": _obstacle(settings, node, run), **_means(settings, node)}
    request = job["request"] or {}
    if (request.get("script") or "").endswith(UPSTREAM_EXAMPLE):
        result.tell(
            "note", f"{UPSTREAM_EXAMPLE} asks for 76 GiB of GPU memory, and a C500 has 64. It also needs ModelScope."
        )
    if request and not any(f"{request['output']}/".startswith(f"{volume}/") for volume in job["volumes"]):
        result.tell("note", f"No volume covers {request['output']}: the checkpoints stay in the container.")
    return result
