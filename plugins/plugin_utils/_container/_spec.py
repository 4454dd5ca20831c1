"""The container that the settings ask for, as a value, and the releases that it makes on a node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from ansible.module_utils.common.validation import check_type_dict

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from ...module_utils._base._merge import merged
from ...module_utils._container import _options
from .._core._host_answers import Gpu
from .._core._safety import container_name
from .._core._settings import Variables
from .._image._recipe import WantedImage
from . import _gpu_choice
from ._verification import Verification

SWIFT = "/workspace/ms-swift"
# Its sources, and the Python environments of the two kinds of image.
SWIFT_FOLDERS = (SWIFT, "/opt/conda/bin", "/opt/conda/lib", "/opt/venv/bin", "/opt/venv/lib")
OUTPUT_FOLDER = f"{SWIFT}/output"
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
    return options


def _refuse_hiding(options: DockerOptions, image: WantedImage) -> None:
    """Of a user's own image we know only the folder in which they work."""
    needed = [*SWIFT_FOLDERS] if not image.own else [SWIFT] * (options["working_dir"].rstrip("/") == SWIFT)
    for target in (volume.split(":")[1] for volume in options["volumes"]):
        for folder in needed:
            if PurePosixPath(folder).is_relative_to("/" + target.lstrip("/")):
                cause = f"swift_container_volumes mounts a folder on {target}, which would hide ms-swift in {folder}"
                raise Refusal(cause, "Mount it on a folder of its own, such as /workspace/data.")


@dataclass(frozen=True)
class ContainerSpec:
    name: str
    image: WantedImage
    # Indices and PCI addresses; none for all.
    gpus: list[int | str]
    options: DockerOptions
    env: Mapping[str, str] = field(repr=False)
    verification: Verification

    @classmethod
    def read(cls, given: Variables) -> ContainerSpec:
        gpus, env = _gpu_choice.parse(given[_gpu_choice.NAME]), container_env(given["swift_container_env"])
        options = _docker_options(given)
        _refuse_hiding(options, given.read(WantedImage))
        return cls(container_name(given), given.read(WantedImage), gpus, options, env, Verification.whole(given, env))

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
        return _values.digest({"image": image_identity, "spec": self.on_node(gpus, rdma), "env": self.env})
