"""Decides about the registry that a builder can run."""

from __future__ import annotations

from typing import Any

from ...module_utils._base._errors import Refusal
from ...module_utils._docker._labels import CONTAINER, IMAGE_ID
from .._core._plan import Node, Plan, Run
from .._core._settings import Settings
from . import _delivery

NAME = "metax-registry"


def probes(settings: Settings, run: Run) -> dict[str, Any]:
    served = _delivery.served_registry(settings)
    return {
        "container": {"name": NAME, "check": {"command": [], "smoke": []}, "gpus": 1},
        "images": {"references": [served["image"]] if served else []},
    }


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    served, result = _delivery.served_registry(settings), Plan()
    if not served:
        return result
    if node["container"] and not node["container"]["ours"]:
        raise Refusal(f"A container named {NAME} exists that this collection did not make", "Rename it.")
    image = node["images"][served["image"]]
    labels = {CONTAINER: NAME, IMAGE_ID: image["id"]} if image else None
    result.arguments = {**served, "name": NAME, "labels": labels, "folder": settings["swift_image_registry_folder"]}
    if not (node["container"] and node["container"]["running"]):
        result.work.append(f"start a registry on {served['address']}")
    return result
