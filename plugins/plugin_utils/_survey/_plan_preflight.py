"""Every obstacle between a node and site.yml, each with its remedy."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ...module_utils._base import _values
from ...module_utils._gpu._hardware import headers_package
from ...module_utils._offline._reach import Target
from .._core._answers import Node, Probes
from .._core._outcome import WHEN_MENDED, Entry, NextStep, State
from .._core._plan import Arguments, Plan, merge_probes
from .._core._run import Run
from .._core._settings import Variables
from .._host._platforms import Packaging
from .._image import _plan_image
from . import _addresses
from ._forecast import Forecast

TOLERANT = True
GIB = 2**30
OF_A_BUILDER = ["docker_host", "registry", "swift_image"]


@dataclass(frozen=True)
class Settings:
    has_gpus: bool
    # That of a GPU node, and on a builder one for each image.
    forecasts: list[Forecast]
    packaging: Packaging
    headers_package: str | None
    min_free_space: int
    shm_size: int
    daemon: dict[str, object]
    assets_url: str | None

    @classmethod
    def read(cls, given: Variables) -> Settings:
        has_gpus, daemon = given.run.order.get("has_gpus", True), given["docker_host_daemon_options"]
        runs = [
            replace(given.run, order={**order, "roles": OF_A_BUILDER}) for order in given.run.order.get("orders", [])
        ]
        return cls(
            has_gpus,
            [given.read(Forecast)] * has_gpus + [Variables(given.look_up, run).read(Forecast) for run in runs],
            given.read(Packaging),
            given["metax_driver_headers_package"],
            given.parsed("metax_min_free_space", _values.size),
            given.parsed("docker_host_shm_size", _values.size),
            {key: daemon[key] for key in ("insecure-registries", "registry-mirrors") if key in daemon},
            None if given.bundle else given["swift_assets_url"],
        )


def probes(settings: Settings, run: Run) -> Probes:
    own = {
        "headers_package": settings.headers_package,
        "sources": settings.packaging.os_sources,
        "refresh_timeout": settings.packaging.refresh_timeout,
        "offline": settings.packaging.offline,
    }
    return merge_probes(
        *(item.questions for item in settings.forecasts), {"readiness": own} if settings.has_gpus else {}
    )


def obstacles(settings: Settings, node: Node) -> Iterator[str]:
    ready, engine = node["readiness"], node["docker"]["engine"] if "docker" in node else None
    if ready["unprivileged_container"]:
        yield "This node is an unprivileged container, which cannot run Docker or a driver. Use bare metal or a VM."
    if not ready["headers_on_offer"]:
        yield (
            f"No headers for the running kernel, {node['system']['kernel']}, are installed or on offer. "
            "Add a repository that has them, boot another kernel, or set metax_driver_headers_package."
        )
    if ready["secure_boot"] and not node["driver"]["loaded"]:
        yield "Secure Boot is on and will reject a module built here. Enrol DKMS's key (mokutil) or turn it off."
    if engine["rootless"] if engine else ready["rootless_process"]:
        yield "Docker runs rootless, and so cannot give a container the GPUs and host IPC. Start the system's engine."
    for folder, free in ready["free_bytes"].items():
        if free < settings.min_free_space:
            needed = _values.show_size(settings.min_free_space)
            yield (
                f"Images go to {folder}, which has {free // GIB}G free of the {needed} needed. "
                "Make room or mount a larger disk there, or lower metax_min_free_space."
            )


def remarks(settings: Settings, node: Node) -> Iterator[str]:
    ready, shm = node["readiness"], node["shm"]
    wanted = settings.shm_size
    if 0 < shm["bytes"] < wanted:
        yield f"/dev/shm has {shm['bytes'] >> 20}M; site.yml will grow it to {_values.show_size(wanted)}."
    if shm["memory_bytes"] < wanted:
        yield "There is less memory than docker_host_shm_size: a job that fills /dev/shm will run the node out of it."
    if ready["removes_ipc"]:
        yield (
            "logind deletes a user's files in /dev/shm at their last logout, Ansible's too. If jobs run as an ordinary "
            "user, set RemoveIPC=no in /etc/systemd/logind.conf."
        )
    if ready["killed_user"]:
        yield (
            f"logind ends the processes of {ready['killed_user']} at logout, so a dropped connection ends an image "
            "build. Set KillUserProcesses=no in /etc/systemd/logind.conf, or list the user in KillExcludeUsers."
        )
    acs = "unknown without lspci" if ready["acs_bridges"] is None else f"on for {ready['acs_bridges']} bridges"
    yield f"The IOMMU is {'on' if ready['iommu'] else 'off'} and ACS is {acs}. Either can slow traffic between GPUs."


def verdict(found: list[str]) -> list[Entry]:
    """The action metax_reach gives it again, with what it has found."""
    state = Entry(State.OK, "nothing stands in the way", NextStep(playbook="site"))
    if found:
        state = Entry(State.FAILED, f"{len(found)} obstacle{'s' * (len(found) > 1)}", WHEN_MENDED)
    return [state, Entry(details=tuple(found), facts={"obstacles": found})]


def _trial(
    settings: Settings, image: _plan_image.Settings | None, targets: Iterable[Target], **more: object
) -> Arguments:
    """A call of metax_reach, with the logins of that image."""
    access = image.delivery.access.arguments("", []) if image else {"ca": "", "proxy": None, "no_proxy": []}
    arguments = {"targets": list(dict.fromkeys(targets)), "access": access, "daemon": settings.daemon, **more}
    return {"container": image and image.delivery.container, "arguments": arguments}


def _installations(settings: Settings, node: Node, plans: list[Plan]) -> Iterator[Arguments]:
    """Without headers that are an obstacle already. Their own probe finds them even if the driver's plan is refused."""
    for step in (step for part in plans for step in _addresses.installations(part)):
        listed = None
        if settings.has_gpus and not node["readiness"]["headers_on_offer"]:
            listed = headers_package(settings.headers_package, step["manager"], node["system"]["kernel"])
        yield {**step, "packages": [item for item in step["packages"] if item["name"] != listed]}


def _trials(settings: Settings, node: Node, plans: list[Plan], run: Run) -> list[Arguments]:
    images = {f"image {own.image.reference}": own for forecast in settings.forecasts for own in forecast.images}
    installations = list(_installations(settings, node, plans))
    of_host = [target for part in plans for target in _addresses.of_host(part)]
    if settings.assets_url and any("stage" in part.arguments for part in plans):
        of_host.append(Target("address", f"{settings.assets_url}/", "swift_assets_url", exists=False))
    trials = [_trial(settings, next(iter(images.values()), None), of_host, installations=installations)]
    trials = trials if of_host or installations else []
    for part in (part for part in plans if part.subject in images):
        targets = list(_addresses.of_image(images[part.subject], part, run))
        trials += [_trial(settings, images[part.subject], targets)] if targets else []
    return trials


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    forecasts = [forecast.plans(node, run) for forecast in settings.forecasts]
    plans = [part for parts, _refusals in forecasts for part in parts]
    found = [refusal for _parts, refusals in forecasts for refusal in refusals]
    found = list(dict.fromkeys([*found, *(obstacles(settings, node) if settings.has_gpus else [])]))
    result = Plan("preflight", entries=verdict(found))
    result.note(*(remarks(settings, node) if settings.has_gpus else []))
    assets = [name for part in plans if part.subject == "assets" for name in part.arguments.get("stage", [])]
    result.arguments = {
        "obstacles": found,
        "trials": _trials(settings, node, plans, run),
        "assets": [] if settings.packaging.offline else assets,
    }
    return result
