"""The state of an image build, from the files that its logging wrapper leaves."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any

from .._base._errors import tail
from .._base._files import is_locked, read_end, read_text

LOG_BYTES = 2 * 1024 * 1024
_STEP = re.compile(r"^(#\d+) \[(?:[\w-]+ )?\s*(\d+/\d+|internal)\] (.*)", re.MULTILINE)


def _title(position: str, instruction: str) -> str:
    named = re.search(r"\bstep '([^']*)'", instruction)
    text = named.group(1) if named else instruction[:160]
    return text if position == "internal" else f"{position} {text}"


def read_log(text: str) -> dict[str, str | None]:
    """The newest step of BuildKit's plain progress output, or the one that failed, with its last lines."""
    steps = {number: _title(position, instruction) for number, position, instruction in _STEP.findall(text)}
    errors = re.findall(r"^(#\d+) ERROR", text, re.MULTILINE)
    number = errors[0] if errors else next(reversed(list(steps)), None)
    own = re.findall(rf"^{number} (?!\[|ERROR: process)(?:\d+\.\d+ )?(.*)", text, re.MULTILINE) if errors else []
    return {"step": steps.get(number or ""), "tail": tail("\n".join(own) or text, 25)}


def is_running(folder: Path) -> bool:
    return is_locked(folder / "lock")


def _job(results_file: str | None) -> dict[str, Any] | None:
    """The result of Ansible's background task, or None while it runs."""
    try:
        job: dict[str, Any] = json.loads(read_text(results_file) or "") if results_file else {}
    except ValueError:
        return None
    return None if job.get("started") and not job.get("finished") else job


def status(folder: Path, results_file: str | None) -> dict[str, object]:
    job = _job(results_file)
    running = is_running(folder) or job is None
    code = (read_text(folder / "exit-code") or "").strip()
    return {
        "running": running,
        "succeeded": not running and code == "0",
        "error": (job or {}).get("msg") if not code else None,
        "log": str(folder / "build.log"),
        **read_log(re.sub(r"(?<=://)[^/\s]+@", "", read_end(folder / "build.log", LOG_BYTES))),
    }


def reset(folder: Path) -> None:
    """Make room for a new attempt; the last one's log is kept beside it."""
    if (folder / "build.log").exists():
        os.replace(folder / "build.log", folder / "build.previous.log")
    if (folder / "exit-code").exists():
        (folder / "exit-code").unlink()
