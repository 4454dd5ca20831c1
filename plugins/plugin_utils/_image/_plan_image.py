"""Decides what the swift_image role does: build, pull or load, and on a builder publish."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._base._errors import Refusal
from ...module_utils._base._state import STATE_DIR
from ...module_utils._transfer._manifest import image_part
from .._core._answers import Image, Node, Probes
from .._core._outcome import NextStep, State
from .._core._plan import Plan, Step
from .._core._roster import Roster, each
from .._core._run import Run
from .._core._safety import Gate, Lease
from .._core._settings import Variables
from . import _revisions
from ._build_context import Addresses, rendered
from ._delivery import Delivery
from ._recipe import WantedImage, tag


@dataclass(frozen=True)
class Settings:
    image: WantedImage
    delivery: Delivery
    addresses: Addresses
    gate: Gate
    lease: Lease
    builder: str | None
    build_timeout: int
    # The image that is to bear upstream's tag, where the node's containers have several that could.
    aliased: str

    @classmethod
    def read(cls, given: Variables) -> Settings:
        subjects = (
            given.read(WantedImage),
            given.read(Delivery),
            given.read(Addresses),
            given.read(Gate),
            given.read(Lease),
        )
        own = subjects[0]
        images = each(given, given.read(Roster).present, WantedImage).values()
        aliased = next((image for image in images if not image.own and image.upstream == own.upstream), own).built
        return cls(*subjects, given["swift_image_builder"], given["swift_image_build_timeout"], aliased)


def _folder(image: WantedImage) -> str:
    return str(STATE_DIR / "builds" / tag(image.recipe))


def probes(settings: Settings, run: Run) -> Probes:
    image = settings.image
    if image.own:
        return image.questions
    references = [image.built, image.upstream, settings.delivery.remote(image.built)]
    own: Probes = {"images": {"references": list(filter(None, references))}, "build": {"folder": _folder(image)}}
    return image.questions | own


def _build(settings: Settings, node: Node, run: Run, result: Plan) -> None:
    image, folder = settings.image, _folder(settings.image)
    build = {
        "folder": folder,
        "running": node["build"]["running"],
        "files": rendered(settings.addresses, image),
        "access": settings.delivery.access.arguments(tag(image.recipe), [settings.addresses.base_image]),
        "timeout": settings.build_timeout,
        "clearance": Step("swift_build_clearance", {"folder": folder, "gate": settings.gate, "lease": settings.lease}),
    }
    result.add("build", build, f"build {image.built}")
    if len(run.play_hosts) > 2 and not settings.delivery.is_builder:
        result.note("Each node builds for itself, so their images can differ. A metax_builder builds once.")


def _pull(settings: Settings, remote: str, result: Plan) -> None:
    delivery = settings.delivery
    transfer = delivery.transfer([remote])
    pull = {
        **transfer,
        "step": Step("swift_image_pull", {"name": remote, "room": transfer["room"], "timeout": transfer["timeout"]}),
        # Of a user's own image there is nothing to compare and nothing to tag.
        "is_all": bool(settings.image.own),
        "trust": None if settings.image.own else delivery.trust,
        "private": bool(delivery.access.logins or delivery.access.ca),
    }
    result.add("fetch", {"pull": pull}, f"pull {remote}")


def _load(delivery: Delivery, reference: str, result: Plan) -> None:
    location = None if delivery.source == "bundle" else delivery.archive_url or delivery.archive_folder
    arguments = {"location": location, "downloads": delivery.download_folder}
    load = {**delivery.transfer([]), **arguments, "container": delivery.container}
    if location:
        result.add("fetch", {"load": load}, f"load {reference} from {location}")
    else:
        unpack = {
            **load,
            "part": image_part(reference),
            "folder": f"{delivery.download_folder}/{image_part(reference)}",
        }
        result.add("fetch", {"unpack": unpack}, f"load {reference} from the offline bundle")


def _mismatch(found: Image, wanted: WantedImage, run: Run) -> str | None:
    if found["recipe"] != wanted.digest:
        return "it was not built from this recipe"
    return (
        "its layers are not those on the builder"
        if run.built(wanted.built) not in (None, found["fingerprint"])
        else None
    )


def _obtain(settings: Settings, node: Node, run: Run, result: Plan) -> None:
    reference, delivery = settings.image.built, settings.delivery
    remote = delivery.remote(reference) or ""
    pulled = node["images"].get(remote) if delivery.source == "registry" else None
    wrong = _mismatch(pulled, settings.image, run) if pulled else None
    if delivery.source == "build":
        _build(settings, node, run, result)
    elif pulled and not wrong:
        result.add("adopt", remote, f"tag {remote} as {reference}")
    elif run.builder_deferred and delivery.source != "bundle":
        again = NextStep("when the builder is idle", helpers=(str(settings.builder),))
        result.tell(State.DEFERRED, "the image was not staged, since the builder is busy", again)
    elif delivery.source == "registry":
        _pull(settings, remote, result)
        result.arguments["wrong"] = wrong and f"{remote} is not the wanted image: {wrong}. Run build.yml to push it."
    else:
        _load(delivery, reference, result)


def _alias(settings: Settings, node: Node, result: Plan) -> None:
    alias = settings.image.upstream
    image, aliased = node["images"][settings.image.built], node["images"][alias]
    if aliased and not aliased["ours"]:
        result.note(f"The tag {alias} names an image that this collection did not make, and was left alone.")
    elif settings.delivery.is_builder and aliased:
        pass  # Two of the builder's recipes may share upstream's tag, and would take it from each other on every run.
    elif not aliased or not image or aliased["id"] != image["id"]:
        result.add("alias", alias, f"tag it {alias}")


def _publish(delivery: Delivery, reference: str, result: Plan) -> None:
    remote = delivery.remote(reference)
    destinations = {"name": remote, "trust": delivery.trust, "archives": delivery.archive_folder}
    result.arguments["publish"] = {**delivery.transfer([remote] if remote else []), **destinations}


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    wanted, reference = settings.image, settings.image.reference
    image, result = node["images"][reference], Plan(f"image {reference}")
    result.arguments |= {"reference": reference, "fingerprint": image and image["fingerprint"]}
    if image:
        result.tell(State.OK, f"has {reference}", minor=True)
        result.shared[reference] = image["fingerprint"]
    if wanted.own:
        if not image and settings.delivery.source == "bundle":
            _load(settings.delivery, reference, result)
        elif not image:
            _pull(settings, reference, result)
        return result

    if wanted.adopted:
        result.arguments["offer"] = _revisions.offer(wanted.adopted)
        result.note(*result.arguments["offer"])
    if not image:
        _obtain(settings, node, run, result)
    elif image["recipe"] != wanted.digest:
        raise Refusal(
            f"The tag {reference} names an image that this collection did not make",
            "Retag it, or set swift_image_name.",
        )
    elif not settings.delivery.is_builder and _mismatch(image, wanted, run):
        result.note(f"{reference} is of the right recipe, but another build of it than the builder's.")
    if settings.aliased == reference:
        _alias(settings, node, result)
    if settings.delivery.is_builder:
        _publish(settings.delivery, reference, result)
    return result
