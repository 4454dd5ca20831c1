"""Holds a node against the offline bundle, before any role changes it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ...module_utils._base._errors import Refusal
from ...module_utils._base._versions import is_release
from ...module_utils._transfer._manifest import Part, asset_part, image_part, installers_part, system_part
from .._assets._wanted import WantedAssets
from .._core._answers import Node, Probes
from .._core._plan import Plan, merge_probes
from .._core._roster import views
from .._core._run import Run
from .._core._settings import Variables
from .._host import _driver, _plan_driver
from .._image._recipe import WantedImage, possible_references
from .._transfer._bundle import BUNDLE, Opened, few, lacks


@dataclass(frozen=True)
class Settings:
    folder: str | None
    driver: _plan_driver.Settings
    # Each image, with the references that it has in any revision.
    images: list[tuple[WantedImage, list[str]]]
    assets: WantedAssets

    @classmethod
    def read(cls, given: Variables) -> Settings:
        images = [(own.read(WantedImage), possible_references(own)) for own in views(given)] if given.bundle else []
        return cls(given.bundle, given.read(_plan_driver.Settings), images, given.read(WantedAssets))


def probes(settings: Settings, run: Run) -> Probes:
    if not settings.folder:
        return {}
    assets = {"assets": settings.assets.question(run.host)} if settings.assets.assets else {}
    return merge_probes(
        {"system": {}, "gpus": {}, "driver_release": {}}, assets, *(item.questions for item, _all in settings.images)
    )


def _require_system(folder: str, parts: Mapping[str, Part], node: Node, host: str) -> Part:
    system, own = node["system"], system_part(node["system"])
    remedy = "Nothing was changed. Run preflight.yml with metax_offline_systems, and bundle.yml with that file."
    if own not in parts:
        others = few([name.partition("/")[2] for name in parts if name.startswith("systems/")]) or "none"
        raise Refusal(
            f"{host} runs {own.partition('/')[2]}, and the systems of the offline bundle {folder} are {others}", remedy
        )
    if system["kernel"] not in parts[own]["kernels"]:
        kernels = few(parts[own]["kernels"])
        cause = f"{host} runs kernel {system['kernel']}, and the offline bundle {folder} is for {kernels}"
        raise Refusal(cause, remedy)
    return parts[own]


def _lacking(settings: Settings, parts: Mapping[str, Part], system: Part, node: Node, run: Run) -> Iterator[str]:
    wanted, release = settings.driver.driver, node["driver_release"]
    changes = run.order.get("changes_driver") and wanted.version and not is_release(release or "", wanted.version)
    if changes or not (release or node["gpus"]["devices"]):
        version = _driver.first_release(wanted, settings.driver.image)
        in_files = installers_part(item["sha256"] for item in wanted.files) in parts
        if not (in_files if wanted.files else any(is_release(offered, version) for offered in system["drivers"])):
            yield f"driver {version}"
    for image, references in settings.images:
        # A node without a container has yet to learn its fleet's revision.
        may_be = references if image.adopted and not node["revisions"]["runs"] else [image.reference]
        if not node["images"][image.reference] and not any(image_part(item) in parts for item in may_be):
            yield f"the image {image.reference}"
    for asset in settings.assets.assets:
        if asset.revision not in node["assets"]["held"] and asset_part(asset.revision) not in parts:
            yield f"revision {asset.pin} of the asset {asset.name}"


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    folder = settings.folder
    if folder:
        opened: Opened | None = run.reported(folder, BUNDLE)
        if not opened:
            cause = f"metax_offline_bundle is {folder}, but neither the controller nor a node has a manifest.json there"
            raise Refusal(cause, "Correct it, or copy the whole offline bundle there.")
        if opened["trouble"]:
            raise Refusal(opened["trouble"], "")
        system = _require_system(folder, opened["parts"], node, run.host)
        lacking = list(_lacking(settings, opened["parts"], system, node, run))
        if lacking:
            raise lacks(folder, few(lacking))
    return Plan("offline")
