"""Decides what the swift_container role does."""

from __future__ import annotations

from typing import Any

from ..module_utils import _labels
from ..module_utils._errors import Refusal
from ..module_utils._launch import foreign
from ..module_utils._versions import numbers
from . import _plan_driver, _recipe, _release, _values
from ._plan import Node, Plan, Run, container_name, gate_policy
from ._settings import ROOT, Settings

GPU_TEST = ROOT / "roles" / "swift_container" / "files" / "gpu_test.py"


def _verify_command(settings: Settings) -> list[str]:
    own = _values.command("swift_container_verify_command", settings["swift_container_verify_command"])
    return own or ["python", "-u", "-c", GPU_TEST.read_text(encoding="utf-8")]


def probes(settings: Settings, run: Run) -> dict[str, Any]:
    _release.spec(settings, [])
    _release.container_env(settings["swift_container_env"])
    return {
        "gpus": {},
        "images": {"references": [_recipe.wanted_image(settings)]},
        "packages": {"names": [_plan_driver.PACKAGE]},
        "container": {
            "name": container_name(settings),
            "command": _verify_command(settings),
            "gpus": settings["metax_expected_gpus"],
        },
    }


def _verification(settings: Settings, node: Node, spec: dict[str, Any], env: dict[str, str]) -> dict[str, Any]:
    gpus = settings["metax_expected_gpus"] or len(node["gpus"]["pci"])
    chosen = env.get("CUDA_VISIBLE_DEVICES") or env.get("MACA_VISIBLE_DEVICES")
    return {
        "command": _verify_command(settings),
        "timeout": settings["swift_container_verify_timeout"],
        "gpus": gpus,
        "visible_gpus": len(chosen.split(",")) if chosen else gpus,
        "shm_bytes": int(spec["shm_size"]),
    }


def _compare_with_driver(settings: Settings, node: Node, image: dict[str, Any] | None, result: Plan) -> None:
    """By the package's release: the kernel module's own number follows another scheme."""
    if image is None:
        return
    maca = image.get("maca") or _recipe.maca_in_name(_recipe.wanted_image(settings))
    driver = node["packages"].get(_plan_driver.PACKAGE)
    if maca and driver and numbers(maca)[:3] == numbers(driver)[:3]:
        return
    difference = f"The image has MACA {maca or 'of an unknown release'} and the driver is {driver or 'not a package'}"
    if settings["swift_container_strict_driver"]:
        raise Refusal(difference, "Bring them into step, or set swift_container_strict_driver to false.")
    result.tell("note", f"{difference}. Mixed releases often work; the test on the GPUs decides.")


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    name, recipe, result = container_name(settings), _recipe.resolve(settings), Plan()
    reference = _recipe.wanted_image(settings)
    container, image = node["container"], node["images"][reference]
    spec, env = (
        _release.spec(settings, node["gpus"]["devices"]),
        _release.container_env(settings["swift_container_env"]),
    )
    # A tag of the user's may move, so there the content counts.
    identity = (image or {}).get("fingerprint", reference) if settings["swift_image_ref"] else _values.digest(recipe)
    release = _release.release_hash(identity, spec, env)
    launch = {
        "name": name,
        "candidate": f"{name}-{release}",
        "verify": _verification(settings, node, spec, env),
        "gate": gate_policy(settings, run),
    }
    result.arguments["summary"] = f"{name} runs {reference}"
    if not _release.keeps_output(spec):
        result.tell("note", f"No volume covers {_release.OUTPUT_FOLDER}: what is written there stays in the container.")

    if container and not container["ours"]:
        raise foreign(name)
    if container and container["release"] != release:
        what = "its settings differ" if container["image"] == reference else f"{reference} is wanted"
        state = "left running" if container["running"] else "left stopped"
        reason = f"{name} ({container['image']}) was {state}; {what}"
        result.tell("pending", reason, f"when idle: docker stop {name}; docker rename {name} {name}-old; site.yml")
    elif container and container["running"] and container["verified"]:
        result.tell("ok", f"{result.arguments['summary']}, verified")
    elif container:
        result.add("launch", launch, f"verify {name}" if container["running"] else f"start and verify {name}")
    elif image or run.check_mode:
        _compare_with_driver(settings, node, image, result)
        labels = {_labels.CONTAINER: name, _labels.RELEASE: release, _labels.IMAGE_ID: image["id"] if image else ""}
        # The image may number the group `video` differently from the host.
        groups = spec["groups"] + [str(gid) for gid in node["gpus"]["groups"]]
        result.add("create", {**spec, "image": reference, "labels": labels, "groups": groups}, f"create {name}")
        result.add("launch", launch, f"start and verify {name}")
    elif not run.deferred:
        raise Refusal(f"The image {reference} is not on this node", "Run the swift_image role first, as site.yml does.")
    return result
