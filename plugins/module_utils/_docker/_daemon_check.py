"""Asks dockerd what it thinks of a daemon.json, without starting an engine."""

from __future__ import annotations

import os
import re
import tempfile
from pathlib import Path

from .._base._errors import tail
from .._base._process import run
from . import _daemon, _units

# Engines before 23 have no --validate. Run as nobody, they read their settings and then stop for want of root.
AS_NOBODY = ("chroot", "--userspec=65534:65534", "/")


def objection(content: bytes) -> str | None:
    """None also where no engine is installed. Some bad values show only at a real start."""
    command = _units.Service(_daemon.UNIT).command()
    if not command or not Path(command[0]).name.startswith("dockerd"):
        command = ["dockerd"]
    # It has no name, so no other user can find it.
    with tempfile.TemporaryFile() as draft:
        draft.write(content)
        draft.flush()
        os.fchmod(draft.fileno(), 0o644)
        command += [f"--config-file=/proc/self/fd/{draft.fileno()}"]
        done = run([*command, "--validate"], 30, inherit=draft.fileno())
        said = tail(done.output, 1) if done.code else ""
        if "unknown flag: --validate" in done.output:
            done = run([*AS_NOBODY, *command], 30, inherit=draft.fileno())
            said = tail("\n".join(re.findall(r"^unable to (?:configure|parse).*", done.output, re.MULTILINE)), 1)
    return _daemon.without_values(re.sub(r"^.*/proc/self/fd/\d+: ", "", said)) or None
