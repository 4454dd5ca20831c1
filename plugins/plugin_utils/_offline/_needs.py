"""What the bundle must hold for one node, and for all nodes of one system."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from typing import Any, TypedDict

from ...module_utils._base._errors import Refusal
from ...module_utils._base._merge import merged
from ...module_utils._transfer._manifest import Part, image_part
from .._core._host_answers import System
from .._core._roster import views
from .._core._settings import CONTAINERS, Variables
from .._host import _driver, _plan_docker, _plan_driver, _platforms
from .._image._recipe import IMAGE_REFERENCE, Ingredients, WantedImage
from ._controller import COLLECTION, WHEELS
from ._site import Profile

# On the play's board: each node's needs, the parts that were sound at the start, and that the list has been shown.
NEEDS, SOUND, LISTED = "needs", "sound parts", "listed"
# By ID in /etc/os-release.
SYSTEM_IMAGES = {
    "debian": "library/debian:{version}",
    "ubuntu": "library/ubuntu:{version}",
    "rocky": "rockylinux/rockylinux:{major}",
    "almalinux": "library/almalinux:{major}",
}


class Needs(TypedDict):
    part: str
    machine: str
    # The option `system` of metax_offline_collect.
    system: dict[str, Any]
    # The order for the role swift_image, by the image's reference.
    images: dict[str, dict[str, object]]
    # The bytes to fetch for each of its assets and installers, by the part.
    own: dict[str, int]


def _system_image(given: Variables, system: System, name: str) -> str:
    if given["metax_offline_system_image"]:
        return given.matching("metax_offline_system_image", IMAGE_REFERENCE, "registry.example/openeuler:22.03")
    known, version = SYSTEM_IMAGES.get(system["os_release"].get("ID", "")), system["os_release"].get("VERSION_ID")
    if not (known and version):
        cause = f"No image of {name} is known in which to collect its packages"
        raise Refusal(cause, "Set metax_offline_system_image for these nodes to an image of that system version.")
    registry = (given["swift_image_base_registry"] or "docker.io").rstrip("/")
    return f"{registry}/{known.format(version=version, major=version.partition('.')[0])}"


def _order(given: Variables) -> tuple[str, dict[str, object]]:
    image = given.read(WantedImage)
    if "@" in image.reference:
        cause = f"swift_image_ref is {image.reference}, and an image loses its digest in an archive"
        raise Refusal(cause, "Name it by a tag; the offline bundle's checksums pin its content.")
    recipe = {
        f"swift_image_{field.name}": getattr(given.read(Ingredients), field.name) for field in fields(Ingredients)
    }
    return image.reference, {**recipe, "swift_image_ref": image.own, "swift_image_source": "build", CONTAINERS: None}


def of_node(given: Variables, profile: Profile) -> Needs:
    driver, system = given.read(_plan_driver.Settings), profile["system"]
    wanted, platform = driver.driver, _platforms.identify(driver.driver.packaging, system)
    # At the site nothing is built, and no image has to get from a builder to the nodes.
    at_the_site = Variables(
        given.look_up, replace(given.run, order={"docker_host_buildx": bool(given["docker_host_buildx"])})
    )
    docker, sources = _plan_docker.of_a_bare_node(
        at_the_site.read(_plan_docker.Settings), system, profile["has_docker"]
    )
    # Repositories drop old kernels, and a node that has its headers can do without.
    tools = [
        item | {"optional": item["optional"] or (profile["has_headers"] and platform.kernel in item["name"])}
        for item in _driver.build_packages(wanted, platform, None)
    ]
    release = wanted.version or profile["driver"] or _driver.first_release(wanted, driver.image)
    need = {
        "kernel": platform.kernel,
        "packages": tools + docker,
        "driver": None if wanted.files else release,
        "installed": profile["driver"],
    }
    described = {
        "image": _system_image(given, system, platform.name),
        "manager": platform.manager,
        "release": _platforms.major_of(system),
        "sources": wanted.packaging.os_sources,
        "repositories": [*sources, *filter(None, [_driver.repository(wanted, platform)])],
        "needs": [need],
        "ties": profile["ties"],
    }
    images = dict(map(_order, views(given)))
    return Needs(part=platform.part, machine=platform.machine, system=described, images=images, own={})


def of_systems(nodes: Iterable[Needs]) -> dict[str, dict[str, Any]]:
    """Where nodes of one system name different images or mirrors, those of the first count."""
    systems: dict[str, dict[str, Any]] = {}
    for node in nodes:
        own = node["system"]
        known = systems.setdefault(node["part"], {**own, "needs": [], "repositories": []})
        names = [item["name"] for item in known["repositories"]]
        known["repositories"] += [item for item in own["repositories"] if item["name"] not in names]
        known["needs"] += [need for need in own["needs"] if need not in known["needs"]]
        known["ties"] = merged(known["ties"], own["ties"])
    return systems


def lacking(needs: Needs, parts: Mapping[str, Part]) -> list[str]:
    has_kernel = needs["system"]["needs"][0]["kernel"] in parts.get(needs["part"], {}).get("kernels", [])
    wanted = [WHEELS, COLLECTION, *map(image_part, needs["images"]), *needs["own"]]
    return [needs["part"]] * (not has_kernel) + [part for part in wanted if part not in parts]
