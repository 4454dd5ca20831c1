"""What an image is, and whether there is room for one."""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from typing import Any, Iterable, NamedTuple

from .._base import _room
from .._base._errors import Refusal
from .._base._files import nearest_existing
from . import _daemon, _daemon_config, _engine, _storage
from ._labels import PREFIX, RECIPE, is_our_image, labels_of

ROOM = {
    "type": "dict",
    "required": True,
    "options": {"needed": {"type": "int"}, "keep_free": {"type": "int", "required": True}},
}


class Room(NamedTuple):
    # The bytes that an image takes, or None to estimate them.
    needed: int | None
    keep_free: int


def describe(reference: str) -> dict[str, Any] | None:
    image = _engine.image(reference) if _engine.is_present() else None
    if image is None:
        return None
    # Image IDs differ between Docker's two image stores; layers and settings do not.
    config = image.get("Config") or {}
    content = [image["RootFS"].get("Layers"), *(config.get(key) or None for key in ("Env", "User", "Labels"))]
    return {
        "id": image["Id"],
        "bytes": image.get("Size") or 0,
        "recipe": labels_of(image).get(RECIPE),
        "maca": labels_of(image).get(f"{PREFIX}pin.maca"),
        "ours": is_our_image(image),
        "fingerprint": hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:12],
    }


def listed() -> list[dict[str, Any]]:
    """Docker's short entry on each image that has the label of a recipe."""
    entries: list[dict[str, Any]] = _engine.call("GET", "/images/json", filters=json.dumps({"label": [RECIPE]}))
    return entries


def folders() -> list[str]:
    """Where images go. An engine that is yet to come may use either store."""
    with suppress(_engine.EngineError):
        info = _engine.call("GET", "/info")
        root = info["DockerRootDir"]
        return [_storage.containerd_root(root) if _storage.in_force(info)[_storage.SNAPSHOTTER] else root]
    settings: dict[str, object] = {}
    with suppress(Refusal):
        settings = _daemon_config.load()
    settings = {**settings, **_daemon.next_flags()}
    data_root = str(settings.get("data-root") or settings.get("graph") or _storage.DATA_ROOT)
    return [data_root, _storage.containerd_root(data_root)]


def require_room(needs: Iterable[tuple[str, int]], keep_free: int) -> None:
    """Needs on one file system add up."""
    totals: dict[int, int] = {}
    for folder, size in needs:
        device = os.stat(nearest_existing(folder)).st_dev
        totals[device] = totals.get(device, 0) + size
        _room.require(folder, totals[device], keep_free, "If the image takes less, set swift_image_space_needed.")


def compressed_bytes(inspected: Any) -> int:
    """From `docker manifest inspect --verbose`; of several platforms, the largest."""
    entries = inspected if isinstance(inspected, list) else [inspected]
    manifests = [entry.get("SchemaV2Manifest") or entry.get("OCIManifest") or {} for entry in entries]
    return int(max(sum(layer["size"] for layer in manifest.get("layers", [])) for manifest in manifests))
