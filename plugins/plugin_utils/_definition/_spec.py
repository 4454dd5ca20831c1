"""The container that the settings ask for, as a value, and the releases that it makes on a node."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import PurePosixPath
from typing import Any

from ansible.module_utils.common.validation import check_type_dict

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from ...module_utils._base._merge import merged
from ...module_utils._container import _options
from ...module_utils._workspace._owner import OUTPUT_FOLDER
from .._assets._wanted import volume_of_assets
from .._core._host_answers import Gpu
from .._core._safety import container_name
from .._core._settings import Variables
from .._image._recipe import WantedImage
from . import _gpu_choice, _more_options, _services
from ._verification import Verification

SWIFT = "/workspace/ms-swift"
# Its sources, and the Python environments of the two kinds of image.
SWIFT_FOLDERS = (SWIFT, "/opt/conda/bin", "/opt/conda/lib", "/opt/venv/bin", "/opt/venv/lib")
GPU_DEVICES = ["/dev/dri", "/dev/mxcd"]
RDMA = "/dev/infiniband"
# Arguments of docker_container, less the image, the labels and the environment.
DockerOptions = dict[str, Any]


def container_env(value: object) -> dict[str, str]:
    return _values.environment("swift_container_env", check_type_dict(value or {}))


def _docker_options(given: Variables) -> DockerOptions:
    """Several variables may add to one option."""
    options: DockerOptions = {}
    for option in _options.OPTIONS:
        name = f"swift_container_{option.variable}"
        if option.variable and given[name] is None:
            continue
        value = option.parse(name, given[name] if option.variable else None)
        if value not in (None, [], {}) or option.key in _options.HASHED_WHEN_EMPTY:
            options = merged(options, {option.key: value})
    volumes = [*options["volumes"], *volume_of_assets(given)]
    return options | {"volumes": _options.volumes("swift_container_volumes", volumes)}


def _lies_in(path: str, folder: str) -> bool:
    return PurePosixPath(path).is_relative_to("/" + folder.lstrip("/"))


def _refuse_hiding(options: DockerOptions, image: WantedImage) -> None:
    """Of a user's own image we know only the folder in which they work."""
    needed = [*SWIFT_FOLDERS] if not image.own else [SWIFT] * (options["working_dir"].rstrip("/") == SWIFT)
    volumes = [volume.split(":")[1] for volume in options["volumes"]]
    in_memory = [item.partition(":")[0] for item in options.get("tmpfs", [])]
    for name, targets in {"swift_container_volumes": volumes, "swift_container_options.tmpfs": in_memory}.items():
        for target, folder in product(targets, needed):
            if _lies_in(folder, target):
                cause = f"{name} mounts a folder on {target}, which would hide ms-swift in {folder}"
                raise Refusal(cause, "Mount it on a folder of its own, such as /workspace/data.")
    for target in in_memory:
        if target in volumes or _lies_in(target, OUTPUT_FOLDER):
            cause = f"swift_container_options.tmpfs would keep {target} in memory, and a restart would lose its files"
            raise Refusal(cause, "Mount it on a folder of its own, such as /scratch.")


def refuse_shared_ports(ports: Iterable[tuple[int, str]]) -> None:
    takers: dict[int, str] = {}
    for port, taker in ports:
        if takers.setdefault(port, taker) != taker:
            raise Refusal(f"Port {port} would be taken both by {takers[port]} and by {taker}", "Give each its own.")


@dataclass(frozen=True)
class ContainerSpec:
    name: str
    image: WantedImage
    # Indices and PCI addresses; none for all.
    gpus: list[int | str]
    options: DockerOptions
    env: Mapping[str, str] = field(repr=False)
    verification: Verification
    # The part of the options that comes from swift_container_options.
    more: DockerOptions
    services: Mapping[str, _services.Service]

    @classmethod
    def read(cls, given: Variables) -> ContainerSpec:
        gpus, env = _gpu_choice.parse(given[_gpu_choice.NAME]), container_env(given["swift_container_env"])
        more = given.parsed("swift_container_options", _more_options.parse)
        services = given.parsed(_services.NAME, _services.parse)
        options, image = merged(_docker_options(given), more), given.read(WantedImage)
        _refuse_hiding(options, image)
        spec = cls(container_name(given), image, gpus, options, env, Verification.whole(given, env), more, services)
        refuse_shared_ports(spec.ports)
        return spec

    @property
    def ports(self) -> list[tuple[int, str]]:
        """The host's ports that it takes, each with its taker in words."""
        if self.options["network_mode"] != "host":
            return [(port, self.name) for port in _more_options.published(self.options)]
        helpers = [(item.port, f"the helper {key} of {self.name}") for key, item in self.services.items() if item.port]
        return [(port, f"the server {self.name}") for port in self.verification.ready_ports] + helpers

    @property
    def serves(self) -> bool:
        return bool(self.verification.ready_url)

    @property
    def keeps_output(self) -> bool:
        return any(f"{OUTPUT_FOLDER}/".startswith(f"{volume.split(':')[1]}/") for volume in self.options["volumes"])

    @property
    def host_folders(self) -> list[str]:
        return [volume.split(":")[0] for volume in self.options["volumes"] if volume.startswith("/")]

    def on_node(self, gpus: Sequence[Gpu], rdma: bool) -> DockerOptions:
        """The options with the node's devices. `gpus` are those that were chosen, if any were."""
        devices = ["/dev/mxcd", *(node for gpu in gpus for node in gpu["nodes"])] if gpus else GPU_DEVICES
        return self.options | {
            "devices": sorted({*devices, *[RDMA] * rdma, *self.options["devices"]}),
            # Privileged would expose every GPU.
            "privileged": self.options["privileged"] and not gpus,
        }

    def release(self, image_identity: str, gpus: Sequence[Gpu], rdma: bool) -> str:
        # The helpers count, and not the script that starts them, so that the script can be mended.
        helpers = {"services": {name: vars(item) for name, item in self.services.items()}} if self.services else {}
        return _values.digest({"image": image_identity, "spec": self.on_node(gpus, rdma), "env": self.env, **helpers})
