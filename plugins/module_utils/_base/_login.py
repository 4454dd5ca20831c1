"""Takes this process out of its login's scope, in which logind may end everything when the connection drops."""

from __future__ import annotations

import os
import re
import time

from ._files import read_text
from ._process import run

MANAGER = ("org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager")


def _is_in_login() -> bool:
    return bool(re.search(r"/session-[^/]+\.scope", read_text("/proc/self/cgroup") or ""))


def leave() -> None:
    """Where systemd refuses, the work goes on where it is: its journal covers a kill."""
    if not _is_in_login():
        return
    pid, deadline = str(os.getpid()), time.monotonic() + 5
    scope = ["ssa(sv)a(sa(sv))", f"metax-fleet-{pid}.scope", "fail", "1", "PIDs", "au", "1", pid, "0"]
    if run(["busctl", "call", *MANAGER, "StartTransientUnit", *scope], 10).ok:
        while _is_in_login() and time.monotonic() < deadline:
            time.sleep(0.01)
