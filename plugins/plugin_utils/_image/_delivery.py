"""Where an image comes from and goes to, and what it takes to be let in there."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from .._core._plan import Run
from .._core._settings import Settings, settings_from
from . import _recipe

SOURCES = {"registry": ("swift_image_registry",), "archive": ("swift_image_archive_url", "swift_image_archive_folder")}
REGISTRY = r"[\w.-]+(:\d+)?(/[a-z0-9._-]+)*"


def registry(settings: Settings) -> str | None:
    name = settings["swift_image_registry"]
    return name and _values.matching("swift_image_registry", name.rstrip("/"), REGISTRY, "registry.example:5000/team")


def is_builder(settings: Settings, run: Run) -> bool:
    return bool(settings["swift_image_builder"] == run.host)


def source(settings: Settings, run: Run) -> str:
    """`ref`, `build`, `registry` or `archive`."""
    chosen = _values.choice("swift_image_source", settings["swift_image_source"], ["auto", "build", *SOURCES])
    offered = [name for name, variables in SOURCES.items() if any(settings[variable] for variable in variables)]
    if _recipe.own_image(settings):
        return "ref"
    if chosen == "build" or is_builder(settings, run):
        return "build"
    if chosen != "auto" and chosen not in offered:
        raise Refusal(f"swift_image_source is {chosen}, but has no address", f"Set {' or '.join(SOURCES[chosen])}.")
    if settings["swift_image_builder"] and not offered:
        raise Refusal(
            f"{settings['swift_image_builder']} builds the image, but there is no way for it to reach the nodes",
            "Set swift_image_registry (swift_image_serve_registry runs one) or swift_image_archive_folder.",
        )
    if chosen == "auto" and settings["swift_image_archive_url"]:
        return "archive"
    return chosen if chosen != "auto" else [*offered, "build"][0]


def _check_credentials(entries: list[dict[str, Any]]) -> None:
    for entry in entries:
        if set(entry) != {"host", "username", "password"}:
            raise Refusal("An entry of swift_image_credentials has the wrong keys", "Give host, username and password.")
        host = _values.matching("A host in swift_image_credentials", entry["host"], r"[\w.-]+(:\d+)?", "git.example")
        for key in ("username", "password"):
            text = entry[key]
            if not isinstance(text, str) or not text.isprintable() or not text or set(text) & set(' "\\'):
                cause = f"The {key} for {host} in swift_image_credentials is not text that .netrc can hold"
                raise Refusal(cause, "Put it in quotes, and use one without spaces, double quotes or backslashes.")


def _ca(settings: Settings) -> str:
    if not settings["swift_image_ca_file"]:
        return ""
    path = Path(settings["swift_image_ca_file"]).expanduser()
    text = path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
    if "BEGIN CERTIFICATE" not in text or "PRIVATE KEY" in text:
        raise Refusal(f"swift_image_ca_file names {path}, which is not a PEM file of certificates alone", "Correct it.")
    return text


def host_of(reference: str) -> str:
    first, slash, _rest = reference.partition("/")
    return first if slash and (set(first) & set(".:") or first == "localhost") else "docker.io"


def access(settings: Settings, purpose: str, references: Iterable[str]) -> dict[str, Any]:
    """The arguments of swift_image_access, less the credentials, which no plan may carry."""
    _check_credentials(settings["swift_image_credentials"])
    return {
        "folder": f"/run/metax-fleet/{purpose}",
        "registries": sorted({host_of(reference) for reference in references}),
        "ca": _ca(settings),
        "proxy": settings["swift_image_proxy_url"],
        "no_proxy": settings["swift_image_no_proxy"],
    }


def served_registry(settings: Settings) -> dict[str, Any] | None:
    if not settings["swift_image_serve_registry"]:
        return None
    address = (registry(settings) or "").partition("/")[0]
    if address not in [entry.get("host") for entry in settings["swift_image_credentials"]]:
        raise Refusal(
            "swift_image_serve_registry needs an address and a password",
            "Set swift_image_registry to the builder's HOST:PORT, and add that to swift_image_credentials.",
        )
    image = _values.matching(
        "swift_image_registry_image", settings["swift_image_registry_image"], _recipe.IMAGE_REFERENCE, "registry:2"
    )
    return {"address": address, "image": image, "access": access(settings, "registry", [image])}


def orders(nodes: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """What the builder has to build: the recipe variables of one node for each distinct image."""
    found: dict[str, dict[str, Any]] = {}
    destinations = ("swift_image_registry", "swift_image_archive_folder")
    for node in nodes:
        order = {name: node.get(name) for name in _recipe.VARIABLES}
        if node.get("swift_image_ref") or str(node.get("swift_image_source")).lower() == "build":
            continue
        try:
            key = _recipe.wanted_image(settings_from(order))
        except Refusal:
            continue  # That node fails with its own message.
        entry = found.setdefault(key, {**order, "swift_image_ref": None, "reference": key, "fallbacks": {}})
        entry["fallbacks"] = {name: node.get(name) for name in destinations if node.get(name)} | entry["fallbacks"]
    return list(found.values())
