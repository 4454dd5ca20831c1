"""A node's containers as swift_containers lists them, and one planner's work on each of them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TypeVar, cast

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from ._answers import Node, Probes
from ._plan import merge_probes
from ._safety import NAME_PATTERN
from ._settings import CONTAINER, CONTAINERS, OPTIONS, Subject, Variables, is_absent, key_of

T = TypeVar("T")
# These describe the builder or the controller, and no container.
NOT_OF_A_CONTAINER = ("image_builder", "image_registry_image", "image_registry_folder", "image_context_folder")
KEYS = ["state", *(key for key in map(key_of, OPTIONS) if key and key not in ("name", *NOT_OF_A_CONTAINER))]
ABOUT_KEYS = (
    "Its keys are the swift_container_* variables without that prefix, the swift_image_* ones without swift_, and "
    "state. Docker's own options go under options."
)
# The probes whose question is about one container or one image.
OF_ONE_CONTAINER = ("container", "releases", "neighbours", "mounts", "build")


def _check_key(place: str, key: str) -> None:
    if key in NOT_OF_A_CONTAINER:
        raise Refusal(f"{place} has the key {key}, which is not a container's setting", f"Set swift_{key} outside it.")
    if key in ("name", CONTAINER):
        raise Refusal(f"{place} has the key {key}", f"Take it out: a container's name is its key in {CONTAINERS}.")
    if key not in KEYS:
        word = key.strip().lower().replace("-", "_")
        nearest = get_close_matches("image_ref" if word == "image" else key_of(word) or word, KEYS, 1, 0.75)
        raise Refusal(f"{place} has the unknown key {key}", f"Did you mean {nearest[0]}?" if nearest else ABOUT_KEYS)


def _check_entry(name: object, entry: object) -> None:
    if not isinstance(name, str) or name != name.strip():
        raise Refusal(f"{CONTAINERS} cannot have a container named {name!r}", "Put a name without spaces in quotes.")
    place = f"{CONTAINERS}.{_values.matching(f'A name in {CONTAINERS}', name, NAME_PATTERN, 'swift')}"
    if entry is not None and not isinstance(entry, Mapping):
        raise Refusal(f"{place} is not a mapping", 'Write it like {gpus: "0-3"}, {state: absent} or {}.')
    for key in entry or {}:
        _check_key(place, str(key))
    _values.choice(f"{place}.state", (entry or {}).get("state") or "present", ("present", "absent"))


@dataclass(frozen=True)
class Roster:
    """Both lists are empty on a node that has the one container of swift_container_name."""

    present: list[str]
    absent: list[str]

    @classmethod
    def read(cls, given: Variables) -> Roster:
        for name, entry in given.listed().items():
            _check_entry(name, entry)
        if given.entries and given[CONTAINER] not in (*given.entries, OPTIONS[CONTAINER]["default"]):
            cause = f"{CONTAINER} is {given[CONTAINER]}, which is not in {CONTAINERS}"
            raise Refusal(cause, f"Choose one of {', '.join(given.entries)}, or add it there.")
        absent = [name for name, entry in given.entries.items() if is_absent(entry)]
        return cls([name for name in given.entries if name not in absent], absent)


def each(given: Variables, names: Iterable[str], subject: Subject[T]) -> dict[str, T]:
    """One subject for each of these containers. A refusal says whose settings it is about."""
    found = {}
    for name in names:
        try:
            found[name] = given.within(name).read(subject)
        except Refusal as refusal:
            if refusal.cause.startswith("For the") or not re.search("swift_(container|image)_", str(refusal)):
                raise
            raise Refusal(f"For the container {name}: {refusal.cause}", refusal.remedy) from None
    return found


def views(given: Variables) -> list[Variables]:
    """The variables of each container that the node is to have."""
    present = given.read(Roster).present
    return list(map(given.within, present)) if given.entries else [given]


def questions_about(asked: Mapping[str, Probes]) -> Probes:
    """The probes of several containers as one call."""
    return merge_probes(
        *(
            {f"{probe}:{name}" if probe in OF_ONE_CONTAINER else probe: options for probe, options in probes.items()}
            for name, probes in asked.items()
        )
    )


def answers_about(name: str, node: Node) -> Node:
    """What the planner of one container would have got by itself."""
    own = {key.partition(":")[0]: answer for key, answer in node.items() if key.partition(":")[2] == name}
    return cast(Node, {**node, **own})
