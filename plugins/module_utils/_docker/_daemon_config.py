"""Docker's daemon.json: our keys are merged in, and every other key stays and stays out of the logs."""

from __future__ import annotations

import json
import os
import shutil
import signal
import tempfile
import time
from pathlib import Path
from typing import Any

from .._base import _processes, _state
from .._base._errors import Refusal, tail
from .._base._files import read_text, write_atomically
from .._base._merge import merged
from .._base._process import run
from .._base._processes import Process
from . import _engine

PATH = Path("/etc/docker/daemon.json")
# dockerd takes these on SIGHUP, which touches no container.
RELOADABLE = {
    *("live-restore", "insecure-registries", "registry-mirrors", "debug", "labels", "shutdown-timeout"),
    *("max-concurrent-downloads", "max-concurrent-uploads", "max-download-attempts"),
}
# Changing one of these makes an engine lose sight of its containers.
STORAGE_KEYS = ("data-root", "storage-driver", "userns-remap")
FLAG_NAMES = {"insecure-registries": "insecure-registry", "registry-mirrors": "registry-mirror", "labels": "label"}


def load() -> dict[str, Any]:
    try:
        config = json.loads((read_text(PATH) or "").lstrip("\ufeff").strip() or "{}")
    except ValueError as error:
        raise Refusal(f"{PATH} is not valid JSON ({error})", "Mend it by hand; it was left as it is.") from error
    if not isinstance(config, dict):
        raise Refusal(f"{PATH} does not hold a JSON object", "Mend it by hand; it was left as it is.")
    return config


def differing_keys(current: dict[str, object], wanted: dict[str, object]) -> list[str]:
    return [key for key, value in wanted.items() if merged(current.get(key), value) != current.get(key)]


def daemon() -> Process | None:
    """The engine that systemd runs."""
    pid = run(["systemctl", "show", "--property=MainPID", "docker.service"], 20).stdout.strip().partition("=")[2]
    return next((item for item in _processes.living() if str(item.pid) == pid), None)


def keys_set_by_flags(keys: list[str], process: Process | None) -> list[str]:
    """dockerd refuses to start when a setting is both a flag and in the file."""
    words = process.read("cmdline").split("\0") if process else []
    flags = {word.partition("=")[0] for word in words}
    return [key for key in keys if f"--{FLAG_NAMES.get(key, key)}" in flags]


def awaiting_restart() -> list[str]:
    """The keys that were written after the running engine started, and that it cannot reload."""
    record = _state.load("docker")
    process = daemon() if record.get("keys") else None
    return list(record["keys"]) if process and record.get("daemon") == process.identity() else []


def _validate(content: bytes) -> None:
    with tempfile.NamedTemporaryFile(suffix=".json") as draft:
        draft.write(content)
        draft.flush()
        done = run(["dockerd", "--validate", "--config-file", draft.name], 30)
    # Engines before 23 have no --validate.
    if done.code and "unknown flag" not in done.output:
        raise Refusal(f"dockerd rejects the settings: {tail(done.output, 1)}", "Correct docker_host_daemon_options.")


def apply(wanted: dict[str, object]) -> dict[str, object]:
    current = load()
    keys = differing_keys(current, wanted)
    if not keys:
        return {"changed": False, "changed_keys": []}
    content = json.dumps(merged(current, wanted), indent=2).encode() + b"\n"
    _validate(content)
    process = daemon()
    waiting = sorted({*awaiting_restart(), *keys} - RELOADABLE)
    if process and waiting:
        _state.update("docker", daemon=process.identity(), keys=waiting)
    if PATH.exists():
        shutil.copy2(PATH, f"{PATH}.{time.strftime('%Y%m%d-%H%M%S')}~")
    write_atomically(PATH, content, PATH.stat().st_mode & 0o777 if PATH.exists() else 0o644)
    if process and RELOADABLE.intersection(keys):
        os.kill(process.pid, signal.SIGHUP)
        # The reload runs in the background; a pull straight after it must find the new registries.
        time.sleep(1)
        _engine.call("GET", "/info")
    return {"changed": True, "changed_keys": keys}
