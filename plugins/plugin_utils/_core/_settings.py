"""A host's variables, typed as their argument specs say, and read subject by subject."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import fields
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
    if name.endswith("_url"):
        return _values.url(name, typed)
    return _values.positive(name, typed) if name.endswith(("_timeout", "_expected_gpus")) else typed


class Subject(Protocol[Parsed_co]):
    """A frozen dataclass of the settings that belong together."""

    def read(self, given: Variables, /) -> Parsed_co: ...


class Variables:
    """A variable is looked at only when a subject reads it, so a bad one troubles only the commands that use it."""

    def __init__(self, look_up: Callable[[str], object], run: Run) -> None:
        self.look_up = look_up
        self.run = run
        self._subjects: dict[object, Any] = {}

    @classmethod
    def of(cls, values: Mapping[str, object], run: Run | None = None) -> Variables:
        return cls(values.get, run or Run())

    def __getitem__(self, name: str) -> Any:
        """The run's order replaces the host's own value. Its fallbacks count only where the host has none."""
        order, fallbacks = self.run.order, self.run.order.get("fallbacks", {})
        value = convert(name, order[name] if name in order else self.look_up(name))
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
