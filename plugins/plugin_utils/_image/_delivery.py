"""Where an image comes from and goes to, and what it takes to be let in there."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from ...module_utils._image._logins import host_of
from .._core._plan import Arguments
from .._core._roster import views
from .._core._settings import CONTAINER, CONTAINERS, Variables
from . import _revisions
from ._recipe import IMAGE_REFERENCE, Ingredients, WantedImage

SOURCES = {"registry": ("swift_image_registry",), "archive": ("swift_image_archive_url", "swift_image_archive_folder")}
REGISTRY = r"[\w.-]+(:\d+)?(/[a-z0-9._-]+)*"


def _registry(name: str, value: str | None) -> str | None:
    return value and _values.matching(name, value.rstrip("/"), REGISTRY, "registry.example:5000/team")


def is_builder(given: Variables) -> bool:
    return given["swift_image_builder"] == given.run.host and not given.bundle


def source(given: Variables) -> str:
    """`bundle`, `ref`, `build`, `registry` or `archive`."""
    if given.bundle:
        return "bundle"
    chosen: str = given["swift_image_source"]
    offered = [name for name, variables in SOURCES.items() if any(given[variable] for variable in variables)]
    if given["swift_image_ref"]:
        return "ref"
    if chosen == "build" or is_builder(given):
        return "build"
    if chosen != "auto" and chosen not in offered:
        raise Refusal(f"swift_image_source is {chosen}, but has no address", f"Set {' or '.join(SOURCES[chosen])}.")
    if given["swift_image_builder"] and not offered:
        raise Refusal(
            f"{given['swift_image_builder']} builds the image, but there is no way for it to reach the nodes",
            "Set swift_image_registry (swift_image_serve_registry runs one) or swift_image_archive_folder.",
        )
    if chosen == "auto" and given["swift_image_archive_url"]:
        return "archive"
    return chosen if chosen != "auto" else [*offered, "build"][0]


def _check_credentials(entries: Iterable[Mapping[str, object]]) -> None:
    for entry in entries:
        if set(entry) != {"host", "username", "password"}:
            raise Refusal("An entry of swift_image_credentials has the wrong keys", "Give host, username and password.")
        host = _values.matching("A host in swift_image_credentials", entry["host"], r"[\w.-]+(:\d+)?", "git.example")
        for key in ("username", "password"):
            text = entry[key]
            if not isinstance(text, str) or not text.isprintable() or not text or set(text) & set(' "\\'):
                cause = f"The {key} for {host} in swift_image_credentials is not text that .netrc can hold"
                raise Refusal(cause, "Put it in quotes, and use one without spaces, double quotes or backslashes.")


def _archive_url(name: str, address: _values.Address | None) -> str | None:
    """Without its query, which no plan may carry."""
    if address and address.bare.endswith(".tar.gz") != bool(address.sha256):
        remedy = (
            "Give the folder's address, or an archive's with #sha256= and the checksum from the JSON file beside it."
        )
        raise Refusal(f"{name} is neither a folder nor an archive with its checksum", remedy)
    return address and address.bare + f"#sha256={address.sha256}" * bool(address.sha256)


def _ca(name: str, value: str | None) -> str:
    if not value:
        return ""
    path = Path(value).expanduser()
    text = path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
    if "BEGIN CERTIFICATE" not in text or "PRIVATE KEY" in text:
        raise Refusal(f"{name} names {path}, which is not a PEM file of certificates alone", "Correct it.")
    return text


@dataclass(frozen=True)
class Access:
    """What it takes to be let in, less the credentials, which no plan may carry."""

    # The hosts that have an entry in swift_image_credentials.
    logins: list[str]
    ca: str
    proxy_url: str | None
    no_proxy: list[str]
    # The entry of swift_containers that has credentials of its own, if this is about one.
    entry: str | None

    @classmethod
    def read(cls, given: Variables) -> Access:
        credentials = given["swift_image_credentials"]
        _check_credentials(credentials)
        logins = [entry["host"] for entry in credentials]
        entry = given.chosen if given.chosen and "image_credentials" in given.entries[given.chosen] else None
        return given.fill(cls, "swift_image_", logins=logins, ca=given.parsed("swift_image_ca_file", _ca), entry=entry)

    def arguments(self, purpose: str, references: Iterable[str]) -> Arguments:
        """The options of swift_image_access, and where its credentials are."""
        return {
            "folder": f"/run/metax-fleet/{purpose}",
            "registries": sorted({host_of(reference) for reference in references}),
            "ca": self.ca,
            "proxy": self.proxy_url,
            "no_proxy": self.no_proxy,
            "entry": self.entry,
        }


@dataclass(frozen=True)
class ServedRegistry:
    address: str
    image: str
    folder: str

    @classmethod
    def read(cls, given: Variables) -> ServedRegistry | None:
        if not given["swift_image_serve_registry"]:
            return None
        address = (given.parsed("swift_image_registry", _registry) or "").partition("/")[0]
        if address not in given.read(Access).logins:
            raise Refusal(
                "swift_image_serve_registry needs an address and a password",
                "Set swift_image_registry to the builder's HOST:PORT, and add that to swift_image_credentials.",
            )
        image = given.matching("swift_image_registry_image", IMAGE_REFERENCE, "registry:2")
        return cls(address, image, given["swift_image_registry_folder"])


@dataclass(frozen=True)
class Delivery:
    access: Access
    source: str
    is_builder: bool
    # The host whose certificate vouches for the registry, if the builder runs that itself.
    trust: str | None
    registry: str | None
    archive_folder: str | None
    archive_url: str | None
    download_folder: str
    # The container whose variables these are.
    container: str | None
    transfer_timeout: int
    parallel_downloads: float
    space_needed: int | None
    keep_free: int

    @classmethod
    def read(cls, given: Variables) -> Delivery:
        return given.fill(
            cls,
            "swift_image_",
            access=given.read(Access),
            source=source(given),
            container=given.chosen,
            is_builder=is_builder(given),
            trust=given["swift_image_builder"] if given.read(ServedRegistry) else None,
            registry=given.parsed("swift_image_registry", _registry),
            archive_url=given.parsed("swift_image_archive_url", _archive_url),
            parallel_downloads=given.parsed("swift_image_parallel_downloads", _values.positive),
            space_needed=given["swift_image_space_needed"] and given.parsed("swift_image_space_needed", _values.size),
            keep_free=given.parsed("swift_image_keep_free", _values.size),
        )

    def remote(self, reference: str) -> str | None:
        return f"{self.registry}/{reference}" if self.registry else None

    def transfer(self, references: Iterable[str]) -> Arguments:
        return {
            "access": self.access.arguments("transfer", references),
            "timeout": self.transfer_timeout,
            "parallel": self.parallel_downloads,
            "room": {"needed": self.space_needed, "keep_free": self.keep_free},
        }


def _containers_of(nodes: Iterable[Mapping[str, Any]]) -> Iterator[Variables]:
    for node in nodes:
        # A node whose settings are bad fails with its own message.
        with suppress(Refusal):
            yield from views(Variables.of(node))


def orders(nodes: Iterable[Mapping[str, Any]], revisions: Mapping[str, int] | None = None) -> list[dict[str, Any]]:
    """What the builder has to build: the recipe variables of one container for each distinct image."""
    found: dict[tuple[str, bool], dict[str, Any]] = {}
    destinations, adopted = ("swift_image_registry", "swift_image_archive_folder"), revisions or {}
    for given in _containers_of(nodes):
        own, host = given.as_given, str(given.look_up("inventory_hostname"))
        order = {name: own(name) for name in (f"swift_image_{field.name}" for field in fields(Ingredients))}
        if own("swift_image_ref") or str(own("swift_image_source")).lower() == "build":
            continue
        try:
            if order[_revisions.NAME] in (None, ""):
                order[_revisions.NAME] = adopted.get(f"{host}/{given[CONTAINER]}", adopted.get(host))
            image = _revisions.adopting(Variables.of(order), _revisions.FIRST).read(WantedImage)
        except Refusal:
            continue  # That node fails with its own message.
        # An order without a revision gets the fleet's when it is built, so it may be another image than it names.
        key = image.reference, bool(image.adopted)
        fixed = {"swift_image_ref": None, CONTAINERS: None, "reference": image.reference}
        entry = found.setdefault(key, {**order, **fixed, "fallbacks": {}})
        entry["fallbacks"] = {name: own(name) for name in destinations if own(name)} | entry["fallbacks"]
    return list(found.values())
