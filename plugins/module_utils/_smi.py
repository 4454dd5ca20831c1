"""Finds mx-smi, runs it, and says what went wrong."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any

from ._errors import tail
from ._process import OUTPUT_LIMIT, run, which
from ._smi_table import has_banner, parse_table

ARGUMENTS = {"executable": {"type": "path"}, "timeout": {"type": "float", "default": 30}}
VENDOR_PATHS = ("/opt/mxdriver/bin/mx-smi", "/opt/maca/bin/mx-smi")
NO_DEVICES = "No available devices were discovered"


@dataclass
class Reading:
    facts: dict[str, Any] = field(default_factory=lambda: parse_table("")[0])
    # Whether the list of GPUs is mx-smi's whole answer.
    answered: bool = False
    # Finding codes with their messages.
    problems: list[tuple[str, str]] = field(default_factory=list)


def locate() -> str | None:
    return which("mx-smi") or next((path for path in VENDOR_PATHS if os.access(path, os.X_OK)), None)


def read(executable: str | None, timeout: float) -> Reading:
    path = executable or locate()
    if path is None:
        return Reading(problems=[("smi_missing", "mx-smi is neither on PATH nor in the vendor's folders")])
    done = run([path], timeout)
    if done.trouble == "unstartable":
        return Reading(problems=[("smi_missing", f"mx-smi cannot be started: {done.output}")])
    if done.trouble == "timeout":
        return Reading(problems=[("smi_timeout", f"mx-smi did not answer within {timeout:g} s")])
    if done.trouble == "overflow":
        return Reading(problems=[("smi_not_understood", f"mx-smi printed more than {OUTPUT_LIMIT} bytes")])
    # The exit code is no evidence: real hosts print a whole table and exit 4.
    if has_banner(done.stdout):
        facts, strange = parse_table(done.stdout)
        if facts["attached"] is not None:
            problems = [
                ("smi_not_understood", f"mx-smi printed a row that is not understood: {row}") for row in strange
            ]
            return Reading(facts, True, problems)
    if NO_DEVICES in done.output:
        return Reading({**Reading().facts, "attached": 0}, True)
    shown = tail(done.output.partition("\n")[0], 1) or "(no output)"
    return Reading(problems=[("smi_not_understood", f"mx-smi exited {done.code} without MetaX's table: {shown}")])
