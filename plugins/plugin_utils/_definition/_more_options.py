"""swift_container_options: the options of docker_container that have no variable of their own."""

from __future__ import annotations

import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from ...module_utils._base._errors import Refusal
from ...module_utils._base._merge import merged
from .._core._settings import load_yaml
from ._option_kinds import KINDS, PORT

Options = dict[str, Any]
# What the host's namespaces rule out, with the option that ends the sharing.
NEEDS_ITS_OWN = {
    **dict.fromkeys(("published_ports", "links", "mac_address"), ("network_mode", "bridge")),
    **dict.fromkeys(("hostname", "domainname"), ("uts", "private")),
}


@cache
def table() -> dict[str, Any]:
    found: dict[str, Any] = load_yaml(Path(__file__).parent / "data" / "options.yml")
    return found


def _key(name: str, typed: object) -> str:
    word = str(typed).strip().lower().lstrip("-").replace("-", "_")
    key: str = table()["aliases"].get(word, word)
    for said, keys in table()["refused"].items():
        if key in keys:
            raise Refusal(f"{name} cannot hold {key}, which {said}", "")
    if key not in table()["allowed"]:
        nearest = get_close_matches(key, table()["allowed"], 1)
        remedy = f"Did you mean {nearest[0]}?" if nearest else "Use the names of community.docker.docker_container."
        raise Refusal(f"{name} has the unknown key {typed}", remedy)
    return key


def _value(name: str, key: str, value: object) -> object:
    kind = KINDS[table()["allowed"][key][0]]
    try:
        return None if value is None or (value == "" and key != "uts") else kind.parse(f"{name}.{key}", value)
    except (TypeError, ValueError, KeyError, AttributeError):
        raise Refusal(f"{name}.{key} is not of the right form", f"Write it like {kind.example}.") from None


def parse(name: str, given: Mapping[object, object]) -> Options:
    """An option that is empty is left out, so that it makes no new release."""
    options: Options = {}
    for typed, value in given.items():
        key = _key(name, typed)
        if key in options:
            raise Refusal(f"{name} has {key} twice, under two names", "Keep one of them.")
        options[key] = _value(name, key, value)
    options = {key: options[key] for key in sorted(options) if options[key] not in (None, [], {})}
    for key, (namespace, own) in NEEDS_ITS_OWN.items():
        if key in options and options.get(namespace, "host") == "host":
            cause = f"{name}.{key} has no effect while the container's {namespace} is the host's"
            raise Refusal(cause, f"Take it out, or set {namespace} to {own} beside it.")
    return options


def for_compose(options: Options) -> dict[str, object]:
    """Less what the node reads from the container itself."""
    service: dict[str, object] = {}
    for key, value in options.items():
        kind, place, _inspected = table()["allowed"][key]
        outer, _dot, inner = place.partition(".")
        if place and value != "":
            spelt = KINDS[kind].to_compose(value)
            service = merged(service, {outer: {inner: spelt} if inner else spelt})
    return service


def published(options: Options) -> list[int]:
    """The host's TCP ports that the options take."""
    matches = filter(None, (re.fullmatch(PORT, item) for item in options.get("published_ports", [])))
    ranges = [found[1].split("-") for found in matches if found[2] != "udp"]
    return sorted({port for ends in ranges for port in range(int(ends[0]), min(int(ends[-1]), 65535) + 1)})
