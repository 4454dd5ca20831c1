"""The models and datasets that the settings ask for."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote

from ...module_utils._assets._store import MOUNT
from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from .._core._settings import Variables

NAME = "swift_assets"
FILTERS = ("include", "exclude")
OF_A_HUB = ("revision", "kind", "endpoint", "token", *FILTERS)
# Each source, with the keys that it takes. The first of them is required.
SOURCES = {"modelscope": OF_A_HUB, "huggingface": OF_A_HUB, "url": ("sha256",), "folder": ("revision", *FILTERS)}
# Swift renames the first, which fails on a read-only mount. The others belong to git and the hubs' clients.
NEVER = ("dataset_infos.json", ".git/*", ".cache/*", ".msc", ".mv", ".mdl", "._____temp/*")


@dataclass(frozen=True)
class Asset:
    name: str
    source: str
    # A hub's OWNER/NAME, an address without its query, or a folder.
    place: str
    # For an address, the checksum.
    pin: str
    kind: str = "model"
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    endpoint: str | None = None
    # A hub's token, or the query of an address.
    secret: str = field(default="", repr=False)

    @property
    def revision(self) -> str:
        """Its folder on a node. No mirror, signature or path on the controller enters it, so none stages it again."""
        place = {"url": self.file_name, "folder": ""}.get(self.source, self.place)
        return f"{self.name}@{_values.digest([self.source, place, self.pin, self.kind, self.include, self.exclude])}"

    @property
    def may_move(self) -> bool:
        """Whether its source could give other files tomorrow, as a branch or a folder can."""
        return self.source == "folder" or not re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", self.pin)

    @property
    def file_name(self) -> str:
        return unquote(self.place).rpartition("/")[2]

    def chosen(self, names: Iterable[str]) -> list[str]:
        def matches(name: str, patterns: Iterable[str]) -> bool:
            return any(fnmatchcase(name, pattern + "*" * pattern.endswith("/")) for pattern in patterns)

        found = [
            name for name in names if matches(name, self.include or "*") and not matches(name, self.exclude + NEVER)
        ]
        if not found:
            raise Refusal(
                f"The asset {self.name} has no file in {self.place}", "Correct its source, include or exclude."
            )
        return sorted(found)


def _source(label: str, entry: Mapping[str, object]) -> str:
    known = ["name", *SOURCES, *OF_A_HUB, "sha256"]
    for key in sorted(set(map(str, entry)) - set(known)):
        nearest = get_close_matches(key.strip().lower(), known, 1)
        remedy = f"Did you mean {nearest[0]}?" if nearest else f"Its keys are {', '.join(known)}."
        raise Refusal(f"{label} has the unknown key {key}", remedy)
    sources = [source for source in SOURCES if source in entry]
    if len(sources) != 1:
        raise Refusal(f"{label} has {len(sources)} sources", f"Give one of {', '.join(SOURCES)}.")
    for key in sorted(set(entry) - {"name", sources[0], *SOURCES[sources[0]]}):
        raise Refusal(f"{label} has {key}, which does not go with {sources[0]}", "Take it out.")
    return sources[0]


def _pin(label: str, source: str, entry: Mapping[str, object]) -> str:
    if source == "url":
        stated = entry.get("sha256") or _values.signed_url(f"The url of {label}", str(entry["url"])).sha256
        if not stated:
            raise Refusal(f"There is no sha256 for {label}", "Give what sha256sum prints for the file.")
        return _values.checksum(f"The sha256 of {label}", stated)
    if "revision" not in entry:
        what = "any word, and another when the folder changes" if source == "folder" else "a commit or a tag"
        raise Refusal(f"There is no revision for {label}", f"Give {what}, so that all nodes get the same files.")
    return _values.version(f"The revision of {label}", entry["revision"])


def _patterns(value: object) -> tuple[str, ...]:
    items = value if isinstance(value, (list, tuple)) else str(value).split(",")
    return tuple(sorted({str(item).strip().removeprefix("./") for item in items} - {""}))


def _place(label: str, source: str, text: str) -> tuple[str, str]:
    """With its secret."""
    if source == "url":
        address = _values.signed_url(f"The url of {label}", text)
        if address.bare.count("/") < 3:
            raise Refusal(f"The url of {label} names no file", "Give the address of one file.")
        return address[:2]
    if "://" in text:
        remedy = "Give it as url." if source == "folder" else "Give OWNER/NAME, and a mirror as endpoint."
        raise Refusal(f"The {source} of {label} is an address", remedy)
    if source == "folder":
        return str(Path(text).expanduser().absolute()), ""
    return _values.matching(f"The {source} of {label}", text.rstrip("/"), r"\w[\w.-]*/\w[\w.-]*", "Qwen/Qwen3-8B"), ""


def _asset(number: int, given: Mapping[str, object]) -> Asset:
    entry = {key: value for key, value in given.items() if value not in (None, "")}
    label = f"entry {number} of {NAME}"
    source = _source(label.capitalize(), entry)
    if "name" not in entry:
        raise Refusal(f"{label.capitalize()} has no name", f"Give one; jobs find the asset as {MOUNT}/NAME.")
    name = _values.matching(f"The name of {label}", entry["name"], r"\w[\w.-]{0,99}", "qwen3-8b")
    label, token = f"the asset {name}", str(entry.get("token", "")).strip()
    place, query = _place(label, source, str(entry[source]).strip())
    if not re.fullmatch(r"[!-~]*", token):
        raise Refusal(f"The token of {label} has a space or a line break", "Paste it again.")
    return Asset(
        name,
        source,
        place,
        _pin(label, source, entry),
        _values.choice(f"The kind of {label}", entry.get("kind", "model"), ("model", "dataset")),
        _patterns(entry.get("include", ())),
        _patterns(entry.get("exclude", ())),
        _values.url(f"The endpoint of {label}", str(entry["endpoint"])) if "endpoint" in entry else None,
        query or token,
    )


def _assets(_name: str, entries: Iterable[Mapping[str, object]]) -> list[Asset]:
    assets = [_asset(number, entry) for number, entry in enumerate(entries, 1)]
    names = [asset.name for asset in assets]
    for name in names:
        if names.count(name) > 1:
            raise Refusal(f"{NAME} has two entries named {name}", "Give each its own name.")
    return assets


def _folder(given: Variables) -> str:
    return given.matching("swift_assets_folder", r"(/+[\w@+=-][\w.@+=-]*)+/*", "/srv/swift/assets").rstrip("/")


def volume_of_assets(given: Variables) -> list[str]:
    """One for all, so that a further asset or revision makes no new release."""
    return [f"{_folder(given)}:{MOUNT}:ro"] if given[NAME] else []


@dataclass(frozen=True)
class WantedAssets:
    assets: list[Asset]
    folder: str

    @classmethod
    def read(cls, given: Variables) -> WantedAssets:
        return cls(given.parsed(NAME, _assets), _folder(given))

    @property
    def revisions(self) -> list[str]:
        return [asset.revision for asset in self.assets]

    def question(self, host: str) -> dict[str, object]:
        """The options of the probe `assets`."""
        return {"folder": self.folder, "host": host, "names": [asset.name for asset in self.assets]}


@dataclass(frozen=True)
class Staging:
    cache_folder: Path
    url: str | None
    parallel: float
    rate: int
    keep_free: int
    timeout: int

    @classmethod
    def read(cls, given: Variables) -> Staging:
        return given.fill(
            cls,
            "swift_assets_",
            cache_folder=Path(given["swift_assets_cache_folder"]).expanduser().absolute(),
            parallel=given.parsed("swift_assets_parallel", _values.positive),
            rate=given.parsed("swift_assets_rate", _values.size) if given["swift_assets_rate"] else 0,
            keep_free=given.parsed("swift_image_keep_free", _values.size),
        )
