"""The process dockerd and its flags. It refuses to start when a setting is both a flag and a key of daemon.json."""

from __future__ import annotations

import json
import os
import re
import signal
import time
from pathlib import Path
from typing import Mapping, Sequence

from .._base import _processes
from .._base._errors import tail
from .._base._files import read_text
from .._base._process import run
from .._base._processes import Process
from .._base._redact import redact
from . import _engine, _units

UNIT = "docker.service"
RELOAD_SECONDS = 20
PID_FILE = Path("/var/run/docker.pid")
SHORT_FLAGS = {
    **{"H": "host", "s": "storage-driver", "D": "debug", "l": "log-level"},
    **{"p": "pidfile", "g": "graph", "b": "bridge", "G": "group"},
}
# Every other key is spelt like its flag, or is the flag with an s.
SAME_SETTING = {"insecure-registry": "insecure-registries", "add-runtime": "runtimes", "graph": "data-root"}


def _shown(name: str) -> str:
    return run(["systemctl", "show", f"--property={name}", UNIT], 20).stdout.strip().partition("=")[2]


def is_active() -> bool:
    return _shown("ActiveState") in ("active", "reloading")


def process() -> Process | None:
    """The engine that systemd runs, directly or through a script."""
    pid, living = _shown("MainPID"), list(_processes.living())
    family = _processes.with_descendants([item for item in living if str(item.pid) == pid], living)
    return next((item for item in family if item.name.startswith("dockerd")), None)


def _started_by_hand() -> Process | None:
    pid = (read_text(PID_FILE) or "").strip()
    return next((item for item in _processes.living() if (str(item.pid), item.name) == (pid, "dockerd")), None)


def reloads(engine: Process) -> bool:
    """The reload runs in the background, and only one that succeeds leaves an event."""
    since, deadline = f"{time.time():.6f}", time.monotonic() + RELOAD_SECONDS
    os.kill(engine.pid, signal.SIGHUP)
    while time.monotonic() < deadline:
        time.sleep(0.2)
        wanted = json.dumps({"type": ["daemon"]})
        if _engine.call("GET", "/events", since=since, until=f"{time.time():.6f}", filters=wanted):
            return True
    return False


def flags_in(words: Sequence[str]) -> dict[str, str]:
    """By their long names. The value of a switch means nothing."""
    found = {}
    for word, following in zip(words, [*words[1:], ""]):
        if word.startswith("-D") and word[2:3].isalpha():
            found["debug"], word = "", f"-{word[2:]}"
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            found[name] = value if equals else following
        elif word.startswith("-") and word[1:2] in SHORT_FLAGS:
            found[SHORT_FLAGS[word[1]]] = word[2:].lstrip("=") or following
    return found


def next_flags() -> dict[str, str]:
    """Those of the next start."""
    return flags_in(_units.Service(UNIT).command())


def flags() -> dict[str, str]:
    """Those of the running engine, even one that was started by hand, and those of the next start."""
    engine = process() or _started_by_hand()
    return {**flags_in(engine.read("cmdline").split("\0") if engine else []), **next_flags()}


def clashes(config: Mapping[str, object], given: Mapping[str, str]) -> dict[str, str]:
    """The keys of the configuration that one of the flags sets too, each with that flag."""
    settings = {name: flag for flag in given for name in (SAME_SETTING.get(flag, flag), f"{flag}s")}
    found = {}
    for key, value in config.items():
        names = list(value) if key == "proxies" and isinstance(value, dict) else [SAME_SETTING.get(key, key)]
        for name in filter(settings.__contains__, names):
            found[key] = settings[name]
    return found


def without_values(complaint: str) -> str:
    """dockerd quotes both values of a setting that it has twice, and a log driver's options may hold a token."""
    return redact(re.sub(r": \(from flag: .*", "", complaint), [])


def last_complaint(since: float, otherwise: str = "its log gives no reason") -> str:
    log = run(["journalctl", "--quiet", "--output=cat", f"--unit={UNIT}", f"--since=@{int(since)}"], 30).stdout
    marks = "failed to start daemon|Error starting daemon|Error reconfiguring|^unable to |^failed to |level=fatal"
    found = re.findall(rf"(?:{marks}).*", log, re.MULTILINE)
    return without_values(tail("\n".join(found), 1)) or otherwise
