"""Finds Docker's containers in /proc, for when the engine cannot be asked."""

from __future__ import annotations

import re

from .._base import _processes
from .._base._processes import Process

# As the cgroupfs and the systemd driver name a container's group.
_GROUP = re.compile(r"/docker[-/]([0-9a-f]{64})")


def _is_shim(process: Process) -> bool:
    """Kubernetes has shims too, in another namespace of containerd's."""
    return process.name.startswith("containerd-shim") and "moby" in process.read("cmdline").split("\0")


def exist() -> bool:
    # The node may itself be a container.
    own = set(_GROUP.findall(_processes.myself().read("cgroup")))
    return any(_is_shim(item) or set(_GROUP.findall(item.read("cgroup"))) - own for item in _processes.living())
