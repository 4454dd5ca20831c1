"""A container, as Docker described it at one moment."""

from __future__ import annotations

import re
from typing import Any

from . import _labels

IDLE_COMMAND = ["sleep", "infinity"]
# Begins the script that starts a container's helpers. Each follows on that line as NAME:PORT, with 0 for no port.
HELPERS = "# gpufleet.metax helpers"


def _helpers(command: list[str]) -> dict[str, int]:
    line = "".join(command[2:3]).partition("\n")[0]
    listed = re.findall(r" (\S+):(\d+)", line) if line.startswith(HELPERS) else []
    return {name: int(port) for name, port in listed}


class Container:
    def __init__(self, inspected: dict[str, Any]) -> None:
        state, host, labels = inspected["State"], inspected["HostConfig"], _labels.labels_of(inspected)
        self.inspected = inspected
        self.id: str = inspected["Id"]
        self.name: str = inspected["Name"].lstrip("/")
        self.image: str = inspected["Config"]["Image"]
        self.image_id: str = inspected["Image"]
        self.created_at: str = inspected["Created"]
        self.started_at: str = state["StartedAt"]
        self.never_started: bool = state["Status"] == "created"
        self.running: bool = state["Running"]
        self.paused: bool = state["Paused"]
        self.restarting: bool = state["Restarting"]
        # How often Docker has started it again since it was last started by hand.
        self.restarts: int = inspected["RestartCount"]
        self.restart_policy: str = host["RestartPolicy"]["Name"] or "no"
        self.command: list[str] = [inspected["Path"], *inspected["Args"]]
        self.helpers = _helpers(self.command)
        self.pid: int = state["Pid"]
        self.has_init = bool(host.get("Init"))
        self.shm_bytes: int = host["ShmSize"]
        self.devices: list[str] = [device["PathOnHost"] for device in host["Devices"] or []]
        self.volumes: list[str] = [mount["Destination"] for mount in inspected["Mounts"]]
        # The host's folders, by their place in the container.
        self.binds: dict[str, str] = {
            mount["Destination"]: mount["Source"] for mount in inspected["Mounts"] if mount["Type"] == "bind"
        }
        self.environment = _labels.environment_of(inspected)
        # The name that it was made for. It bears that name only while it is the current one.
        self.family = labels.get(_labels.CONTAINER, "")
        self.release = labels.get(_labels.RELEASE, "")
        self.gpus = _labels.gpus_of(inspected)
        self.serves = _labels.serves(inspected)

    @property
    def is_current(self) -> bool:
        return self.is_ours and self.name == self.family

    @property
    def chosen_user(self) -> str:
        """The user that the settings name. An image's own is none."""
        return str(_labels.options_of(self.inspected).get("user", "")) if self.is_ours else ""

    @property
    def is_ours(self) -> bool:
        return bool(self.release) and self.is_ours_as(self.family)

    def is_ours_as(self, name: str) -> bool:
        return _labels.is_our_container(self.inspected, name)
