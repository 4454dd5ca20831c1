"""Decides what the swift_image role does."""

from __future__ import annotations

from typing import Any

from ..module_utils._errors import Refusal
from ..module_utils._state import STATE_DIR
from . import _build_context, _recipe, _values
from ._plan import Node, Plan, Run, gate_policy
from ._settings import Settings


def _folder(recipe: _recipe.Recipe) -> str:
    return str(STATE_DIR / "builds" / _recipe.tag(recipe))


def probes(settings: Settings, run: Run) -> dict[str, Any]:
    recipe = _recipe.resolve(settings)
    _build_context.addresses(settings, recipe)
    gate_policy(settings, run)
    return {
        "images": {"references": [_recipe.reference(settings, recipe), _recipe.upstream_reference(settings, recipe)]},
        "build": {"folder": _folder(recipe)},
    }


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    recipe, result = _recipe.resolve(settings), Plan()
    reference, alias = _recipe.reference(settings, recipe), _recipe.upstream_reference(settings, recipe)
    image, aliased = node["images"][reference], node["images"][alias]
    result.arguments["reference"] = reference
    if image and image["recipe"] != _values.digest(recipe):
        raise Refusal(f"The tag {reference} names an image that is not ours", "Retag it, or set swift_image_name.")
    if not image:
        build = {
            "folder": _folder(recipe),
            "running": node["build"]["running"],
            "dockerfile": _build_context.dockerfile(settings, recipe),
            "timeout": settings["swift_image_build_timeout"],
            "gate": gate_policy(settings, run),
        }
        result.add("build", build, f"build {reference}")
        if run.play_size > 2:
            result.tell("note", "Each node builds for itself, so their images can differ in what is not pinned.")
    if aliased and not aliased["ours"]:
        result.tell("note", f"The tag {alias} names an image that is not ours, and was left alone.")
    elif not aliased or not image or aliased["id"] != image["id"]:
        result.add("alias", alias, f"tag it {alias}")
    return result
