"""What this collection has left in a Docker engine, and which of it may go."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, Iterator, Sequence

from .._base import _state
from .._docker import _engine, _family, _images
from .._docker._inspected import Container
from .._docker._labels import PREFIX, RECIPE, is_our_image, labels_of
from .._safety import _journal
from .._workspace import _written
from .._workspace._written import SLOW

# How BuildKit describes the steps of our Dockerfiles, in every revision.
OUR_CACHE = re.compile(
    r"\. /tools/steps\.sh (uv|pip); (\. /locked/steps\.sh; )?step "
    r"|COPY lock\.txt /etc/swift-image/"
    r"|COPY --from=stack /(opt/venv|root/cu-bridge|etc/swift-image) "
    r"|COPY --from=trimmed /(opt /opt$|usr/local/bin/uv |workspace/override\.txt )"
)


@dataclass(frozen=True)
class Choice:
    """What the operator wants kept, and what may go."""

    wanted: Sequence[str]
    named: Sequence[str]
    cache_days: float
    everything: bool


@dataclass(frozen=True)
class Item:
    kind: str
    name: str
    id: str
    bytes: int
    # Why it stays; empty if it goes.
    kept: str = ""
    tags: list[str] = field(default_factory=list)
    # What was written in a container, and goes with it.
    drops: str = ""


def _our_containers() -> Iterator[Container]:
    for entry in _family.listed():
        found = Container(_engine.call("GET", f"/containers/{entry['Id']}/json", timeout=SLOW, size=1))
        if found.is_ours:
            yield found


def role_of(container: Container, current: Container | None) -> str:
    """What a container is to the name that it was made for; empty if it is merely old."""
    record = _state.load(_state.of_container(container.family))
    if current and container.id == current.id:
        return "current"
    if container.id in (record.get("previous"), *_journal.of_container(container.family).entries.values()):
        return "previous"
    if container.running:
        return "running"
    waiting = container.name == f"{container.family}-{container.release}"
    newer = not current or container.created_at[:19] >= current.created_at[:19]
    return "staged" if waiting and newer and container.release not in record.get("rejected", []) else ""


def _containers(found: list[Container], choice: Choice) -> Iterator[Item]:
    by_name = {container.name: container for container in found}
    for name, container in by_name.items():
        kept = "" if choice.everything else role_of(container, by_name.get(container.family))
        own, caches = _written.Written() if kept else _written.of(container)
        if own and name not in choice.named:
            kept = f"has files: {_written.places(own)}"
        drops = ", ".join([_written.places(own), *caches] if own else caches)
        yield Item("container", name, container.id, container.inspected.get("SizeRw") or 0, kept, drops=drops)


def _arrival(image: dict[str, Any]) -> str:
    return str(max(image["Created"], image.get("Metadata", {}).get("LastTagTime") or ""))[:19]


def _has_strange_tag(image: dict[str, Any]) -> bool:
    labels = labels_of(image)
    upstream = re.sub("[/+]", "-", labels.get(f"{PREFIX}pin.swift", ""))
    own = (f"-{labels[RECIPE]}", f":{upstream}", f":{upstream}-with-metax-base")
    return not all(tag.endswith(own) for tag in image["RepoTags"])


def _our_images(going: set[str], choice: Choice) -> Iterator[Item]:
    used = {entry["ImageID"] for entry in _engine.call("GET", "/containers/json", all=1) if entry["Id"] not in going}
    listed = _images.listed()
    images = [_engine.call("GET", f"/images/{identity}/json") for identity in sorted({item["Id"] for item in listed})]
    images = [image for image in images if is_our_image(image)]
    wanted = [image for image in images if set(image["RepoTags"]) & set(choice.wanted)]
    # An image may have been staged with other variables than this run has.
    newest = max((_arrival(image) for image in images if image["Id"] in used or image in wanted), default="")
    for image in images:
        reasons = {
            "in use": image["Id"] in used,
            "has a tag of yours": _has_strange_tag(image),
            "staged": not choice.everything and (image in wanted or _arrival(image) >= newest),
        }
        name = min((tag for tag in image["RepoTags"] if tag.endswith(f"-{labels_of(image)[RECIPE]}")), key=len)
        kept = next((reason for reason in reasons if reasons[reason]), "")
        yield Item("image", name, image["Id"], image["Size"], kept, image["RepoTags"])


def _cache(choice: Choice) -> Iterator[Item]:
    records = _engine.call("GET", "/system/df", timeout=SLOW, type="build-cache").get("BuildCache") or []
    ours = [record for record in records if OUR_CACHE.search(record.get("Description") or "") and not record["InUse"]]
    cutoff = _state.now(-86400 * choice.cache_days)
    for kept in ("", "recent"):
        part = [record for record in ours if ((record.get("LastUsedAt") or "")[:19] > cutoff[:19]) == bool(kept)]
        if part:
            size = sum(record["Size"] for record in part)
            yield Item("build cache", f"{len(part)} records", "", size, kept, [record["ID"] for record in part])


def survey(choice: Choice) -> list[Item]:
    if not _engine.is_present():
        return []
    containers = list(_containers(list(_our_containers()), choice))
    return [*containers, *_our_images({item.id for item in containers if not item.kept}, choice), *_cache(choice)]
