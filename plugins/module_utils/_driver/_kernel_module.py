"""Loads and unloads the module, and keeps its parameters."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Iterable, Mapping

from .._base._errors import Refusal, tail
from .._base._files import read_text, write_atomically
from .._base._process import run
from .._gpu import _hardware

OPTIONS = Path("/etc/modprobe.d/gpufleet-metax.conf")


def options_text(parameters: dict[str, str]) -> str:
    return "".join(f"options metax {name}={value}\n" for name, value in sorted(parameters.items()))


def write_options(text: str) -> None:
    if text:
        write_atomically(OPTIONS, text.encode())
    else:
        with suppress(FileNotFoundError):
            OPTIONS.unlink()


def parameters(names: Iterable[str]) -> dict[str, str | None]:
    return {name: (read_text(_hardware.MODULE / "parameters" / name) or "").strip() or None for name in names}


def running(release: str | None, version: str | None) -> str:
    return f"driver {release or 'as adopted'} runs" + f" as module {version}" * bool(version)


def unknown_version(module: Mapping[str, Any]) -> str | None:
    """Why the loaded module cannot be compared with the installed one, or None."""
    if module["loaded"] and not module["loaded_version"]:
        return "neither sysfs nor mx-smi gives the loaded module's version"
    return "the installed module has no version" if module["installed"] and not module["installed_version"] else None


def unload() -> str | None:
    """Why the module cannot be unloaded, or None once it is."""
    done = run(["modprobe", "-r", "metax"], 300) if _hardware.MODULE.is_dir() else None
    return (tail(done.output, 1) or "modprobe hung") if done and not done.ok else None


def load() -> None:
    done = run(["modprobe", "metax"], 600)
    if not done.ok:
        raise Refusal(f"The metax module does not load: {tail(done.output, 1) or done.trouble}", "Read dmesg.")
    deadline = time.monotonic() + 30
    while not (_hardware.DEV / "mxcd").exists() and time.monotonic() < deadline:
        time.sleep(0.5)
