"""The labels that mark an image or a container as this collection's."""

from __future__ import annotations

import json
from typing import Any

PREFIX = "gpufleet.metax."
RECIPE = PREFIX + "recipe"
# Of the recipes. An image of the first has no such label.
REVISION = PREFIX + "revision"
CONTAINER = PREFIX + "container"
RELEASE = PREFIX + "release"
IMAGE_ID = PREFIX + "image-id"
# PCI addresses with commas between them; empty for all.
GPUS = PREFIX + "gpus"
# Not empty if the container's command is a server.
SERVES = PREFIX + "serves"
# The site's further options as a Compose file spells them, in JSON under the release's hash. Absent without any.
OPTIONS = PREFIX + "options"


def labels_of(inspected: dict[str, Any]) -> dict[str, str]:
    return (inspected.get("Config") or {}).get("Labels") or {}


def revision_of(labels: dict[str, str]) -> int:
    return int(labels[REVISION]) if labels.get(REVISION, "").isdecimal() else 1


def environment_of(inspected: dict[str, Any]) -> dict[str, str]:
    return {
        name: value for name, _separator, value in (item.partition("=") for item in inspected["Config"]["Env"] or [])
    }


def gpus_of(container: dict[str, Any]) -> list[str]:
    return [bus_id for bus_id in labels_of(container).get(GPUS, "").split(",") if bus_id]


def serves(container: dict[str, Any]) -> bool:
    return bool(labels_of(container).get(SERVES))


def options_of(container: dict[str, Any]) -> dict[str, object]:
    """An image from `docker commit` passes on the label of another release."""
    labels = labels_of(container)
    return dict(json.loads(labels.get(OPTIONS, "{}")).get(labels.get(RELEASE), {}))


def is_our_container(container: dict[str, Any], name: str) -> bool:
    # `docker commit` copies labels into an image, and so into strangers' containers; those run another image ID.
    labels = labels_of(container)
    return labels.get(CONTAINER) == name and labels.get(IMAGE_ID) == container["Image"]


def is_our_image(image: dict[str, Any]) -> bool:
    # An image built FROM ours inherits the label, but not the tag that ends in it.
    recipe = labels_of(image).get(RECIPE)
    return any(tag.endswith(f"-{recipe}") for tag in image.get("RepoTags") or []) if recipe else False
