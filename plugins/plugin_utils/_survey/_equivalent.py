"""The entry of swift_containers that equals a container which somebody made by hand."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

from ...module_utils._base import _values
from .._core._answers import ByHand
from .._core._host_answers import Gpu
from .._definition import _more_options, _services
from .._definition._option_kinds import FOREIGN_LABELS, KINDS
from .._definition._spec import GPU_DEVICES, RDMA

# What people run only to keep a container up.
IDLE = re.compile(r"(\S*/)?(ba|z|da)?sh( -\w+)*|((\S*/)?(ba)?sh -l?c )?(\S*/)?(sleep \w+|tail -[fF] /dev/null|cat)")
# Settings of `docker inspect` that no inventory can say, by their option of `docker run`.
BEYOND_US = {
    "AutoRemove": "--rm, since managed containers are kept. Stopping this one deletes its files",
    "DeviceRequests": "--gpus",
    "Links": "--link",
    "PublishAllPorts": "--publish-all",
    "VolumeDriver": "--volume-driver",
}
# Stands for a value that the node has withheld.
SECRET = "[removed]"


class Equivalent:
    """`entry` has the settings, and `remarks` what they cannot express."""

    def __init__(self, found: ByHand, pci: Sequence[Gpu]) -> None:
        self.found, self.pci, self.remarks = found, pci, list[str]()
        self.config, self.host, self.image = map(
            found["inspected"].__getitem__, ("Config", "HostConfig", "ImageConfig")
        )
        self.limits = {item["Name"]: item for item in self.host["Ulimits"] or []}
        self.entry: dict[str, object] = {
            "image_ref": self._image(),
            **self._devices(),
            **self._command(),
            "workdir": self.config["WorkingDir"] or "/",
            "privileged": self.host["Privileged"],
            "groups": self.host["GroupAdd"] or [],
            "security_opts": self._security_opts(),
            "shm_size": _values.show_size(self.host["ShmSize"]),
            **self._limits(),
            "restart_policy": self._restart_policy(),
            **self._log(),
            "volumes": sorted(self._volumes()),
            "env": {name: SECRET if value is None else value for name, value in found["env"].items()},
            "options": self._options(),
        }
        self.remarks += [option for key, option in BEYOND_US.items() if self.host.get(key)]
        if self.host.get("Runtime") not in (None, "", "runc"):
            self.remarks.append(f"--runtime {self.host['Runtime']}")
        if self.config.get("Healthcheck") != self.image.get("Healthcheck"):
            self.remarks.append("the health check; add it as options.healthcheck if you need it")

    def _image(self) -> str:
        if not self.found["tag_has_moved"]:
            return str(self.config["Image"])
        self.remarks.append(f"the name {self.config['Image']}, which is no longer its image's, so the ID stands for it")
        return self.found["image_id"]

    def _devices(self) -> dict[str, object]:
        devices = {posixpath.normpath(item["PathOnHost"]): item for item in self.host["Devices"] or []}
        chosen = [gpu for gpu in self.pci if set(gpu["nodes"]) & set(devices)]
        has_all = self.host["Privileged"] or GPU_DEVICES[0] in devices
        if not has_all and not chosen:
            self.remarks.append("that it has no GPU; a managed container has them all unless you choose some")
        given = {*GPU_DEVICES, RDMA, *(node for gpu in self.pci for node in gpu["nodes"])}
        others = []
        for path, item in devices.items():
            spelt = f"{path}:{item['PathInContainer']}:{item['CgroupPermissions']}"
            others += [] if path in given else [path if spelt == f"{path}:{path}:rwm" else spelt]
        return {"gpus": "all" if has_all or not chosen else [gpu["bus_id"] for gpu in chosen], "devices": others}

    def _command(self) -> dict[str, object]:
        words = self.found["inspected"]["Command"]
        port = _services.port_in(words)
        if port:
            self.remarks.append("where its server answers: ready_url is a guess. For a notebook, use services instead")
            return {"command": words, "ready_url": f"http://127.0.0.1:{port}/health"}
        if not IDLE.fullmatch(" ".join(words)):
            remedy = "Start a job with train.yml. For a server, set command and ready_url"
            self.remarks.append(f"the command {shlex.join(words)}, which each start would run again. {remedy}")
        return {}

    def _security_opts(self) -> list[str]:
        # Docker adds this one by itself.
        added = self.host["Privileged"] or "host" in (self.host["IpcMode"], self.host.get("PidMode"))
        return [item for item in self.host["SecurityOpt"] or [] if not (added and item == "label=disable")]

    def _limits(self) -> dict[str, object]:
        found: dict[str, object] = {}
        if "memlock" not in self.limits:
            self.remarks.append("that memlock is the engine's; a managed container has that of swift_container_memlock")
        for name in ("memlock", "nofile"):
            limit = self.limits.get(name)
            if limit and limit["Soft"] != limit["Hard"]:
                self.remarks.append(
                    f"a soft limit of {name} below its hard one; a managed container has the hard one for both"
                )
            if limit:
                found[name] = "unlimited" if limit["Hard"] < 0 else limit["Hard"]
        return found

    def _restart_policy(self) -> str:
        policy = self.host["RestartPolicy"]
        if policy["Name"] == "always":
            self.remarks.append("--restart always, which would bring a retired container back")
        if policy.get("MaximumRetryCount"):
            self.remarks.append("a limit on restarts")
        return str(policy["Name"] or "no").replace("always", "unless-stopped")

    def _log(self) -> dict[str, object]:
        driver, options = self.host["LogConfig"]["Type"], dict(self.host["LogConfig"]["Config"] or {})
        size = options.pop("max-size", None)
        if driver != "json-file" or options not in ({}, {"max-file": "3"}):
            self.remarks.append("its log's driver or options; a managed container has three JSON files")
        return {"log_size": size} if size else {}

    def _volumes(self) -> Iterator[str]:
        """A volume without a name goes by its ID, so that its files stay in reach."""
        for mount in self.found["inspected"]["Mounts"]:
            is_bind = mount["Type"] == "bind"
            modes = ["ro"] * (not mount["RW"])
            modes += [mode for mode in mount.get("Mode", "").split(",") if is_bind and mode in ("z", "Z")]
            modes += [mount["Propagation"]] if mount.get("Propagation") not in (None, "", "rprivate") else []
            if is_bind or mount.get("Name"):
                yield f"{mount['Source' if is_bind else 'Name']}:{mount['Destination']}:{','.join(modes)}".rstrip(":")
        for mount in self.host.get("Mounts") or []:
            if mount["Type"] not in ("bind", "volume") or mount.get("VolumeOptions", {}).get("Subpath"):
                self.remarks.append(f"the --mount on {mount['Target']}; a tmpfs goes into options.tmpfs")

    def _set_by_hand(self, key: str, place: str) -> object:
        """An option's value in `docker inspect`, less what the image or Docker has set."""
        part, _dot, name = place.partition(".")
        value, inherited = self.found["inspected"][part].get(name), self.image.get(name) if part == "Config" else None
        if key == "labels":
            own = {label: text for label, text in (value or {}).items() if (inherited or {}).get(label) != text}
            return {label: text for label, text in own.items() if not label.startswith(FOREIGN_LABELS)}
        if key == "ulimits":
            return [limit for name, limit in self.limits.items() if name not in ("memlock", "nofile")]
        if key in ("uts", "ipc_mode", "network_mode"):
            return {"host": None, "": "private", "default": "bridge"}.get(value, value)
        of_the_host = "host" in (self.host["UTSMode"], self.host["NetworkMode"])
        by_docker = {
            "hostname": of_the_host or re.fullmatch("[0-9a-f]{12}", str(value)),
            "memory_swap": value == 2 * (self.host.get("Memory") or 0),
            "published_ports": self.host["NetworkMode"] == "host",
        }
        return None if value == inherited or by_docker.get(key) else value

    def _options(self) -> dict[str, object]:
        options = {}
        for key, (kind, _compose, place) in _more_options.table()["allowed"].items():
            value = self._set_by_hand(key, place) if place else None
            if value or (value == 0 and key == "memory_swappiness"):
                options[key] = KINDS[kind].from_inspected(value)
        return options
