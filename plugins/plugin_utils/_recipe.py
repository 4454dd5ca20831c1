"""A recipe: everything that decides what an image holds. No address does, so a new mirror rebuilds nothing."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..module_utils._errors import Refusal
from . import _values
from ._settings import Settings, load_yaml

Recipe = dict[str, Any]
DATA = load_yaml(Path(__file__).parent / "data" / "recipes.yml")
SOURCES = ("swift", "megatron", "vllm", "vllm_metax")
PINS = (
    *("base_image", "python", "maca", "cu_bridge", "transformer_engine"),
    *(f"{source}{suffix}" for source in SOURCES for suffix in ("", "_commit")),
)
IMAGE_REFERENCE = r"[a-zA-Z0-9][\w.:/@-]*"


def _pin(name: str, value: object) -> str:
    label = f"swift_image_pins.{name}"
    _values.choice("A key of swift_image_pins", name, PINS)
    if name == "base_image":
        return _values.matching(label, value, IMAGE_REFERENCE, "registry.example/ubi9/ubi:9.6")
    if name == "transformer_engine" or name.endswith("_commit"):
        return _values.version(label, value) if value else ""
    return _values.version(label, value)


def _pins(defaults: dict[str, str], settings: Settings) -> dict[str, str]:
    own = {name: _pin(name, value) for name, value in settings["swift_image_pins"].items()}
    pins = {**defaults, **own}
    for source in SOURCES:
        moved = pins.get(source) != defaults.get(source) and f"{source}_commit" not in own
        if moved or not settings["swift_image_verify_commits"]:
            pins.pop(f"{source}_commit", None)
    if pins.setdefault("cu_bridge", pins["maca"]) != pins["maca"]:
        raise Refusal(
            f"cu-bridge {pins['cu_bridge']} does not work with MACA {pins['maca']}",
            "Take cu_bridge out of swift_image_pins; it follows maca.",
        )
    return {name: value for name, value in pins.items() if value}


def resolve(settings: Settings) -> Recipe:
    line = str(settings["swift_image_line"]).strip().lower().removeprefix("v")
    line = _values.choice("swift_image_line", line, DATA["lines"])
    mode = _values.choice("swift_image_mode", settings["swift_image_mode"], DATA["modes"])
    recipe: Recipe = {"line": line, "mode": mode}
    pins: dict[str, str] = {}
    for layer in (DATA["modes"][mode], DATA["lines"][line], DATA["lines"][line][mode]):
        recipe |= {key: value for key, value in layer.items() if key not in DATA["modes"]}
        pins |= layer.get("pins", {})
    recipe["pins"] = _pins(pins, settings)
    recipe["vendor_rpms"] = [name.format(**recipe["pins"]) for name in recipe.get("vendor_rpms", [])]
    recipe["patch_swift"] = settings["swift_image_patch_swift"]
    # Empty keys are dropped, so that a key added later leaves the hashes of existing recipes alone.
    return {key: value for key, value in recipe.items() if value}


def _repository(settings: Settings) -> str:
    return _values.matching("swift_image_name", settings["swift_image_name"], r"[a-z0-9]+([._/-][a-z0-9]+)*", "swift")


def tag(recipe: Recipe) -> str:
    return f"{recipe['line']}-{recipe['mode']}-{_values.digest(recipe)}"


def reference(settings: Settings, recipe: Recipe) -> str:
    return f"{_repository(settings)}:{tag(recipe)}"


def upstream_reference(settings: Settings, recipe: Recipe) -> str:
    version = recipe["pins"]["swift"].replace("/", "-").replace("+", "-")
    return f"{_repository(settings)}:{version}{recipe.get('upstream_tag_suffix', '')}"
