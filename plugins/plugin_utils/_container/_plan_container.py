"""Decides what the swift_container role does."""

from __future__ import annotations

import json
from collections.abc import Collection
from dataclasses import dataclass

from ...module_utils._base._errors import Refusal
from ...module_utils._base._versions import driver_for, numbers
from ...module_utils._docker import _labels
from ...module_utils._workspace._owner import OUTPUT_FOLDER
from .._core._answers import Container, Image, Node, Probes
from .._core._host_answers import Gpu
from .._core._outcome import WHEN_IDLE, NextStep, State
from .._core._plan import Arguments, Plan, Step, operation
from .._core._run import Run
from .._core._settings import Variables
from .._definition import _gpu_choice, _more_options, _services
from .._definition._spec import RDMA, ContainerSpec
from .._health._judging import Judging
from .._image._recipe import maca_in_name
from .._rollout._turn import Frame, Pace, Turn
from ._releases import hashes, mark, prove, settle_first

# Data loaders pass each tensor as an open file.
FEW_FILES = 4096


@dataclass(frozen=True)
class Settings:
    container: ContainerSpec
    frame: Frame
    pace: Pace
    strict_driver: bool
    accepted: list[str]
    # The node's containers in swift_containers, which the same run sees to.
    listed: list[str]

    @classmethod
    def read(cls, given: Variables) -> Settings:
        given.read(Judging)  # A turn needs it, and by then a candidate has been created.
        accepted = given.parsed("swift_container_accept_releases", hashes)
        strict = given["swift_container_strict_driver"]
        listed = list(given.entries)
        return cls(given.read(ContainerSpec), given.read(Frame), given.read(Pace), strict, accepted, listed)


@dataclass(frozen=True)
class Wanted:
    """The container as it would be on one node."""

    spec: ContainerSpec
    image: Image | None
    identity: str
    gpus: list[Gpu]
    rdma: bool
    release: str
    # The same settings make one release with InfiniBand and one without. Neither replaces the other.
    equals: Collection[str]
    # What each operation on it is given.
    arguments: Arguments


def probes(settings: Settings, run: Run) -> Probes:
    spec = settings.container
    return {
        "gpus": {},
        "releases": {"name": spec.name},
        "neighbours": {"name": spec.name},
        **spec.image.questions,
        "driver_release": {},
        "mounts": {"name": spec.name, "folders": spec.host_folders},
        "container": spec.verification.question(spec.name),
    }


def _wanted(settings: Settings, node: Node) -> Wanted:
    spec, rdma = settings.container, RDMA in node["gpus"]["devices"]
    image = node["images"][spec.image.reference]
    # A tag of the user's may move, so there the content counts.
    identity = (image["fingerprint"] if image else spec.image.reference) if spec.image.own else spec.image.digest
    gpus = _gpu_choice.resolve(spec.gpus, spec.verification.expected_gpus, node["gpus"]["pci"])
    releases = {option: spec.release(identity, gpus, option) for option in (False, True)}
    frame = settings.frame.arguments([gpu["bus_id"] for gpu in gpus])
    arguments = {"name": spec.name, "verify": spec.verification.argument(node), **frame}
    return Wanted(spec, image, identity, gpus, rdma, releases[rdma], set(releases.values()), arguments)


def _compare_with_driver(settings: Settings, image: Image, driver: str | None, result: Plan) -> None:
    """By the driver's release: the kernel module's own number follows another scheme."""
    maca = image["maca"] or maca_in_name(settings.container.image.reference)
    fitting = driver_for(maca) if maca else None
    if fitting and driver and numbers(fitting)[:3] == numbers(driver)[:3]:
        return
    has = f"{maca}, which goes with driver {fitting}," if fitting != maca else maca or "of an unknown version"
    difference = f"The image has MACA {has} and the driver is {driver or 'of an unknown version'}"
    if settings.strict_driver:
        raise Refusal(difference, "Bring them into step, or set swift_container_strict_driver to false.")
    result.note(f"{difference}. Mixed versions often work; the test on the GPUs decides.")


