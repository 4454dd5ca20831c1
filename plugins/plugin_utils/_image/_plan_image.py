"""Decides what the swift_image role does: build, pull or load, and on a builder publish."""

from __future__ import annotations

from typing import Any

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from ...module_utils._base._state import STATE_DIR
from .._core._plan import Node, Plan, Run, gate_policy
from .._core._settings import Settings
from . import _build_context, _delivery, _recipe
from ._recipe import Recipe


def _folder(recipe: Recipe) -> str:
    return str(STATE_DIR / "builds" / _recipe.tag(recipe))


def _remote(settings: Settings, reference: str) -> str | None:
    return f"{_delivery.registry(settings)}/{reference}" if _delivery.registry(settings) else None


def _transfer(settings: Settings, references: list[str]) -> dict[str, Any]:
    needed = settings["swift_image_space_needed"]
    return {
        "access": _delivery.access(settings, "transfer", references),
        "timeout": settings["swift_image_transfer_timeout"],
        "parallel": _values.positive("swift_image_parallel_downloads", settings["swift_image_parallel_downloads"]),
        "room": {
            "needed": needed and _values.size("swift_image_space_needed", needed),
            "keep_free": _values.size("swift_image_keep_free", settings["swift_image_keep_free"]),
        },
    }


def probes(settings: Settings, run: Run) -> dict[str, Any]:
    _transfer(settings, [])
    _delivery.served_registry(settings)
    recipe, wanted = _recipe.resolve(settings), _recipe.wanted_image(settings)
    if _delivery.source(settings, run) == "ref":
        return {"images": {"references": [wanted]}}
    _build_context.addresses(settings, recipe)
    gate_policy(settings, run)
    references = [wanted, _recipe.upstream_reference(settings, recipe), _remote(settings, wanted)]
    return {"images": {"references": list(filter(None, references))}, "build": {"folder": _folder(recipe)}}


def _build(settings: Settings, recipe: Recipe, node: Node, run: Run, result: Plan) -> None:
    base = _build_context.addresses(settings, recipe)["base_image"]
    build = {
        "folder": _folder(recipe),
        "running": node["build"]["running"],
        "dockerfile": _build_context.dockerfile(settings, recipe),
        "access": _delivery.access(settings, _recipe.tag(recipe), [base]),
        "timeout": settings["swift_image_build_timeout"],
        "gate": gate_policy(settings, run),
    }
    result.add("build", build, f"build {result.arguments['reference']}")
    if run.play_size > 2 and not _delivery.is_builder(settings, run):
        result.tell("note", "Each node builds for itself, so their images can differ. A metax_builder builds once.")


def _pull(settings: Settings, remote: str, result: Plan) -> None:
    served = settings["swift_image_serve_registry"] and not settings["swift_image_ref"]
    pull = {
        **_transfer(settings, [remote]),
        "name": remote,
        "trust": settings["swift_image_builder"] if served else None,
        "private": bool(settings["swift_image_credentials"] or settings["swift_image_ca_file"]),
    }
    result.add("fetch", {"pull": pull}, f"pull {remote}")


def _mismatch(image: dict[str, Any], recipe: Recipe, built: str | None) -> str | None:
    if image["recipe"] != _values.digest(recipe):
        return "it was not built from this recipe"
    return "its layers are not those on the builder" if built and image["fingerprint"] != built else None


def _obtain(settings: Settings, recipe: Recipe, node: Node, run: Run, result: Plan) -> None:
    reference, source = result.arguments["reference"], _delivery.source(settings, run)
    remote = _remote(settings, reference) or ""
    pulled = node["images"].get(remote) if source == "registry" else None
    wrong = _mismatch(pulled, recipe, run.built.get(reference)) if pulled else None
    if source == "build":
        _build(settings, recipe, node, run, result)
    elif pulled and not wrong:
        result.add("adopt", remote, f"tag {remote} as {reference}")
    elif run.builder_deferred:
        result.tell("deferred", "the image was not staged, since the builder is busy", "site.yml")
    elif source == "registry":
        _pull(settings, remote, result)
        result.arguments["wrong"] = wrong and f"{remote} is not the wanted image: {wrong}. Run build.yml to push it."
    else:
        location = settings["swift_image_archive_url"] or settings["swift_image_archive_folder"]
        load = {**_transfer(settings, []), "location": location, "downloads": settings["swift_image_download_folder"]}
        result.add("fetch", {"load": load}, f"load {reference} from {location}")


def _publish(settings: Settings, reference: str, result: Plan) -> None:
    remote = _remote(settings, reference)
    served = _delivery.served_registry(settings)
    result.arguments["publish"] = {
        **_transfer(settings, [remote] if remote else []),
        "name": remote,
        "trust": settings["swift_image_builder"] if served else None,
        "archives": settings["swift_image_archive_folder"],
    }


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    recipe, reference, result = _recipe.resolve(settings), _recipe.wanted_image(settings), Plan()
    image = node["images"][reference]
    result.arguments |= {"reference": reference, "fingerprint": image and image["fingerprint"]}
    if _recipe.own_image(settings):
        if not image:
            _pull(settings, reference, result)
        return result

    if not image:
        _obtain(settings, recipe, node, run, result)
    elif image["recipe"] != _values.digest(recipe):
        raise Refusal(f"The tag {reference} names an image that is not ours", "Retag it, or set swift_image_name.")
    elif _mismatch(image, recipe, run.built.get(reference)):
        result.tell("note", f"{reference} is of the right recipe, but another build of it than the builder's.")
    alias = _recipe.upstream_reference(settings, recipe)
    aliased = node["images"][alias]
    if aliased and not aliased["ours"]:
        result.tell("note", f"The tag {alias} names an image that is not ours, and was left alone.")
    elif _delivery.is_builder(settings, run) and aliased:
        pass  # Two of the builder's recipes may share upstream's tag, and would take it from each other on every run.
    elif not aliased or not image or aliased["id"] != image["id"]:
        result.add("alias", alias, f"tag it {alias}")
    if _delivery.is_builder(settings, run):
        _publish(settings, reference, result)
    return result
