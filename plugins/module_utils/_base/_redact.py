"""Takes secrets out of text that leaves a node."""

from __future__ import annotations

import re
from typing import Iterable

_SECRET_NAME = r"[\w.-]*(?:pass|secret|token|credential|key|auth)[\w.-]*"


def redact(text: str, known: Iterable[str]) -> str:
    for secret in sorted(known, key=len, reverse=True):
        text = text.replace(secret, "[removed]")
    text = re.sub(r"(?<=://)[^/\s]+@", "[removed]@", text)
    text = re.sub(r"(?i)\b(bearer|basic) [\w.~+/=-]{8,}", r"\1 [removed]", text)
    return re.sub(rf"(?i)(?<![\w.-])({_SECRET_NAME}=)[^\s\"]+", r"\1[removed]", text)


def secrets_in(env: dict[str, str]) -> set[str]:
    return {value for name, value in env.items() if len(value) > 3 and re.fullmatch(_SECRET_NAME, name.lower())}
