"""The answers of the probes of the host itself."""

from __future__ import annotations

from typing import TypedDict


class System(TypedDict):
    os_release: dict[str, str]
    machine: str
    kernel: str
    manager: str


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
    holds_data: bool
    rootless: bool
    swarm: bool


class Docker(TypedDict):
    engine: Engine | None
    installed: bool
    cli: bool
    buildx: bool
    requests: bool
    differing_keys: list[str]
    flag_keys: list[str]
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
    iommu: bool
    acs_bridges: int | None