def _compare_devices(wanted: Wanted, container: Container, result: Plan) -> None:
    """A device that has gone is the node's fault, and no reason to replace the container with one that lacks it."""
    name, given = wanted.spec.name, RDMA in container["devices"]
    for gpu in wanted.gpus:
        if not gpu["nodes"] and gpu["bus_id"] in container["gpus"]:
            raise Refusal(f"GPU {gpu['bus_id']} of {name} has lost its device nodes", "Run playbooks/health.yml.")
    if given and not wanted.rdma:
        result.tell(State.DEGRADED, f"{RDMA} has gone from the node; {name} has it, and cannot start again without it")
    elif wanted.rdma and not given and container["release"] in wanted.equals:
        result.note(f"{name} was made without {RDMA}. To switch to one that has it, add it to swift_container_devices.")


def _launch(wanted: Wanted) -> Step:
    return operation("launch", candidate=f"{wanted.spec.name}-{wanted.release}", **wanted.arguments)


def _keep_running(wanted: Wanted, container: Container, node: Node, result: Plan) -> None:
    name = wanted.spec.name
    if node["mounts"]["present"]:
        raise Refusal(node["mounts"]["present"], "")
    if (container["open_files"] or FEW_FILES) < FEW_FILES:
        limit = f"A job that is started by hand in {name} can open only {container['open_files']} files"
        result.note(f"{limit}. To raise that, set swift_container_nofile.")
    for helper in container["silent_helpers"]:
        result.tell(State.DEGRADED, f"the helper {helper} of {name} does not listen; 'docker logs {name}' says why")
    if node["releases"]["unproven"]:
        prove(wanted.arguments, result)
    elif container["running"] and container["verified"] and container["has_compose"]:
        result.tell(State.OK, f"{name} runs {container['image']}, verified")
    else:
        result.add("launch", _launch(wanted), f"verify {name}" if container["running"] else f"start and verify {name}")


def _stay_off(wanted: Wanted, container: Container | None, node: Node, result: Plan) -> None:
    if container and container["release"] in wanted.equals:
        rollback = NextStep("when idle", "rollback", (("swift_container_rollback_releases", container["release"]),))
        reason = f"{wanted.spec.name} still runs the rejected release {container['release']}"
        result.tell(State.REJECTED, reason, rollback)
        return
    accept = NextStep("change the inventory, or", "site", (("swift_container_accept_releases", wanted.release),))
    result.tell(State.REJECTED, f"release {wanted.release} was rolled back, and stays off this node", accept)
    if container:
        _keep_running(wanted, container, node, result)


def _create(wanted: Wanted, node: Node) -> Step:
    spec, options = wanted.spec, wanted.spec.on_node(wanted.gpus, wanted.rdma)
    labels = {
        _labels.CONTAINER: spec.name,
        _labels.RELEASE: wanted.release,
        _labels.IMAGE_ID: wanted.image["id"] if wanted.image else "",
        _labels.GPUS: ",".join(gpu["bus_id"] for gpu in wanted.gpus),
        _labels.SERVES: "yes" * spec.serves,
    }
    if spec.more:
        labels[_labels.OPTIONS] = json.dumps({wanted.release: _more_options.for_compose(spec.more)})
    secrets = {"env": "swift_container_env"} if spec.env else {}
    if spec.services:
        options |= {"command": options["entrypoint"] + options["command"]}
        secrets["entrypoint"] = _services.NAME
    if options.get("interactive"):
        # As with `docker run -dit`. Otherwise the first `docker attach` to end would close its input for good.
        options |= {"detach": True}
    arguments = {
        **options,
        # The image may number the group `video` differently from the host.
        "groups": options["groups"] + [str(gid) for gid in node["gpus"]["groups"]],
        "name": f"{spec.name}-{wanted.release}",
        "image": spec.image.reference,
        "labels": options.get("labels", {}) | labels,
        "state": "present",
        "pull": "never",
        "command_handling": "correct",
        # On any difference this module deletes before it creates, so it must never find one.
        "comparisons": {"*": "ignore"},
    }
    return Step("community.docker.docker_container", arguments, secrets, spec.name)


