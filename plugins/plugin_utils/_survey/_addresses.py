"""The mirrors, registries and builder that some plans would need."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from ...module_utils._base._errors import Refusal
from ...module_utils._image._archives import described_at
from ...module_utils._offline._reach import Target
from .._core._plan import Arguments, Plan, Step
from .._core._run import Run
from .._core._settings import Variables
from .._host import _driver
from .._image import _plan_image
from .._image._build_context import Addresses
from .._image._recipe import Recipe

ARCHIVE = "swift_image_archive_url"


def secrets(given: Variables) -> Arguments:
    """The options of metax_reach that no plan may carry. A bad setting is an obstacle of its own."""
    found: dict[str, Any] = {"queries": {}}
    with suppress(Refusal):
        found["queries"] |= given.parsed("metax_driver_files", _driver.queries)
    with suppress(Refusal):
        found["queries"][ARCHIVE] = given[ARCHIVE].query if given[ARCHIVE] else ""
        found["credentials"] = given["swift_image_credentials"]
    return found | {"queries": {name: query for name, query in found["queries"].items() if query}}


def _of_build(at: Addresses, recipe: Recipe) -> Iterator[Target]:
    pins, is_full = recipe["pins"], recipe["mode"] == "full"
    yield Target("image", at.base_image, "swift_image_base_registry")
    places = {
        **{
            f"{at.git[name]}/info/refs?service=git-upload-pack": "swift_image_github_url"
            for name in at.git
            if name in pins
        },
        **({f"{at.pypi}/pip/": "swift_image_pypi_url"} if at.pypi else {}),
    }
    servers = {f"{at.vendor_pypi}/": "swift_image_vendor_pypi_url or metax_repository_url"}
    if is_full:
        for name in ("metax-driver-centos", "maca-sdk-rpm"):
            places[f"{at.vendor_rpms}/r/{name}-{{machine}}/repodata/repomd.xml"] = "metax_repository_url"
        places[f"{at.cu_bridge}/{pins['cu_bridge']}.zip"] = "swift_image_cu_bridge_url"
        places |= {at.rpm_key: "metax_rpm_key_url"} if at.rpm_key else {}
        servers |= {f"{at.python}/": "swift_image_python_mirror_url"} if at.python else {}
    kind, lines = ("yum", at.yum_sources) if is_full else ("apt", at.apt_sources)
    servers |= dict.fromkeys(re.findall(r"https?://[^\s$,]+", "\n".join(lines)), f"swift_image_{kind}_sources")
    yield from (Target("address", place, variable, proxied=True) for place, variable in places.items())
    yield from (Target("address", place, variable, exists=False, proxied=True) for place, variable in servers.items())


def of_image(settings: _plan_image.Settings, plan: Plan, run: Run) -> Iterator[Target]:
    delivery, image, fetch = settings.delivery, settings.image, plan.arguments.get("fetch", {})
    # A builder that is in the run would publish the image first.
    is_published = bool(image.own) or settings.builder not in run.play_hosts
    remote = delivery.remote(image.built) or ""
    if "build" in plan.arguments:
        yield from _of_build(settings.addresses, image.recipe)
    if image.own and "pull" in fetch:
        yield Target("image", image.own, "swift_image_ref")
    elif "pull" in fetch and delivery.trust:
        yield Target("builder", remote.partition("/")[0], "swift_image_registry")
    elif "pull" in fetch or (delivery.is_builder and remote and not delivery.trust):
        yield Target("image", remote, "swift_image_registry", is_published)
    if "load" in fetch:
        location = fetch["load"]["location"].removeprefix("file://")
        if "://" in location:
            yield Target("address", described_at(location, image.built), ARCHIVE, is_published, signature=ARCHIVE)
        elif "#" not in location:
            yield Target("folder", location, "swift_image_archive_folder", is_published)


def _steps(plan: Plan, module: str) -> Iterator[Mapping[str, Any]]:
    return (
        step.arguments
        for step in plan.arguments.values()
        if isinstance(step, Step) and step.module == module and not step.brings
    )


def installations(plan: Plan) -> list[Mapping[str, Any]]:
    return list(_steps(plan, "metax_packages"))


def of_host(plan: Plan) -> Iterator[Target]:
    for repository in filter(None, (step["repository"] for step in installations(plan))):
        for key in [repository.get("key_url"), *re.findall(r"^gpgkey=(\S+)", repository["content"], re.MULTILINE)]:
            yield from [Target("address", key, repository["variable"])] if key else []
    for item in (item for step in _steps(plan, "metax_download") for item in step["files"]):
        yield Target("address", item["src"], "metax_driver_files", signature=item["name"])
    if plan.subject == "registry" and plan.work and not plan.arguments["labels"]:
        yield Target("image", plan.arguments["image"], "swift_image_registry_image")
