"""A release: an image and a normalised container spec. Its hash says whether a container is the wanted one."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from typing import Any

from ansible.module_utils.common.validation import check_type_dict

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from .._core._settings import Settings

IDLE_COMMAND = ["sleep", "infinity"]
OUTPUT_FOLDER = "/workspace/ms-swift/output"
GPU_DEVICES = ["/dev/dri", "/dev/mxcd"]


def container_env(value: object) -> dict[str, str]:
    return _values.environment("swift_container_env", check_type_dict(value or {}))


def _volume(text: str) -> str:
    parts = text.split(":")
    if len(parts) not in (2, 3) or not parts[1].startswith("/") or parts[0][:1] in ("", ".", "~"):
        remedy = "Write /host/folder:/container/folder, with :ro at the end for read-only."
        raise Refusal(f"swift_container_volumes cannot hold {text!r}", remedy)
    return ":".join([posixpath.normpath(parts[0]), posixpath.normpath(parts[1]), "".join(parts[2:]) or "rw"])


def _volumes(settings: Settings) -> list[str]:
    volumes = sorted({_volume(text) for text in settings["swift_container_volumes"]})
    targets = [volume.split(":")[1] for volume in volumes]
    for target in targets:
        if targets.count(target) > 1:
            raise Refusal(f"swift_container_volumes mounts two folders on {target}", "Keep one of them.")
    return volumes


def keeps_output(spec: dict[str, Any]) -> bool:
    return any(f"{OUTPUT_FOLDER}/".startswith(f"{volume.split(':')[1]}/") for volume in spec["volumes"])


def _memlock(value: object) -> int:
    return -1 if str(value).strip().lower() in ("-1", "unlimited") else _values.size("swift_container_memlock", value)


def spec(settings: Settings, present_devices: list[str], gpus: Sequence[dict[str, Any]] = ()) -> dict[str, Any]:
    """Arguments of docker_container, less the image, the labels and the environment."""
    command = _values.command("swift_container_command", settings["swift_container_command"]) or IDLE_COMMAND
    devices = ["/dev/mxcd", *(node for gpu in gpus for node in gpu["nodes"])] if gpus else GPU_DEVICES
    memlock = _memlock(settings["swift_container_memlock"])
    rdma = [path for path in present_devices if path == "/dev/infiniband"]
    # `always` would bring a container that was set aside back at the next boot.
    policies = ["unless-stopped", "on-failure", "no"]
    policy = settings["swift_container_restart_policy"].lower().replace("false", "no")
    log_size = _values.size("swift_container_log_size", settings["swift_container_log_size"])
    return {
        "entrypoint": command[:1],
        "command": command[1:],
        "init": True,
        "working_dir": _values.matching("swift_container_workdir", settings["swift_container_workdir"], "/.*", "/work"),
        "network_mode": "host",
        "ipc_mode": "host",
        "uts": "host",
        # Privileged would expose every GPU.
        "privileged": settings["swift_container_privileged"] and not gpus,
        "groups": sorted(set(settings["swift_container_groups"])),
        "shm_size": str(_values.size("swift_container_shm_size", settings["swift_container_shm_size"])),
        "ulimits": [f"memlock:{memlock}:{memlock}"],
        "security_opts": sorted(set(settings["swift_container_security_opts"])),
        "devices": sorted({*devices, *rdma, *settings["swift_container_devices"]}),
        "volumes": _volumes(settings),
        "restart_policy": _values.choice("swift_container_restart_policy", policy, policies),
        "log_driver": "json-file",
        "log_options": {"max-size": str(log_size), "max-file": "3"},
    }


def release_hash(image_identity: str, container_spec: dict[str, Any], env: dict[str, str]) -> str:
    return _values.digest({"image": image_identity, "spec": container_spec, "env": env})
