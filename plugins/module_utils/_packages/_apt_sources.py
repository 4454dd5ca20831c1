"""Finds a repository among apt's sources. apt reads none at all if two give one address and suite different keys."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Iterator, NamedTuple

from .._base._files import read_text

FOLDER = Path("/etc/apt")


class Source(NamedTuple):
    # A file or a variable.
    origin: str
    # The entry as it is written, and the suffix of a file in that format.
    text: str
    suffix: str
    # Each address with each suite, spelt as apt compares them.
    places: set[tuple[str, str]]
    # Those from which it offers binary packages.
    components: set[str]


def _source(origin: str, text: str, suffix: str, fields: dict[str, list[str]]) -> Source:
    addresses = [re.sub(r"^[\w+]+://([^/]*@)?", "", uri).rstrip("/") for uri in fields.get("uris", [])]
    places = {(address, suite) for address in addresses for suite in fields.get("suites", [])}
    components = fields.get("components", []) if "deb" in fields.get("types", []) else []
    return Source(origin, text, suffix, places, set(components))


def in_lines(origin: str, text: str) -> Iterator[Source]:
    for line in text.splitlines():
        words = re.sub(r"\s\[.*?\]", " ", line.partition("#")[0], count=1).replace('"', "").split()
        if len(words) > 2 and words[0] in ("deb", "deb-src"):
            fields = {"types": words[:1], "uris": words[1:2], "suites": words[2:3], "components": words[3:]}
            yield _source(origin, line, ".list", fields)


def in_stanzas(origin: str, text: str) -> Iterator[Source]:
    for stanza in re.split(r"\n\n+", re.sub(r"^#.*\n?", "", text, flags=re.MULTILINE)):
        pairs = re.findall(r"^([\w-]+)[ \t]*:(.*(?:\n[ \t].*)*)", stanza, re.MULTILINE)
        fields = {name.lower(): value.split() for name, value in pairs}
        if "".join(fields.get("enabled", [])).lower() not in ("no", "false", "off", "0", "disable", "without"):
            yield _source(origin, stanza, ".sources", fields)


def on_node() -> Iterator[Source]:
    parts = FOLDER / "sources.list.d"
    for path in [FOLDER / "sources.list", *sorted(parts.glob("*.list")), *sorted(parts.glob("*.sources"))]:
        read = in_stanzas if path.suffix == ".sources" else in_lines
        yield from read(str(path), (read_text(path) or "").lstrip("\ufeff"))
