"""The answers of the probes of the host itself."""

from __future__ import annotations

from typing import TypedDict


class Python(TypedDict):
    """The one that runs our modules."""

    path: str
    version: str
    # That of /usr/bin/python3.
    default_version: str | None
    # Whether it finds what apt or dnf installs.
    sees_packages: bool


class System(TypedDict):
    os_release: dict[str, str]
    machine: str
    kernel: str
    manager: str
    # Those of apt and dnf that the node has, the likelier first.
    managers: list[str]
    python: Python


class Gpu(TypedDict):
    bus_id: str
    nodes: list[str]


class Gpus(TypedDict):
    pci: list[Gpu]
    groups: list[int]
    devices: list[str]


class Driver(TypedDict):
    installed: bool | None
    installed_version: str | None
    loaded: bool
    loaded_version: str | None
    release: str | None
    has_sources: bool
    held: list[str]
    options: str
    parameters: dict[str, str | None]
    unfinished: bool
    headers: bool
    smi_path: str | None
    smi_on_path: bool
    smi_answers: bool
    smi_problems: list[str]


class Engine(TypedDict):
    version: str
    root: str
    storage_driver: str
    # The settings of daemon.json that would leave its data where it is.
    storage: dict[str, object]
    has_containers: bool
    holds_data: bool
    rootless: bool
    swarm: bool


class Docker(TypedDict):
    engine: Engine | None
    error: str | None
    installed: bool
    version: str | None
    # It is stopped, and has never stored anything.
    is_unused: bool
    # It runs, and yet it does not answer.
    is_silent: bool
    # podman or snap.
    other_engine: str | None
    cli: bool
    buildx: bool
    requests: bool
    differing_keys: list[str]
    flag_keys: list[str]
    # What dockerd reads in place of daemon.json.
    other_file: str | None
    # Keys in the file that the unit has as flags too.
    our_clashes: list[str]
    foreign_clashes: list[str]
    # What the file says about where the data lies.
    storage: dict[str, object]
    # Whether Docker has already failed with the wanted file.
    has_failed: bool
    # Whether there are untried keys, and nothing would take them back at a boot.
    unwatched: bool
    awaiting_restart: list[str]


class Shm(TypedDict):
    bytes: int
    memory_bytes: int
    fstab_line: str | None


class Readiness(TypedDict):
    secure_boot: bool
    unprivileged_container: bool
    rootless_process: bool
    headers_on_offer: bool | None
    free_bytes: dict[str, int]
    removes_ipc: bool
    # The login user, if logind ends their processes at logout.
    killed_user: str | None
    iommu: bool
    acs_bridges: int | None
