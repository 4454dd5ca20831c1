"""The container that the settings ask for, as a value, and the releases that it makes on a node."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ansible.module_utils.common.validation import check_type_dict

from ...module_utils._base import _values
from ...module_utils._container import _options
from .._core._host_answers import Gpu
from .._core._safety import container_name
from .._core._settings import Variables
from .._image._recipe import WantedImage
from . import _gpu_choice
from ._verification import Verification

OUTPUT_FOLDER = "/workspace/ms-swift/output"
GPU_DEVICES = ["/dev/dri", "/dev/mxcd"]
RDMA = "/dev/infiniband"
# Arguments of docker_container, less the image, the labels and the environment.
DockerOptions = dict[str, Any]


def container_env(value: object) -> dict[str, str]:
    return _values.environment("swift_container_env", check_type_dict(value or {}))


def _docker_options(given: Variables) -> Iterator[tuple[str, object]]:
    for option in _options.OPTIONS:
        name = f"swift_container_{option.variable}"
        if option.variable and given[name] is None:
            continue
        value = option.parse(name, given[name] if option.variable else None)
        if value not in (None, [], {}) or option.key in _options.HASHED_WHEN_EMPTY:
            yield option.key, value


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
        options = dict(_docker_options(given))
        return cls(container_name(given), given.read(WantedImage), gpus, options, env, Verification.whole(given, env))

    @property
    def serves(self) -> bool:
        return bool(self.verification.ready_url)

    @property
    def keeps_output(self) -> bool:
        return any(f"{OUTPUT_FOLDER}/".startswith(f"{volume.split(':')[1]}/") for volume in self.options["volumes"])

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
