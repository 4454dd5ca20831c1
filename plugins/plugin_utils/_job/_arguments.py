"""Swift's arguments, read as its parser reads them."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from ...module_utils._base._redact import is_secret, redact

# Each option's values, by its name without dashes.
Options = dict[str, list[str]]
OFF = ("", "none", "null", "false", "f", "no", "n", "off", "0")
MOST_DIFFERENCES, LONGEST_VALUE = 6, 80


def _owners(words: list[str]) -> Iterator[tuple[str, str]]:
    """Each word after the option that it belongs to."""
    name = ""
    for word in words:
        name = word[2:].replace("-", "_") if word.startswith("--") else name
        yield name, word


def of_words(words: list[str]) -> Options:
    """Of an option that is given twice, the last counts. Words before the first come under the empty name."""
    found: Options = {}
    for name, word in _owners(words):
        if word.startswith("--"):
            found.pop(name, None)
        found[name] = [] if word.startswith("--") else [*found.get(name, []), word]
    return {name: values or ["true"] for name, values in found.items()}


def of_config(options: Mapping[str, object]) -> Options:
    lists = {name: value if isinstance(value, list) else [value] for name, value in options.items()}
    return {name: [json.dumps(item) if isinstance(item, dict) else str(item) for item in lists[name]] for name in lists}


def without(words: list[str], names: Collection[str]) -> list[str]:
    return [word for name, word in _owners(words) if name not in names]


def value_of(options: Options, name: str) -> str:
    """In lower case. --no_NAME switches NAME off."""
    given = [key for key in options if key in (name, f"no_{name}")]
    return "".join(options[name][:1]).strip().lower() if given[-1:] == [name] else ""


def is_on(options: Options, name: str) -> bool:
    return value_of(options, name) not in OFF


def _meaning(value: str) -> object:
    """1e-5 is 0.00001, and True is true."""
    with suppress(ValueError):
        return json.loads(value) if value.startswith("{") else repr(float(value))
    return value.lower() if value.lower() in ("true", "false") else value


def _shown(name: str, values: list[str] | None) -> str:
    text = "unset" if values is None else " ".join(values)
    text = "[removed]" if values and is_secret(name, text) else redact(text, [])
    return text if len(text) <= LONGEST_VALUE else f"{text[: LONGEST_VALUE // 2]}...{text[-LONGEST_VALUE // 2 :]}"


def differing(old: Options, new: Options) -> list[str]:
    def meaning(options: Options, name: str) -> list[object] | None:
        return list(map(_meaning, options[name])) if name in options else None

    return [name for name in {**old, **new} if meaning(old, name) != meaning(new, name)]


def difference(old: Options, new: Options) -> str:
    """Empty where they mean the same. A name with a space is not one of Swift's options."""
    names = differing(old, new)
    lines = [
        f"{name if ' ' in name else f'--{name}' if name else 'what precedes the options'} was "
        f"{_shown(name, old.get(name))} and is now {_shown(name, new.get(name))}"
        for name in names[:MOST_DIFFERENCES]
    ]
    return "; ".join(lines + [f"and {len(names) - len(lines)} more"] * (len(names) > len(lines)))
