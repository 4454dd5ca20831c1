"""What Docker and the kernel cannot tell us, kept on the node as versioned JSON."""

from __future__ import annotations

import json
import time
from pathlib import Path
from typing import Any

from ._errors import Refusal
from ._files import read_text, write_atomically

STATE_DIR = Path("/var/lib/metax-fleet")
FORMAT = 1


def load(name: str) -> dict[str, Any]:
    path = STATE_DIR / f"{name}.json"
    text = read_text(path)
    if text is None:
        return {}
    try:
        document = json.loads(text)
        version, data = int(document["format"]), document.get("data")
    except (ValueError, KeyError, TypeError):
        version, data = FORMAT, None
    if version > FORMAT:
        raise Refusal(f"{path} has format {version}, from a newer gpufleet.metax", "Upgrade the collection.")
    if not isinstance(data, dict):
        raise Refusal(f"{path} is damaged", "Mend it or move it aside; it is never overwritten.")
    return data


def update(name: str, **values: Any) -> None:
    """Set some keys and keep the others."""
    document = {"format": FORMAT, "data": {**load(name), **values}}
    write_atomically(STATE_DIR / f"{name}.json", json.dumps(document, indent=2, sort_keys=True).encode() + b"\n")


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def audit(event: str, **details: Any) -> None:
    STATE_DIR.mkdir(parents=True, exist_ok=True)
    with (STATE_DIR / "audit.log").open("a", encoding="utf-8") as log:
        log.write(json.dumps({"format": FORMAT, "when": now(), "event": event, **details}) + "\n")
