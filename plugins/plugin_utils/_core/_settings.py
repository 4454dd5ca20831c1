"""The roles' variables, with the defaults and types of their argument specs applied."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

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

Settings = Mapping[str, Any]
ROOT = Path(__file__).resolve().parents[3]
PREFIXES = ("metax_", "docker_host_", "swift_image_", "swift_container_", "swift_train_")


def load_yaml(path: Path) -> Any:
    return yaml.load(path.read_text(encoding="utf-8"), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


@cache
def options() -> dict[str, dict[str, Any]]:
    specs = (load_yaml(path)["argument_specs"] for path in sorted(ROOT.glob("roles/*/meta/argument_specs.yml")))
    return {name: option for spec in specs for name, option in spec["main"]["options"].items()}


def _text(value: object) -> str:
    if isinstance(value, (list, dict)):
        raise TypeError
    return str(value)


def _list(value: object) -> list[str]:
    # Not at the comma in `datasets>=3,<4`.
    items = value if isinstance(value, (list, tuple)) else re.split(r",(?!\s*[<>=!~])", _text(value))
    return [_text(item).strip() for item in items if item != ""]


_TYPES: dict[str, tuple[Callable[[Any], Any], str]] = {
    "bool": (check_type_bool, "true or false"),
    "int": (check_type_int, "a whole number"),
    "float": (check_type_float, "a number"),
    "dict": (check_type_dict, "a mapping"),
    "list": (_list, "a list of plain values"),
    "list of dict": (lambda value: [check_type_dict(item) for item in check_type_list(value)], "a list of mappings"),
    "str": (_text, "text"),
    "raw": (lambda value: value, ""),
}


def convert(name: str, value: Any) -> Any:
    """An argument spec validates but does not convert: `-e x=false` would stay text."""
    option = options()[name]
    if value is None or value == "":
        value = option.get("default")
    if value is None:
        return None
    if name == "swift_image_steps" and isinstance(value, str):
        return [value]
    check, expected = _TYPES["list of dict" if option.get("elements") == "dict" else option["type"]]
    try:
        value = check(value)
    except (TypeError, ValueError):
        raise Refusal(f"{name} has the wrong type", f"Make it {expected}.") from None
    if name.endswith("_url"):
        return _values.url(name, value)
    return _values.positive(name, value) if name.endswith(("_timeout", "_expected_gpus")) else value


def settings_from(variables: Mapping[str, Any], resolve: Callable[[Any], Any] = lambda value: value) -> dict[str, Any]:
    return {name: convert(name, resolve(variables[name]) if name in variables else None) for name in options()}


def misspellings(names: Iterable[str]) -> Iterator[str]:
    for name in sorted(names):
        if name.startswith(PREFIXES) and name not in options() and name != "metax_health_result":
            nearest = get_close_matches(name, options(), 1, 0)[0]
            yield f"{name} is not a variable of gpufleet.metax, and has no effect. Did you mean {nearest}?"
