"""The answers of the probes, as they arrive from a node."""

from __future__ import annotations

from typing import Any, TypedDict

from ._host_answers import Docker, Driver, Gpus, Readiness, Shm, System

# Each probe's name, with its options.
Probes = dict[str, dict[str, Any]]
# A module's result.
Result = dict[str, Any]
# The result of the module mx_smi_health, which documents it.
Health = dict[str, Any]


class Image(TypedDict):
    id: str
    bytes: int
    recipe: str | None
    maca: str | None
    ours: bool
    fingerprint: str


class Revisions(TypedDict):
    """Of the recipes: that of each current container, and those of the node's images."""

    runs: dict[str, int]
    holds: list[int]
    silent: bool


class Container(TypedDict):
    ours: bool
    release: str
    image: str
    image_id: str
    running: bool
    gpus: list[str]
    devices: list[str]
    verified: bool
    has_compose: bool
    open_files: int | None
    # Those that have a port, and do not listen on it.
    silent_helpers: list[str]


class Current(TypedDict):
    """One of our containers that bears its name."""

    name: str
    release: str
    image: str
    running: bool
    gpus: list[str]
    serves: bool
    # Each with its port, or 0.
    helpers: dict[str, int]
    gate: dict[str, str] | None


class Containers(TypedDict):
    ours: list[Current]
    # The names of those that run and are somebody else's.
    others: list[str]


class ByHand(TypedDict):
    ours: bool
    # Parts of `docker inspect`, with the image's Config and the whole command.
    inspected: dict[str, Any]
    # What the image does not set. None stands for a secret.
    env: dict[str, str | None]
    image_id: str
    tag_has_moved: bool
    # Lines about what lies outside the volumes.
    files: list[str]


class Mounts(TypedDict):
    """What is wrong with the folders of each container, if anything is."""

    wanted: str | None
    present: str | None


class LastSwitch(TypedDict):
    # The planner adds this.
    container: str
    when: str
    releases: list[str]


class Releases(TypedDict):
    rejected: list[str]
    last: LastSwitch | None
    previous: str | None
    previous_gpus: list[str]
    cut_off: bool
    unproven: str | None
    lock: str | None
    # The releases of the containers that have never run, and the names of those that run beside the current one.
    staged: list[str]
    running_aside: list[str]


class GateAnswer(TypedDict):
    state: str
    reason: str
    hold: dict[str, str] | None


class Network(TypedDict):
    addresses: dict[str, str]
    # The `subnet` and the `mtu` of each interface that has an address.
    links: dict[str, dict[str, Any]]
    interface: str | None
    port: int
    rdma: list[dict[str, Any]]


class Active(TypedDict):
    deferred: str | None
    tflops: list[float]
    findings: list[dict[str, Any]]


class Monitor(TypedDict, total=False):
    # Why its history cannot be read; the age of its last sample, if that is overdue; and what it has seen.
    trouble: str | None
    late: int | None
    status: str
    changes: list[tuple[int, str]]
    # Against a policy: whether its files are as that says, its timer runs, and systemd has read its units.
    is_whole: bool
    runs: bool
    is_loaded: bool
    may_reload: bool


class HeldAsset(TypedDict):
    commit: str
    stamp: str
    # The digest of its listing.
    content: str
    whole: bool


class Assets(TypedDict):
    # By revision.
    held: dict[str, HeldAsset]
    drafts: list[str]
    # The revision that each name leads to; None if the name is free, and empty if it is somebody else's.
    links: dict[str, str | None]
    shared: bool
    writable: bool
    enrolled: bool


class AssetUse(TypedDict):
    obstacle: str | None
    # Who uses each name or revision.
    users: dict[str, str]


class FirstDay(TypedDict):
    machine: str
    pci_vendors: list[str]
    gpus: list[dict[str, Any]]
    # The PCI drivers that have taken a GPU.
    bound_to: list[str]
    module: dict[str, Any]
    driver: str | None
    dkms_sources: list[str]
    dkms_built: list[str]
    # Each node's `group`, and its `mode` as ls prints it.
    devices: dict[str, dict[str, Any]]
    smi_path: str | None
    # The raw output, by its file in a support bundle.
    smi: dict[str, str]
    rdma: list[dict[str, Any]]
    rdma_failure: str | None
    manager: str
    packages: dict[str, str]
    # What `apt-cache policy` or `rpm -qi` says of metax-driver.
    about_package: str
    dnf_origin: str
    containers: list[dict[str, Any]]
    docker_failure: str | None


class Node(TypedDict, total=False):
    """Has a key for each probe that was asked and answered."""

    system: System
    files: dict[str, str]
    packages: dict[str, str]
    gpus: Gpus
    driver: Driver
    driver_release: str | None
    docker: Docker
    shm: Shm
    images: dict[str, Image | None]
    revisions: Revisions
    image_packages: dict[str, dict[str, str]]
    build: dict[str, bool]
    container: Container | None
    containers: Containers
    by_hand: ByHand | None
    releases: Releases
    mounts: Mounts
    neighbours: dict[str, list[str]]
    readiness: Readiness
    gate: GateAnswer
    maintenance: dict[str, bool]
    job: dict[str, Any]
    job_record: dict[str, Any] | None
    jobs: dict[str, Any]
    network: Network
    test_bed: dict[str, Any]
    active: Active
    health: Health
    unattended_health: Health | None
    monitor: Monitor | None
    quarantine: dict[str, str] | None
    assets: Assets
    asset_use: AssetUse
    ties: dict[str, list[str]]
    first_day: FirstDay
    # Why a probe has no answer, by its name.
    refusals: dict[str, str]
