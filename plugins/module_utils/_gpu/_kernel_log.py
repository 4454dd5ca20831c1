"""The MetaX driver's errors in the kernel log, and the kernel's kills for want of memory."""

from __future__ import annotations

import re
from typing import Any

from .._base._files import read_text
from .._base._process import Completed, run

# MODULE.B<domain, bus, device and function in hex>.[D<die>.][V<vf>.]SUBMODULE.LEVEL text
_ERROR = re.compile(r"\b(?:METAX|MXCD|MXGVM)\.(?:B([0-9A-Fa-f]{1,12})\.)?(?:\w+\.)*(?:EMERG|ALERT|CRIT|ERROR)\b ?(.*)")
_STAMP = re.compile(r"\[\s*(\d+\.\d+)\]")
LINES = 20000


def _bus_id(packed: int) -> str:
    return f"{packed >> 16:04x}:{packed >> 8 & 0xFF:02x}:{packed >> 3 & 0x1F:02x}.{packed & 7}"


def driver_errors(text: str, since: float) -> list[dict[str, Any]]:
    """One entry for each GPU with errors after `since` seconds of uptime. A line without a time counts."""
    found: dict[str | None, dict[str, Any]] = {}
    for line in text.splitlines():
        error, stamp = _ERROR.search(line), _STAMP.match(line)
        if error and (not stamp or float(stamp.group(1)) >= since):
            bus_id = _bus_id(int(error.group(1), 16)) if error.group(1) else None
            entry = found.setdefault(bus_id, {"bus_id": bus_id, "count": 0, "first": error.group(2).strip()[:200]})
            entry["count"] += 1
    return list(found.values())


def newest(timeout: float) -> Completed:
    """Cut to its end, since a server's ring buffer can be larger than we accept from a command."""
    return run(["bash", "-o", "pipefail", "-c", f"PATH=$PATH:/usr/bin:/bin dmesg | tail -n {LINES}"], timeout)


def recent(minutes: float, timeout: float) -> dict[str, Any]:
    done = newest(timeout)
    if not done.ok:
        denied = "not permitted" in done.stderr or done.code == 127
        return {"errors": None, "failure": None if denied else done.trouble or done.stderr.strip()[:200] or "failed"}
    uptime = float((read_text("/proc/uptime") or "0").split()[0])
    return {"errors": driver_errors(done.stdout, uptime - minutes * 60), "failure": None}


def memory_kills(text: str) -> list[tuple[float, str]]:
    """Each with its seconds of uptime."""
    found = re.findall(r"^\[\s*(\d+\.\d+)\] *(.*out of memory: Kill.*)", text, re.IGNORECASE | re.MULTILINE)
    return [(float(uptime), line.partition(" total-vm")[0]) for uptime, line in found]
