"""Takes secrets out of text that leaves a node."""

from __future__ import annotations

import json
import re
from typing import Iterable, Sequence

# A word of a name. A secret's name may be run together, as in PGPASSWORD, but a tokenizer is no token.
_SECRET_WORD = r".*(?:passw(?:or)?d|passphrase|secret|credential|authori[sz]ation).*|.*(?:pass|token|keys?|auth)"
# The whole query of such an address goes, since signers name its fields as they like.
_SIGNED = (
    r"""(?i)(\bhttps?://[^\s"'?]{1,2000})\?(?=(?:[^\s"']{0,4000}&)?[\w-]*(?:sig|sign|signature|expires)=)[^\s"']+"""
)
_SWITCHES = ("true", "false", "none", "null")


def is_secret(name: str, value: str) -> bool:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())
    # MAX_NEW_TOKENS is a count, and API_TOKENS is not.
    named = any(re.fullmatch(_SECRET_WORD, word) or (word == "tokens" and not value[:1].isdigit()) for word in words)
    return named and value.lower() not in _SWITCHES


def secrets_in(env: dict[str, str]) -> set[str]:
    return {value for name, value in env.items() if len(value) > 3 and is_secret(name, value)}


def secrets_of(env: dict[str, str], command: Sequence[str]) -> set[str]:
    """Of a container. In its command, a secret follows an option or a name that says so."""
    pairs = re.findall(r"(?=(?<![\w.-])(?:(-[\w.-]+)\s+|([\w.-]+)=)['\"]*([^\s'\"$-][^\s'\"]{3,}))", " ".join(command))
    return secrets_in(env) | {value for option, name, value in pairs if is_secret(option or name, value)}


def _without_assignments(word: str) -> str:
    """Cuts a word off at the first NAME= that introduces a secret."""
    for name in re.finditer(r"(?<![\w.-])([\w.-]+)=(?=.)", word):
        if is_secret(name.group(1), word[name.end() :].rstrip(",;)")):
            return f"{word[: name.end()]}[removed]"
    return word


def without(text: str, known: Iterable[str]) -> str:
    for secret in sorted(known, key=len, reverse=True):
        text = text.replace(secret, "[removed]")
    return text


def redact(text: str, known: Iterable[str]) -> str:
    text = re.sub(r"(?<=://)[^/\s]+@", "[removed]@", without(text, known))
    text = re.sub(_SIGNED, r"\1?[removed]", text)
    text = re.sub(r"(?i)\b(bearer|basic) [\w.~+/=-]{8,}", r"\1 [removed]", text)
    return re.sub(r'[^\s"]+', lambda word: _without_assignments(word[0]) if "=" in word[0] else word[0], text)


def redact_json(text: str, known: Iterable[str]) -> str:
    """Redacts the strings of a JSON document, or of one on each line, so that it stays valid."""
    secrets = list(known)
    try:
        json.loads(text)
    except ValueError:
        lines = text.splitlines(keepends=True)
        return "".join(redact_json(line, secrets) for line in lines) if len(lines) > 1 else redact(text, secrets)
    return re.sub(r'"(?:[^"\\]|\\.)*"', lambda string: json.dumps(redact(json.loads(string[0]), secrets)), text)
