"""Which of a node's GPUs a container gets."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from ...module_utils._base._errors import Refusal
from .._core._host_answers import Gpu

NAME = "swift_container_gpus"
REMEDY = 'Write all, numbers like "0,1" or "0-3", or PCI addresses like "0000:05:00.0", in quotes.'


def parse(value: object) -> list[int | str]:
    """Indices and PCI addresses; none for all."""
    items = value if isinstance(value, (list, tuple)) else [value]
    if any(isinstance(item, float) for item in items):
        raise Refusal(f"YAML has read a PCI address in {NAME} as a number in base 60", "Put it in quotes.")
    words = re.findall(r"[^\s,\uff0c\[\]'\"]+", " ".join(map(str, items)).lower())
    chosen: list[int | str] = []
    for word in words if words != ["all"] else []:
        numbers = re.fullmatch(r"(\d{1,3})(?:-(\d{1,3}))?", word, re.ASCII)
        if numbers and int(numbers[1]) <= int(numbers[2] or numbers[1]):
            chosen += range(int(numbers[1]), int(numbers[2] or numbers[1]) + 1)
        elif re.fullmatch(r"([0-9a-f]{4}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]", word):
            chosen.append(word if word.count(":") == 2 else f"0000:{word}")
        else:
            raise Refusal(f"{NAME} cannot hold {word!r}", REMEDY)
    if not words:
        raise Refusal(f"{NAME} is empty", REMEDY)
    return chosen


def resolve(chosen: list[int | str], expected: int | None, pci: list[Gpu]) -> list[Gpu]:
    """Indices count boards, in the order of the PCI addresses."""
    if len(pci) < (expected or 0) and any(isinstance(item, int) for item in chosen):
        cause = f"Only {len(pci)} of {expected} GPUs are on the bus, so the numbers in {NAME} may mean other cards"
        # The model is not known here.
        dies = f" If its boards have two dies, set metax_expected_gpus to {len(pci)}: these numbers count boards."
        raise Refusal(cause, "Mend the node, or give PCI addresses." + dies * (expected == 2 * len(pci)))
    known = {key: gpu for index, gpu in enumerate(pci) for key in (index, gpu["bus_id"])} if chosen else {}
    for item in chosen:
        if item not in known:
            have = ", ".join(gpu["bus_id"] for gpu in pci) or "none"
            raise Refusal(f"{NAME} names GPU {item}, which this node lacks", f"Counting from 0, it has: {have}.")
    return [gpu for gpu in pci if gpu in [known[item] for item in chosen]]


def shared(own: Sequence[int | str], theirs: Sequence[int | str]) -> str | None:
    """A GPU that two containers both have. Two that both ask for all have chosen to share."""
    both = [gpu for gpu in own if gpu in theirs] if own and theirs else own or theirs
    return str(both[0]) if both else None


def holders(own: Sequence[str], neighbours: Mapping[str, list[str]]) -> list[tuple[str, str]]:
    """The neighbours that have one of these GPUs, each with such a GPU."""
    return [(name, gpu) for name, theirs in neighbours.items() if (gpu := shared(own, theirs))]
