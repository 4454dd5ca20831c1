"""A recipe: everything that decides what an image holds. No address does, so a new mirror rebuilds nothing."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# ansible-core depends on packaging, but ansible-test imports plugins without it.
with suppress(ImportError):
    from packaging.requirements import InvalidRequirement, Requirement
    from packaging.utils import canonicalize_name

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from ...module_utils._base._merge import merged
from .._core._answers import Probes
from .._core._settings import Variables, load_yaml
from . import _lock, _revisions

Recipe = dict[str, Any]
DATA = load_yaml(Path(__file__).parent / "data" / "recipes.yml")
SOURCES = ("swift", "megatron", "vllm", "vllm_metax")
PINS = (
    *("base_image", "python", "maca", "cu_bridge", "transformer_engine"),
    *(f"{source}{suffix}" for source in SOURCES for suffix in ("", "_commit")),
)
IMAGE_REFERENCE = r"[a-zA-Z0-9][\w.:/@-]*"
TORCH_FAMILY = ("torch", "torchvision", "triton")
# The general index has only CUDA builds of these.
VENDOR_ONLY = ("deepspeed", "flash-attn")


@dataclass(frozen=True)
class Ingredients:
    """The settings that a recipe is made of. Each field is the variable of that name after swift_image_."""

    line: str
    mode: str
    profile: str | None
    name: str
    pins: dict[str, object]
    verify_commits: bool
    patch_swift: bool
    packages: list[str]
    os_packages: list[str]
    env: dict[str, object]
    steps: list[str]
    lean: bool
    revision: int

    @classmethod
    def read(cls, given: Variables) -> Ingredients:
        return given.fill(cls, "swift_image_", revision=_revisions.wanted(given))


def _layers(settings: Ingredients, line: str, profile: str | None) -> Iterator[Recipe]:
    later = [data | {"revision": number} for number, data in _revisions.LATER.items() if number <= settings.revision]
    for data in [DATA, *later]:
        yield data["modes"][settings.mode] | {"revision": data.get("revision")}
        for block in [data["lines"][line], data["lines"][line].get("profiles", {}).get(profile, {})]:
            yield {key: value for key, value in block.items() if key not in (*DATA["modes"], "profiles")}
            yield block.get(settings.mode, {})
    if settings.lean and settings.mode != "full":
        cause = "swift_image_lean is for the full mode, since a fast build keeps all of its base image"
        raise Refusal(cause, "Unset it, or set swift_image_mode to full.")
    if settings.lean:
        yield DATA["lean"]


def _profile(settings: Ingredients, line: str) -> str | None:
    offered, wanted = list(DATA["lines"][line].get("profiles", {})), settings.profile
    if wanted and not offered:
        raise Refusal(f"Line {line} has no profiles", "Unset swift_image_profile.")
    return _values.choice("swift_image_profile", wanted or offered[0], offered) if offered else None


def _pin(name: str, value: object) -> str:
    label = f"swift_image_pins.{name}"
    _values.choice("A key of swift_image_pins", name, PINS)
    if name == "base_image":
        return _values.matching(label, value, IMAGE_REFERENCE, "registry.example/ubi9/ubi:9.6")
    if name == "transformer_engine" or name.endswith("_commit"):
        return _values.version(label, value) if value else ""
    return _values.version(label, value)


def maca_in_name(image: str) -> str | None:
    """MetaX writes the release into its images' tags."""
    found = re.search(r"maca\.ai(\d+\.\d+\.\d+)", image)
    return found[1] if found else None


def _pins(recipe: Recipe, settings: Ingredients) -> dict[str, str]:
    own, defaults = {name: _pin(name, value) for name, value in settings.pins.items()}, recipe["pins"]
    pins = {**defaults, **own}
    for source in SOURCES:
        moved = pins[source] != defaults[source] and f"{source}_commit" not in own
        if moved or not settings.verify_commits:
            pins.pop(f"{source}_commit", None)
    if not recipe.pop("builds_vllm", True) and not {"vllm", "vllm_metax"} & set(own):
        pins = {name: value for name, value in pins.items() if not name.startswith("vllm")}
    if recipe["mode"] == "fast":
        in_base = maca_in_name(pins["base_image"]) or own.get("maca", "")
        if own.get("maca", in_base) != in_base:
            cause = f"swift_image_pins.maca is {own['maca']}, but a fast build keeps its base image's MACA {in_base}"
            raise Refusal(cause, "Pin another base_image, or use the full mode.")
        pins |= {"maca": in_base, "python": ""}
    if pins.setdefault("cu_bridge", pins["maca"]) != pins["maca"]:
        raise Refusal(
            f"cu-bridge {pins['cu_bridge']} does not work with MACA {pins['maca']}",
            "Take cu_bridge out of swift_image_pins; it follows maca.",
        )
    return {name: value for name, value in pins.items() if value}


