"""Decides what the swift_container role does."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from ...module_utils._base._versions import numbers
from ...module_utils._container._containers import foreign
from ...module_utils._docker import _labels
from .._core._plan import Node, Plan, Run, container_name
from .._core._settings import ROOT, Settings
from .._image import _recipe
from .._rollout import _plan_turn
from . import _gpu_choice, _release, _smoke

GPU_TEST = ROOT / "roles" / "swift_container" / "files" / "gpu_test.py"


def _tests(settings: Settings) -> dict[str, list[str]]:
    own = _values.command("swift_container_verify_command", settings["swift_container_verify_command"])
    # A GPU takes one process, so beside a server its readiness stands in for the test.
    usual = [] if settings["swift_container_ready_url"] else ["python", "-u", "-c", GPU_TEST.read_text("utf-8")]
    flags = _smoke.flags("swift_container_smoke_args", settings["swift_container_smoke_args"])
    smoke = [*_smoke.smoke_program(), *flags] if settings["swift_container_smoke_test"] else []
    if bool(settings["swift_container_command"]) != bool(settings["swift_container_ready_url"]):
        remedy = "Set both, the second like http://127.0.0.1:8000/health, or neither."
        raise Refusal("swift_container_command and swift_container_ready_url go together", remedy)
    return {"command": own or usual, "smoke": smoke}


def hashes(settings: Settings, name: str) -> list[str]:
    return [
        _values.matching(name, item, "[0-9a-f]{12}", "the release in status.yml, in quotes") for item in settings[name]
    ]


def probes(settings: Settings, run: Run) -> dict[str, Any]:
    _release.spec(settings, [])
    _gpu_choice.parse(settings["swift_container_gpus"])
    _release.container_env(settings["swift_container_env"])
    hashes(settings, "swift_container_accept_releases")
    return {
        "gpus": {},
        "releases": {"name": container_name(settings)},
        "neighbours": {"name": container_name(settings)},
        "images": {"references": [_recipe.wanted_image(settings)]},
        "driver_release": {},
        "container": {
            "name": container_name(settings),
            "check": _tests(settings),
            "gpus": settings["metax_expected_gpus"],
        },
    }


def _verification(settings: Settings, node: Node) -> dict[str, Any]:
    gpus = settings["metax_expected_gpus"] or len(node["gpus"]["pci"])
    env = _release.container_env(settings["swift_container_env"])
    chosen = env.get("CUDA_VISIBLE_DEVICES") or env.get("MACA_VISIBLE_DEVICES")
    return {
        **_tests(settings),
        "ready_url": settings["swift_container_ready_url"],
        "ready_timeout": settings["swift_container_ready_timeout"],
        "timeout": settings["swift_container_verify_timeout"],
        "gpus": gpus,
        "visible_gpus": len(chosen.split(",")) if chosen else gpus,
        "shm_bytes": _values.size("swift_container_shm_size", settings["swift_container_shm_size"]),
    }


def switch_arguments(settings: Settings, node: Node, run: Run, gpus: Sequence[str] = ()) -> dict[str, Any]:
    arguments = _plan_turn.arguments(settings, run)
    arguments["gate"]["gpus"] = list(gpus)
    return {"name": container_name(settings), "verify": _verification(settings, node), **arguments}


def settle_first(name: str, record: dict[str, Any], result: Plan) -> bool:
    """Whether a switch is under way or was cut off; nothing else can be decided until it is over."""
    if record["lock"]:
        result.tell("deferred", record["lock"], "later: the same command")
    elif record["cut_off"]:
        result.add("recover", True, f"settle a switch of {name} that was cut off")
    return bool(record["lock"] or record["cut_off"])


def _compare_with_driver(settings: Settings, node: Node, image: dict[str, Any] | None, result: Plan) -> None:
    """By the driver's release: the kernel module's own number follows another scheme."""
    if image is None:
        return
    maca = image.get("maca") or _recipe.maca_in_name(_recipe.wanted_image(settings))
    driver = node["driver_release"]
    if maca and driver and numbers(maca)[:3] == numbers(driver)[:3]:
        return
    difference = (
        f"The image has MACA {maca or 'of an unknown release'} and the driver is {driver or 'of an unknown one'}"
    )
    if settings["swift_container_strict_driver"]:
        raise Refusal(difference, "Bring them into step, or set swift_container_strict_driver to false.")
    result.tell("note", f"{difference}. Mixed releases often work; the test on the GPUs decides.")


def _keep_running(name: str, container: dict[str, Any], result: Plan) -> None:
    if container["running"] and container["verified"] and container["has_compose"]:
        result.tell("ok", f"{name} runs {container['image']}, verified")
    else:
        result.add("launch", True, f"verify {name}" if container["running"] else f"start and verify {name}")


def _stay_off(name: str, release: str, container: dict[str, Any] | None, result: Plan) -> None:
    if container and container["release"] == release:
        result.tell(
            "rejected", f"{name} still runs the rejected release {release}", "when idle: playbooks/rollback.yml"
        )
        return
    remedy = f"change the inventory, or: site.yml -e swift_container_accept_releases={release}"
    result.tell("rejected", f"release {release} was rolled back, and stays off this node", remedy)
    if container:
        _keep_running(name, container, result)


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    name, reference, result = container_name(settings), _recipe.wanted_image(settings), Plan()
    container, image, record = node["container"], node["images"][reference], node["releases"]
    gpus = _gpu_choice.resolve(settings, node["gpus"]["pci"])
    spec, own_gpus = _release.spec(settings, node["gpus"]["devices"], gpus), [gpu["bus_id"] for gpu in gpus]
    # A tag of the user's may move, so there the content counts.
    own = settings["swift_image_ref"]
    identity = (image or {}).get("fingerprint", reference) if own else _values.digest(_recipe.resolve(settings))
    release = _release.release_hash(identity, spec, _release.container_env(settings["swift_container_env"]))
    result.arguments["switch"] = switch_arguments(settings, node, run, own_gpus) | {
        "candidate": f"{name}-{release}",
        "release": release,
    }
    if not _release.keeps_output(spec):
        result.tell("note", f"No volume covers {_release.OUTPUT_FOLDER}: what is written there stays in the container.")
    if container and not container["ours"]:
        raise foreign(name)
    if settle_first(name, record, result):
        return result
    accepted = sorted(set(hashes(settings, "swift_container_accept_releases")) & set(record["rejected"]))
    if accepted:
        result.add("marks", {"accept": accepted}, f"accept release {', '.join(accepted)} again")
    if release in record["rejected"] and release not in accepted:
        _stay_off(name, release, container, result)
    elif container and container["release"] == release:
        _keep_running(name, container, result)
    elif image or run.check_mode:
        _gpu_choice.refuse_overlap(own_gpus, node["neighbours"])
        _compare_with_driver(settings, node, image, result)
        labels = {_labels.CONTAINER: name, _labels.RELEASE: release, _labels.IMAGE_ID: image["id"] if image else ""}
        labels |= {_labels.GPUS: ",".join(own_gpus), _labels.SERVES: "yes" * bool(settings["swift_container_command"])}
        # The image may number the group `video` differently from the host.
        groups = spec["groups"] + [str(gid) for gid in node["gpus"]["groups"]]
        result.arguments["create"] = {**spec, "image": reference, "labels": labels, "groups": groups}
        if container:
            turn = {
                "subject": f"switch {name}",
                "action": "switch",
                "kind": identity,
                "needs_health": True,
                "gpus": own_gpus,
            }
            result.add("turn", turn, f"switch {name} to release {release} ({reference})")
        else:
            result.add("launch", True, f"create {name}")
    elif not run.deferred:
        raise Refusal(f"The image {reference} is not on this node", "Run the swift_image role first, as site.yml does.")
    return result
