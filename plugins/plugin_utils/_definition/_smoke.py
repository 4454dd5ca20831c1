"""The smoke test, and Swift's arguments as words."""

from __future__ import annotations

import json
from collections.abc import Mapping

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from .._core._settings import ROOT

BARRED = {
    "--hub_token": "ms-swift prints its arguments; put the token into swift_train_env.",
    "--output_dir": "Set swift_train_output_folder.",
    "--add_version": "The job's name is its folder.",
}


def smoke_program() -> list[str]:
    return ["python", "-u", "-c", (ROOT / "roles/swift_train/files/smoke_test.py").read_text("utf-8")]


def _word(value: object) -> str:
    return json.dumps(value) if isinstance(value, (bool, Mapping)) else str(value)


def flags(name: str, value: object) -> list[str]:
    """From a mapping of options, a list of words, or one text."""
    if isinstance(value, Mapping):
        options = ((key, item if isinstance(item, list) else [item]) for key, item in value.items())
        value = [word for key, items in options for word in (f"--{str(key).lstrip('-')}", *items)]
    words = [_word(word) for word in value] if isinstance(value, list) else _values.command(name, value)
    words = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    for flag in set(BARRED) & set(words):
        raise Refusal(f"{name} cannot hold {flag}", BARRED[flag])
    return words
