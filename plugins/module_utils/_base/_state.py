"""What Docker and the kernel cannot tell us, kept on the node as versioned JSON."""

from __future__ import annotations

import json
import os
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Iterator

from ._errors import Refusal
from ._files import read_text, write_atomically

STATE_DIR = Path("/var/lib/metax-fleet")
LOCK_DIR = Path("/run/metax-fleet")
FORMAT = 1
# The keys that code computes with. A file in which one has another type is damaged.
TYPES: dict[str, type] = {
    "expires": int,
    "previous": str,
    "rejected": list,
    "last": dict,
    "installing": dict,
    "unfinished": dict,
    "unproven": str,
    "verification": dict,
    "workers": list,
    "helper_workers": list,
    "placed": list,
    "lifted": list,
    "restart": str,
    "ended": dict,
    "closed": dict,
    "loan": dict,
    **dict.fromkeys(("streaks", "counted", "values", "growth", "jobs"), dict),
    "changes": list,
    "adapters": list,
}
# Its files are for root alone, and stay out of support bundles: a verify command may hold a token.
PROOFS = "proofs"
# Enough for the journal, and for what Docker writes to rename and start a container.
RESERVE_BYTES = 2 << 20


def load(name: str) -> dict[str, Any]:
    path = f"{STATE_DIR}/{name}.json"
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
    if not isinstance(data, dict) or not all(isinstance(data[key], TYPES.get(key, object)) for key in data):
        raise Refusal(f"{path} is damaged", "Mend it or move it aside; it is never overwritten.")
    return data


def update(name: str, **values: object) -> None:
    """Set some keys, drop those given as None, and keep the others."""
    replace(name, {key: value for key, value in {**load(name), **values}.items() if value is not None})


def replace(name: str, data: dict[str, object]) -> None:
    document = {"format": FORMAT, "data": data}
    content = json.dumps(document, indent=2, sort_keys=True).encode() + b"\n"
    write_atomically(STATE_DIR / f"{name}.json", content, 0o600 if name.startswith(f"{PROOFS}/") else 0o644)


def remove(name: str) -> None:
    load(name)
    with suppress(FileNotFoundError):
        (STATE_DIR / f"{name}.json").unlink()


def names() -> list[str]:
    found = []
    for folder in ("", "containers/", "jobs/", "claims/", "reservations/"):
        with suppress(FileNotFoundError):
            files = sorted(os.listdir(f"{STATE_DIR}/{folder}"))
            found += [folder + file[: -len(".json")] for file in files if file.endswith(".json")]
    return found


def check_all() -> None:
    for name in names():
        load(name)


def of_container(name: str) -> str:
    return f"containers/{name}"


def of_proof(container_id: str) -> str:
    return f"{PROOFS}/{container_id}"


def stamp(when: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(when))


def now(offset: float = 0) -> str:
    return stamp(time.time() + offset)


def audit(event: str, **details: str) -> None:
    STATE_DIR.mkdir(parents=True, exist_ok=True)
    try:
        with (STATE_DIR / "audit.log").open("a", encoding="utf-8") as log:
            log.write(json.dumps({"format": FORMAT, "when": now(), "event": event, **details}) + "\n")
    except OSError as error:
        error.filename = str(STATE_DIR / "audit.log")
        raise


def try_audit(event: str, **details: str) -> None:
    """For what has happened, which a full disk must not hide."""
    with suppress(OSError):
        audit(event, **details)


def lock_folder(name: str) -> Path:
    """In memory, so that it can be made on a full disk."""
    (LOCK_DIR / name).mkdir(0o700, parents=True, exist_ok=True)
    return LOCK_DIR / name


@contextmanager
def room_for_the_way_back() -> Iterator[None]:
    """Keeps some of the disk for as long as the block runs. The file has no name, so a kill frees it too."""
    with tempfile.TemporaryFile(dir=STATE_DIR) as reserve:
        try:
            os.posix_fallocate(reserve.fileno(), 0, RESERVE_BYTES)
        except OSError as error:
            error.filename = str(STATE_DIR)
            raise
        yield


def audited() -> Iterator[dict[str, str]]:
    """The audit log's entries, oldest first. A line that a power cut has torn is left out."""
    for line in (read_text(STATE_DIR / "audit.log") or "").splitlines():
        with suppress(ValueError, TypeError):
            yield dict(json.loads(line))
