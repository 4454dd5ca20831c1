"""Turns values as people type them into one spelling each, or refuses them by name."""

from __future__ import annotations

import json
import re
import shlex
from hashlib import sha256
from typing import Any, Iterable, Mapping, NamedTuple
from urllib.parse import quote

from ._errors import Refusal

_UNITS = {"": 0, "k": 10, "m": 20, "g": 30, "t": 40}
# Nothing that a shell, a Dockerfile or a repository file would read as more than text.
_URL = re.compile(r"(https?|file)://[\w.:\[\]-]*(/[\w.~%+=,:@/-]*)?", re.ASCII)


def digest(data: object) -> str:
    return sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:12]


def printable(text: str) -> str:
    """Text from a node must not move the cursor or colour the operator's terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def _without_query(text: str) -> str:
    """That of a signed address is a secret, wherever it has been pasted."""
    return re.sub(r"\?.+", "?...", text, flags=re.DOTALL)


def matching(name: str, value: object, pattern: str, example: str) -> str:
    text = str(value).strip()
    if not re.fullmatch(pattern, text, re.ASCII):
        raise Refusal(f"{name} cannot be {_without_query(text)!r}", f"Write it like {example}.")
    return text


def choice(name: str, value: object, choices: Iterable[str]) -> str:
    text = str(value).strip().lower()
    if text not in choices:
        raise Refusal(f"{name} cannot be {str(value)!r}", f"Choose one of: {', '.join(choices)}.")
    return text


def positive(name: str, value: float) -> float:
    if value <= 0:
        raise Refusal(f"{name} cannot be {value}", "Give a number above 0.")
    return value


def size(name: str, value: object) -> int:
    """Bytes. As in Docker, every unit is a power of 1024."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([kmgt])i?)?b?", str(value).strip().lower())
    if not match or not float(match[1]):
        raise Refusal(f"{name} cannot be {str(value)!r}", "Write a size like 100G or 512M.")
    return int(float(match[1]) * 2 ** _UNITS[match[2] or ""])


def show_size(count: int) -> str:
    unit = max((unit for unit, shift in _UNITS.items() if count % 2**shift == 0), key=_UNITS.__getitem__)
    return f"{count >> _UNITS[unit]}{unit.upper()}"


def rough_size(count: int) -> str:
    unit = max((unit for unit, shift in _UNITS.items() if count >= 2**shift), key=_UNITS.__getitem__, default="")
    amount = count / 2 ** _UNITS[unit]
    return f"{amount:.{int(amount < 10 and bool(unit))}f}{unit.upper() or 'B'}"


def version(name: str, value: object) -> str:
    if isinstance(value, float):
        raise Refusal(f"{name} was read as the number {value}, which loses trailing zeros", "Put it in quotes.")
    return matching(name, value, r"\w[\w.+/-]*", '"3.8.0"')


def url(name: str, value: str) -> str:
    if re.match(r"\s*\w+://[^/]*@", value):
        raise Refusal(f"{name} holds a user name or password, which would reach logs", "Give the bare address.")
    if not _URL.fullmatch(value.strip()):
        raise Refusal(
            f"{name} cannot be {_without_query(value)!r}", "Write an address like https://mirror.example/path."
        )
    return value.strip().rstrip("/")


class Address(NamedTuple):
    bare: str
    # A secret.
    query: str
    # From `#sha256=` at its end, as pip has it.
    sha256: str


def signed_url(name: str, value: str) -> Address:
    """An address that may have a signature in its query. No message shows that."""
    rest, _separator, fragment = value.strip().partition("#")
    bare, _separator, query = rest.partition("?")
    if not re.fullmatch(r"[!-~]*", query):
        raise Refusal(f"The query of {name} has a space or a line break", "Paste the address again, on one line.")
    if not re.fullmatch(r"(sha256=[0-9a-f]{64})?", fragment.lower()):
        raise Refusal(f"What follows # in {name} is no checksum", "Write #sha256= and what sha256sum prints.")
    # As a browser would send a name in Chinese.
    bare = re.sub(r"[^\x00-\x7f]+", lambda text: quote(text[0]), bare)
    return Address(url(name, bare), query, fragment.lower()[len("sha256=") :])


def checksum(name: str, value: object) -> str:
    return matching(name, re.sub("^sha256:", "", str(value).strip().lower()), "[0-9a-f]{64}", "sha256sum prints it")


def command(name: str, value: object) -> list[str]:
    """A list of words. One string is split as a shell would split it, but no shell runs it."""
    if isinstance(value, list):
        return [str(word) for word in value]
    try:
        return shlex.split(str(value))
    except ValueError as error:
        raise Refusal(f"{name} cannot be split into words ({error})", "Write it as a list.") from error


def environment(name: str, value: Mapping[Any, Any]) -> dict[str, str]:
    """Values may be secret, so no message shows one."""
    for key, item in value.items():
        matching(f"A name in {name}", key, r"[A-Za-z_][\w.]*", "MCCL_DEBUG")
        if isinstance(item, bool) or not isinstance(item, (str, int)):
            raise Refusal(f"{name}.{key} is not text, and YAML has lost its spelling", "Put the value in quotes.")
    return {str(key): str(item) for key, item in value.items()}


def package_name(name: str, value: object) -> str:
    return matching(name, value, r"\w[\w.+~:=*-]*", "docker-ce")
