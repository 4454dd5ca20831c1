"""Where an engine keeps its data, and which settings would make it look elsewhere."""

from __future__ import annotations

import re
from typing import Mapping

from .._base import _processes
from .._base._errors import Refusal
from .._base._files import read_text
from . import _daemon, _units

DATA_ROOT = "/var/lib/docker"
CONTAINERD_CONFIG = "/etc/containerd/config.toml"
# Up to Docker 20.10, graph is data-root.
KEYS = ("data-root", "graph", "storage-driver", "userns-remap", "containerd-namespace")
SNAPSHOTTER = "features.containerd-snapshotter"


def settings_in(config: Mapping[str, object]) -> dict[str, object]:
    found, features = {key: config[key] for key in KEYS if key in config}, config.get("features")
    if isinstance(features, dict) and "containerd-snapshotter" in features:
        found[SNAPSHOTTER] = features["containerd-snapshotter"]
    return found


def in_force(info: Mapping[str, object]) -> dict[str, object]:
    """The settings that would leave the engine which gave this /info as it is."""
    return {
        **dict.fromkeys(("data-root", "graph"), info.get("DockerRootDir")),
        "storage-driver": info.get("Driver"),
        SNAPSHOTTER: "io.containerd.snapshotter" in str(info.get("DriverStatus")),
    }


def moves(settings: Mapping[str, object], present: Mapping[str, object]) -> list[str]:
    return [key for key, value in settings.items() if str(value).rstrip("/") != str(present.get(key)).rstrip("/")]


def restart_refusal(keys: list[str]) -> Refusal:
    return Refusal(
        f"With {', '.join(keys)} in daemon.json, Docker's next start would hide the containers that it has now",
        "Take it out of that file and of docker_host_daemon_options, or move the data and restart Docker yourself.",
    )


def containerd_root(data_root: str) -> str:
    engine = _daemon.process()
    if engine and any((item.name, item.parent) == ("containerd", engine.pid) for item in _processes.living()):
        return f"{data_root}/containerd/daemon"
    command = _units.Service("containerd.service").command()
    flags = _daemon.flags_in(["--config" if word == "-c" else word for word in command])
    # Tables further down have keys of the same name.
    top = re.split(r"^\s*\[", read_text(flags.get("config", CONTAINERD_CONFIG)) or "", maxsplit=1, flags=re.MULTILINE)[
        0
    ]
    configured = re.search(r"""^\s*root\s*=\s*["'](.+?)["']""", top, re.MULTILINE)
    return flags.get("root") or (configured[1] if configured else "/var/lib/containerd")
