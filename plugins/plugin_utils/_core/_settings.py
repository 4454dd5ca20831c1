"""A host's variables, typed as their argument specs say, and read subject by subject."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import fields, replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any, Protocol, TypeVar

import yaml
from ansible.module_utils.common.validation import (
    check_type_bool,
    check_type_dict,
    check_type_float,
    check_type_int,
    check_type_list,
)

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from ._run import Run

ROOT = Path(__file__).resolve().parents[3]
CONTAINERS, CONTAINER = "swift_containers", "swift_container_name"
T = TypeVar("T")
Parsed_co = TypeVar("Parsed_co", covariant=True)


def load_yaml(path: Path) -> Any:
    return yaml.load(path.read_text(encoding="utf-8"), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


# Read at import, which happens once; each task's process would otherwise read them again.
OPTIONS: dict[str, dict[str, Any]] = {
    name: option
    for path in sorted(ROOT.glob("roles/*/meta/argument_specs.yml"))
    for name, option in load_yaml(path)["argument_specs"]["main"]["options"].items()
}


def choices(name: str) -> list[str]:
    """A spec lists the choices, then an empty text, and then the other spellings that Ansible must let through."""
    return list(takewhile(bool, OPTIONS[name].get("choices", [])))


def _text(value: object) -> str:
    if isinstance(value, (list, dict)):
        raise TypeError
    return str(value)


def _list(value: object) -> list[str]:
    # Not at the comma in `datasets>=3,<4`.
    items = value if isinstance(value, (list, tuple)) else re.split(r",(?!\s*[<>=!~])", _text(value))
    return [_text(item).strip() for item in items if item != ""]


_TYPES: dict[str, tuple[Callable[[object], Any], str]] = {
    "bool": (check_type_bool, "true or false"),
    "int": (check_type_int, "a whole number"),
    "float": (check_type_float, "a number"),
    "dict": (check_type_dict, "a mapping"),
    "list": (_list, "a list of plain values"),
    "list of dict": (lambda value: [check_type_dict(item) for item in check_type_list(value)], "a list of mappings"),
    "str": (_text, "text"),
    "raw": (lambda value: value, ""),
}


def _chosen(name: str, value: object) -> str:
    word = str(value).strip().lower()
    return word if word and word in OPTIONS[name]["choices"] else _values.choice(name, value, choices(name))


def convert(name: str, value: object) -> Any:
    """Applies a variable's default and type. An argument spec only validates: `-e x=false` would stay text."""
    option = OPTIONS[name]
    if value is None or value == "":
        value = option.get("default")
    if value is None:
        return None
    if name == "swift_image_steps" and isinstance(value, str):
        return [value]
    check, expected = _TYPES["list of dict" if option.get("elements") == "dict" else option["type"]]
    try:
        typed = check(value)
    except (TypeError, ValueError):
        raise Refusal(f"{name} has the wrong type", f"Make it {expected}.") from None
    if "choices" in option:
        return _chosen(name, typed)
    if name == "swift_image_archive_url":
        return _values.signed_url(name, typed)
    if name.endswith("_url"):
        return _values.url(name, typed)
    return _values.positive(name, typed) if name.endswith(("_timeout", "_expected_gpus")) else typed


def key_of(name: str) -> str | None:
    """What a variable is called within an entry of swift_containers, if it can stand there."""
    found = re.fullmatch(r"swift_container_(.+)|swift_(image_.+)", name)
    return found[1] or found[2] if found else None


def is_absent(entry: Mapping[str, object]) -> bool:
    return str(entry.get("state")).strip().lower() == "absent"


class Subject(Protocol[Parsed_co]):
    """A frozen dataclass of the settings that belong together."""

    def read(self, given: Variables, /) -> Parsed_co: ...


class Variables:
    """A variable is looked at only when a subject reads it, so a bad one troubles only the commands that use it."""

    def __init__(self, look_up: Callable[[str], object], run: Run) -> None:
        self.look_up = look_up
        self.run = run
        self._subjects: dict[object, Any] = {}
        self._within: dict[str, Variables] = {}

    @classmethod
    def of(cls, values: Mapping[str, object], run: Run | None = None) -> Variables:
        return cls(values.get, run or Run())

    def listed(self) -> Mapping[object, object]:
        """swift_containers, unchecked. It is not copied, since that would evaluate all its templates."""
        value = self.as_given(CONTAINERS)
        return value if isinstance(value, Mapping) else convert(CONTAINERS, value) or {}

    @cached_property
    def entries(self) -> dict[str, Mapping[str, object]]:
        """Those of swift_containers, as far as they can be made out. The subject `Roster` refuses the rest."""
        with suppress(Refusal):
            return {str(name): entry if isinstance(entry, Mapping) else {} for name, entry in self.listed().items()}
        return {}

    @cached_property
    def chosen(self) -> str | None:
        """The entry that counts. Unless one is named, that is `swift`, or else the first, and a server last."""
        if not self.entries:
            return None
        named, usual = self.run.order.get(CONTAINER) or self.look_up(CONTAINER), OPTIONS[CONTAINER]["default"]
        if CONTAINER in self.run.order or named not in (None, "", usual):
            return str(named) if str(named) in self.entries else None
        present = [name for name, entry in self.entries.items() if not is_absent(entry)]
        return min(present, key=lambda name: (name != usual, "ready_url" in self.entries[name]), default=None)

    @cached_property
    def bundle(self) -> str | None:
        """The folder of the offline bundle to install from. To bundle.yml, the same variable names the one to fill."""
        folder = None if self.look_up("_metax_fills_bundle") else self["metax_offline_bundle"]
        return folder and (folder.strip().rstrip("/") or "/")

    def within(self, container: str) -> Variables:
        """The variables as that container of swift_containers has them."""
        if container not in self._within:
            run = replace(self.run, order={**self.run.order, CONTAINER: container})
            self._within[container] = Variables(self.look_up, run)
        return self._within[container]

    def as_given(self, name: str) -> Any:
        """The run's order comes first, then the container's entry, and then the host's own value."""
        if name in self.run.order:
            return self.run.order[name]
        key = key_of(name)
        if key and self.chosen:
            if name == CONTAINER:
                return self.chosen
            if key in self.entries[self.chosen]:
                return self.entries[self.chosen][key]
        return self.look_up(name)

    def __getitem__(self, name: str) -> Any:
        """The fallbacks of the run's order count only where the host has no value."""
        value, fallbacks = convert(name, self.as_given(name)), self.run.order.get("fallbacks", {})
        return convert(name, fallbacks[name]) if name in fallbacks and not value else value

    def parsed(self, name: str, parse: Callable[[str, Any], T]) -> T:
        return parse(name, self[name])

    def matching(self, name: str, pattern: str, example: str) -> str:
        return _values.matching(name, self[name], pattern, example)

    def read(self, subject: Subject[T]) -> T:
        if subject not in self._subjects:
            self._subjects[subject] = subject.read(self)
        found: T = self._subjects[subject]
        return found

    def fill(self, subject: type[T], prefix: str, /, **parsed: object) -> T:
        """Makes a subject. Each field that is not in `parsed` is the variable of that name after `prefix`."""
        plain = [field.name for field in fields(subject) if field.name not in parsed]  # type: ignore[arg-type]
        return subject(**{name: self[prefix + name] for name in plain}, **parsed)