def _replace(settings: Settings, wanted: Wanted, node: Node, run: Run, result: Plan) -> None:
    name, gpus = wanted.spec.name, [gpu["bus_id"] for gpu in wanted.gpus]
    if node["mounts"]["wanted"]:
        raise Refusal(node["mounts"]["wanted"], "")
    for other, gpu in _gpu_choice.holders(gpus, node["neighbours"]):
        if other not in settings.listed:
            cause = f"GPU {gpu} would belong both to this container and to {other}"
            raise Refusal(cause, f"Give each its own in swift_container_gpus; change {other} first.")
        if not run.check_mode:
            result.tell(State.DEFERRED, f"{name} waits until {other} has given up GPU {gpu}", WHEN_IDLE)
            return
    if wanted.image:
        _compare_with_driver(settings, wanted.image, node["driver_release"], result)
    result.arguments["create"] = _create(wanted, node)
    if set(node["releases"]["staged"]) - {wanted.release}:
        lease = settings.frame.lease
        result.arguments["unstage"] = operation("unstage", name=name, release=wanted.release, lease=lease)
    if not node["container"]:
        result.add("launch", _launch(wanted), f"create {name}")
        return
    if not wanted.image or wanted.image["id"] != node["container"]["image_id"]:
        result.arguments["other_image"] = True
    candidate, timeout = f"{name}-{wanted.release}", settings.frame.lease.seconds + 60
    step = operation("switch", candidate=candidate, release=wanted.release, stamp=None, **wanted.arguments)
    goal = f"release {wanted.release}"
    turn = Turn("switch", result.subject, step, timeout, settings.pace, gpus, name, wanted.identity, True, goal)
    result.add("turn", turn, f"switch {name} to release {wanted.release} ({wanted.spec.image.reference})")


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    spec, container, wanted = settings.container, node["container"], _wanted(settings, node)
    result, rejected = Plan(f"container {spec.name}"), set(node["releases"]["rejected"])
    if not spec.keeps_output:
        result.note(f"No volume covers {OUTPUT_FOLDER}: what is written there stays in the container.")
    if container and not container["ours"]:
        raise Refusal(
            f"A container named {spec.name} exists that this collection did not make",
            "It was left alone. Rename it with 'docker rename', or set swift_container_name. "
            "import_container.yml prints its settings.",
        )
    if settle_first(node["releases"], wanted.arguments, result):
        return result
    for name in node["releases"]["running_aside"]:
        result.note(f"{name} runs beside {spec.name}, and may take its GPUs or its port. Stop it when it is idle.")
    if container:
        _compare_devices(wanted, container, result)
    named = set(settings.accepted)
    accepted = sorted(rejected & (named.union(wanted.equals) if named.intersection(wanted.equals) else named))
    if accepted:
        result.add("mark", mark(wanted.arguments, accept=accepted), f"accept release {', '.join(accepted)} again")
    if rejected.difference(accepted).intersection(wanted.equals):
        _stay_off(wanted, container, node, result)
    elif container and container["release"] in wanted.equals:
        _keep_running(wanted, container, node, result)
    elif wanted.image or run.check_mode:
        _replace(settings, wanted, node, run, result)
    elif run.deferred:
        result.tell(State.DEFERRED, f"{spec.name} waits for its image", NextStep("when idle"), minor=True)
    else:
        remedy = "Run the swift_image role first, as site.yml does."
        raise Refusal(f"The image {spec.image.reference} is not on this node", remedy)
    return result
