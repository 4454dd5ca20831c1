"""Reads /proc."""

from __future__ import annotations

import os
import re
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple, Sequence

from ._files import read_text

PROC = Path("/proc")


def _read(pid: int | str, file: str) -> str:
    """Without Python's buffers, since one look at a node reads thousands of these."""
    try:
        with open(f"{PROC}/{pid}/{file}", "rb", 0) as data:
            return data.read().decode("utf-8", "replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def boot_id() -> str:
    return (read_text(PROC / "sys/kernel/random/boot_id") or "").strip()


def time_of(uptime: float) -> float:
    """The time of day at so many seconds after the boot."""
    return time.time() - float((read_text(PROC / "uptime") or "0").split()[0]) + uptime


class Process(NamedTuple):
    pid: int
    name: str
    parent: int
    # Clock ticks since the boot.
    started: int
    session: int = 0

    def __str__(self) -> str:
        return f"{self.name} (pid {self.pid})"

    def identity(self) -> str:
        """Unlike the PID, never that of another process."""
        return f"{boot_id()}/{self.pid}/{self.started}"

    def read(self, file: str) -> str:
        """One of its files under /proc, or nothing once it has ended."""
        return _read(self.pid, file)

    def is_active(self) -> bool:
        """Whether it computes or waits for a disk."""
        return self.read("stat").rpartition(")")[2][1:2] in ("R", "D")

    def is_in_container(self, container_id: str) -> bool:
        return container_id in self.read("cgroup")

    def holds_any(self, devices: set[int]) -> bool:
        """Compared by device number, since a container may know a node by another path."""
        with suppress(FileNotFoundError, ProcessLookupError):
            folder = f"{PROC}/{self.pid}/fd"
            for link in (f"{folder}/{number}" for number in os.listdir(folder)):
                with suppress(FileNotFoundError, ProcessLookupError):
                    # stat() on just any open file would hang on a dead NFS mount.
                    if "/dev/" in os.readlink(link):
                        status = os.stat(link)
                        if stat.S_ISCHR(status.st_mode) and status.st_rdev in devices:
                            return True
        return False


def living() -> Iterator[Process]:
    for pid in os.listdir(PROC):
        text = _read(pid, "stat") if pid.isdigit() else None
        if not text:
            continue
        name, _separator, rest = text.partition("(")[2].rpartition(")")
        fields = rest.split()
        # A zombie with other threads is a process whose main thread alone has ended.
        if fields[0] != "Z" or int(fields[17]) > 1:
            yield Process(int(pid), name, int(fields[1]), int(fields[19]), int(fields[3]))


def open_file_limit(pid: int) -> int | None:
    """The soft limit, or None where there is no such process."""
    found = re.search(r"^Max open files +(\d+)", read_text(f"{PROC}/{pid}/limits") or "", re.MULTILINE)
    return int(found[1]) if found else None


def listening_ports(pid: int | str = "self") -> set[int]:
    """The TCP ports that are open on any address of that process's network."""
    tables = "".join(read_text(f"{PROC}/{pid}/net/{kind}") or "" for kind in ("tcp", "tcp6"))
    return {int(port, 16) for port in re.findall(r"^ *\d+: \w+:(\w+) \S+ 0A ", tables, re.MULTILINE)}


def myself() -> Process:
    return next(item for item in living() if item.pid == os.getpid())


def with_descendants(roots: Sequence[Process], processes: Sequence[Process]) -> list[Process]:
    family = list(roots)
    for member in family:
        family += [item for item in processes if item.parent == member.pid and item not in family]
    return family


def marked(processes: Iterable[Process], container_id: str | None, mark: str) -> list[Process]:
    """Those of a container that have this NAME=VALUE in their environment, and their descendants."""
    members = [item for item in processes if container_id and item.is_in_container(container_id)]
    return with_descendants([item for item in members if mark in item.read("environ").split("\0")], members)
