"""What must hold inside a container before it is used."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from ...module_utils._gpu import _dies
from .._core._answers import Node
from .._core._plan import Arguments
from .._core._settings import ROOT, Variables
from . import _smoke

GPU_TEST = ROOT / "roles" / "swift_container" / "files" / "gpu_test.py"


@dataclass(frozen=True)
class Verification:
    command: list[str]
    timeout: int
    ready_url: str | None
    ready_timeout: int
    expected_gpus: int | None
    smoke: list[str]
    shm_bytes: int = 0
    # How many GPUs the container's environment leaves visible, if it chooses some.
    visible_gpus: int | None = None

    @classmethod
    def read(cls, given: Variables) -> Verification:
        """For a container that exists. The node takes these only where it has no record of that container's own."""
        url = given["swift_container_ready_url"]
        # A GPU takes one process, so beside a server its readiness stands in for the test.
        usual = [] if url else ["python", "-u", "-c", GPU_TEST.read_text("utf-8")]
        command = given.parsed("swift_container_verify_command", _values.command) or usual
        timeouts = given["swift_container_verify_timeout"], given["swift_container_ready_timeout"]
        return cls(command, timeouts[0], url, timeouts[1], given["metax_expected_gpus"], [])

    @classmethod
    def whole(cls, given: Variables, env: Mapping[str, str]) -> Verification:
        """For the container that the settings ask for."""
        if bool(given["swift_container_command"]) != bool(given["swift_container_ready_url"]):
            remedy = "Set both, the second like http://127.0.0.1:8000/health, or neither."
            raise Refusal("swift_container_command and swift_container_ready_url go together", remedy)
        flags = given.parsed("swift_container_smoke_args", _smoke.flags)
        return replace(
            given.read(cls),
            smoke=[*_smoke.smoke_program(), *flags] if given["swift_container_smoke_test"] else [],
            shm_bytes=given.parsed("swift_container_shm_size", _values.size),
            visible_gpus=_dies.chosen(env),
        )

    @property
    def ready_ports(self) -> list[int]:
        found = re.match(r"(https?)://[^/]*?(?::(\d+))?(?:/|$)", self.ready_url or "")
        return [int(found[2] or {"http": 80, "https": 443}[found[1]])] if found else []

    def question(self, name: str) -> Arguments:
        """The options of the probe `container`."""
        return {"name": name, "check": {"command": self.command, "smoke": self.smoke}, "gpus": self.expected_gpus}

    def argument(self, node: Node) -> Arguments:
        """The modules' option `verify`."""
        gpus = self.expected_gpus or len(node["gpus"]["pci"])
        known = {key: value for key, value in vars(self).items() if key != "expected_gpus"}
        return known | {"gpus": gpus, "visible_gpus": self.visible_gpus or gpus}