def _name(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def _home(recipe: Recipe, wanted: Requirement) -> str:
    """The list that a user's requirement joins, which decides when it is installed and from which index."""
    name = canonicalize_name(wanted.name)
    for key in ("torch_packages", "vendor_packages"):
        if name in map(_name, recipe.get(key, [])):
            return key
    if name in TORCH_FAMILY:
        return "torch_packages"
    vendors = name in VENDOR_ONLY or re.search(r"\+.*(metax|maca)", str(wanted.specifier))
    return "vendor_packages" if vendors and not wanted.url and recipe["revision"] else "extra_requirements"


def _add_package(recipe: Recipe, text: str) -> None:
    """A user's requirement takes the place of the recipe's on the same name; any other is one more extra."""
    try:
        wanted = Requirement(text)
    except InvalidRequirement:
        raise Refusal(f"swift_image_packages cannot hold {text!r}", "Write it like trl or trl==0.29.1.") from None
    if wanted.marker or "@" in (wanted.url or "").partition("//")[2].partition("/")[0]:
        cause = f"{wanted.name} in swift_image_packages has a marker or a password"
        raise Refusal(cause, "Drop the marker, and put passwords into swift_image_credentials.")
    name, pin = _name(text), f"{wanted.name}{wanted.specifier}"
    for key in ("overrides", "constraints"):
        recipe[key] = [pin if _name(item) == name and wanted.specifier else item for item in recipe.get(key, [])]
    recipe["removed"] = [item for item in recipe.get("removed", []) if _name(item) != name]
    home = _home(recipe, wanted)
    kept = [item for item in recipe.get(home, []) if _name(item) != name or Requirement(item).extras]
    recipe[home] = [*kept, str(wanted)]


def _check_torch(recipe: Recipe) -> None:
    pinned = [str(Requirement(item).specifier) for item in recipe.get("torch_packages", []) if _name(item) == "torch"]
    torch = "".join(pinned) or recipe.get("torch", "")
    if "transformer_engine" in recipe["pins"] and re.match(r"[=~>]*2\.10\b", torch):
        raise Refusal(
            "MetaX has no Transformer Engine for torch 2.10",
            'Use swift_image_profile megatron with its torch 2.8, or set swift_image_pins.transformer_engine to "".',
        )


def _additions(recipe: Recipe, settings: Ingredients) -> None:
    for text in settings.packages:
        _add_package(recipe, text)
    own = [_values.package_name("swift_image_os_packages", name) for name in settings.os_packages]
    recipe["os_packages"] = merged(recipe["os_packages"], own)
    recipe["build_only"] = [name for name in recipe.get("build_only", []) if name not in own]
    recipe["env"] = _values.environment("swift_image_env", settings.env)
    for name, value in recipe["env"].items():
        if not value.isprintable():
            raise Refusal(f"swift_image_env.{name} has a line break or a control character", "Keep it to one line.")
    recipe["steps"] = [step.replace("\r\n", "\n") for step in settings.steps]
    recipe["patch_swift"] = settings.patch_swift


def resolve(settings: Ingredients) -> Recipe:
    """Without its lock, which is made from this."""
    line, mode = settings.line.removeprefix("v"), settings.mode
    recipe: Recipe = {"line": line, "mode": mode, "profile": _profile(settings, line)}
    for layer in _layers(settings, line, recipe["profile"]):
        recipe = merged(recipe, layer)
    recipe["pins"] = _pins(recipe, settings)
    for key in ("vendor_rpms", "removed_rpms"):
        recipe[key] = [name.format(**recipe["pins"]) for name in recipe.get(key, [])]
    _additions(recipe, settings)
    _check_torch(recipe)
    # Empty keys are dropped, so that a key added later leaves the hashes of existing recipes alone.
    return {key: value for key, value in recipe.items() if value}


def tag(recipe: Recipe) -> str:
    return f"{recipe['line']}-{recipe['mode']}-{_values.digest(recipe)}"


@dataclass(frozen=True)
class WantedImage:
    recipe: Recipe
    # The text of the recipe's lock, with the user's changes. Revision 1 has none.
    lock: str
    # The user's own image, which takes the place of the recipe's.
    own: str | None
    # The recipe's image under our tag, and under upstream's.
    built: str
    upstream: str
    # Its revision, unless the inventory has named one.
    adopted: int | None

    @classmethod
    def read(cls, given: Variables) -> WantedImage:
        ingredients, lock = given.read(Ingredients), ""
        recipe = resolve(ingredients)
        if "revision" in recipe:
            lock = _lock.replaced(_lock.path(recipe).read_text(encoding="utf-8"), ingredients.packages)
            recipe["lock"] = _values.digest(lock)
        name = given.matching("swift_image_name", r"[a-z0-9]+([._/-][a-z0-9]+)*", "swift")
        own = given["swift_image_ref"] and given.matching(
            "swift_image_ref", IMAGE_REFERENCE, "registry.example/team/swift:1"
        )
        version = recipe["pins"]["swift"].replace("/", "-").replace("+", "-")
        upstream = f"{name}:{version}{recipe.get('upstream_tag_suffix', '')}"
        adopted = None if own or _revisions.chosen(given) else ingredients.revision
        return cls(recipe, lock, own, f"{name}:{tag(recipe)}", upstream, adopted)

    @property
    def questions(self) -> Probes:
        return {"images": {"references": [self.reference]}} | ({"revisions": {}} if self.adopted else {})

    @property
    def reference(self) -> str:
        return self.own or self.built

    @property
    def digest(self) -> str:
        return _values.digest(self.recipe)


def possible_references(given: Variables) -> list[str]:
    """The wanted image in each revision that the host could adopt."""
    return [_revisions.adopting(given, number).read(WantedImage).reference for number in _revisions.ALL]
