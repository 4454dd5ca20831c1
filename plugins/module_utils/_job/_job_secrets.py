"""Knows a job's secrets when they turn up in its log, without storing them."""

from __future__ import annotations

import hashlib
import os
import re
from typing import Iterable

from .._base import _state
from .._base._redact import redact

# Where to look. So little says nothing of a token, and only root reads it.
PREFIX = 2
# Hugging Face's tokens, for jobs that release 0.1.0 started and for those that read a token from a file.
HUB_TOKEN = r"\bhf_[A-Za-z0-9]{30,}"


def _of_job(name: str) -> str:
    return f"{_state.PROOFS}/job-{name}"


def _hash(salt: str, secret: str) -> str:
    return hashlib.sha256((salt + secret).encode(errors="replace")).hexdigest()


def remember(name: str, secrets: Iterable[str]) -> None:
    """Those of earlier attempts stay, as their lines do."""
    kept = _state.load(_of_job(name))
    salt = kept.get("salt") or os.urandom(16).hex()
    prints = {_hash(salt, secret): [secret[:PREFIX], len(secret)] for secret in secrets}
    if prints:
        _state.update(_of_job(name), salt=salt, prints={**kept.get("prints", {}), **prints})


def without_secrets(name: str, text: str, known: Iterable[str]) -> str:
    kept, found = _state.load(_of_job(name)), {*known, *re.findall(HUB_TOKEN, text)}
    for hashed, (prefix, length) in kept.get("prints", {}).items():
        candidates = set(re.findall(f"(?=({re.escape(prefix)}.{{{length - len(prefix)}}}))", text, re.DOTALL))
        found |= {candidate for candidate in candidates if _hash(kept["salt"], candidate) == hashed}
    return redact(text, found)
