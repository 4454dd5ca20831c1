"""The list that bundle.yml shows before it fetches anything."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...module_utils._base._errors import Refusal
from ...module_utils._base._values import rough_size
from ...module_utils._transfer._manifest import Part, image_part
from .._core._answers import Image
from . import _controller
from ._needs import Needs
from ._site import Controller

Parts = Mapping[str, Part]


class Line(NamedTuple):
    part: str
    is_wanted: bool
    size: int = 0
    remark: str = ""
    # Whether the size is only an upper bound.
    is_bound: bool = False


def require_architecture(nodes: Iterable[Needs], machine: str, maker: str) -> None:
    for node in (node for node in nodes if node["machine"] != machine):
        cause = f"{maker} is {machine}, and cannot build or collect for {node['part']}"
        raise Refusal(
            cause, f"Run bundle.yml for those nodes by --limit, with a metax_offline_maker of {node['machine']}."
        )


def of_wheels(sound: Parts, target: Controller) -> Line:
    has = _controller.wheels_wanted(target).items() <= sound.get(_controller.WHEELS, {}).items()
    return Line(_controller.WHEELS, not has, 0 if has else _controller.WHEELS_BYTES, f"Python {target['python']}")


def of_system(part: str, sizes: Mapping[str, int], offer: Mapping[str, Sequence[str]], sound: Parts) -> Line:
    old = sound.get(part, {"files": {}})
    new = [size for name, size in sizes.items() if name not in old["files"]]
    is_wanted = bool(new) or any(set(values) - set(old.get(key, [])) for key, values in offer.items())
    drivers = f"; driver {', '.join(offer['drivers'])}" * bool(offer["drivers"])
    return Line(part, is_wanted, sum(new), f"{len(sizes)} packages; kernel {', '.join(offer['kernels'])}{drivers}")


def of_image(reference: str, on_maker: Image | None, weigh: Callable[[], tuple[int, bool]], sound: Parts) -> Line:
    if image_part(reference) in sound:
        return Line(image_part(reference), False)
    if on_maker:
        return Line(image_part(reference), True, on_maker["bytes"], "before compression", is_bound=True)
    size, is_base = weigh()
    remark = "its base image; the build adds to that" if is_base else "as its registry has it"
    return Line(image_part(reference), True, size, remark if size else "its registry does not say", is_bound=not size)


def table(lines: Sequence[Line], folder: Path) -> str:
    def amount(line: Line) -> str:
        return (
            "has it" if not line.is_wanted else "unknown" if line.is_bound and not line.size else rough_size(line.size)
        )

    width, unknown = max(len(line.part) for line in lines), [amount(line) for line in lines].count("unknown")
    rows = [f"{line.part:{width}}  {amount(line):>8}  {line.remark}".rstrip() for line in lines]
    more = f", and {unknown} image{'s' * (unknown > 1)} of unknown size" * bool(unknown)
    total = f"To fetch into {folder}: about {rough_size(sum(line.size for line in lines))}{more}."
    return "\n".join(["", f"{'PART':{width}}  TO FETCH", *rows, total, ""])
