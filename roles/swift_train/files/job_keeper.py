"""Runs a rank, shows other nodes that it lives, and keeps it from writing once its attempt is over."""

import os
import re
import resource
import signal
import subprocess
import threading
import time
from collections import deque
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from .job_callback import ATTEMPT, BEAT_SECONDS, is_fenced
from .job_config import with_config

OPEN_FILES = 1 << 20
# For so long a rank runs without a look at its fence.
LEASE_SECONDS = 30
MEMORY_EVENTS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")
MEMORY_KILL = "The kernel killed a process of this container for want of memory"


def own_file(job: dict[str, Any], suffix: str) -> Path:
    """Named by rank, since the folder may be shared."""
    return Path(job["output"]) / f"rank-{job['rank']}.{suffix}"


def raise_file_limit() -> None:
    """Data loaders need more than the 1024 that some engines give. Only privilege passes the hard limit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for limit in (min(hard, OPEN_FILES), OPEN_FILES):
        if limit > soft:
            with suppress(ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (limit, max(limit, hard)))


def memory_kills() -> list[str]:
    texts = [Path(path).read_text() for path in MEMORY_EVENTS if os.access(path, os.R_OK)]
    return re.findall(r"^oom_kill (\d+)", "".join(texts), re.MULTILINE)


def signal_ranks(number: int) -> None:
    """torchrun's workers have sessions of their own, and an orphan has only the variable that it inherited."""
    mark, parents, family = f"{ATTEMPT}={os.environ[ATTEMPT]}".encode(), {}, [os.getpid()]
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            parents[int(process.name)] = int((process / "stat").read_bytes().rpartition(b")")[2].split()[1])
            family += [int(process.name)] * (mark in (process / "environ").read_bytes().split(b"\0"))
    for member in family:
        family += [pid for pid, parent in parents.items() if parent == member and pid not in family]
    for pid in set(family) - {os.getpid()}:
        with suppress(OSError):
            os.kill(pid, number)


class Heart(threading.Thread):
    """A thread, since a look at storage that does not answer never returns."""

    def __init__(self, job: dict[str, Any]) -> None:
        super().__init__(daemon=True)
        self.job, self.attempt = job, job.get("attempt")
        self.looked, self.fenced = time.monotonic(), False

    def look(self) -> None:
        began = time.monotonic()
        with suppress(OSError):
            self.fenced = self.fenced or bool(self.attempt and is_fenced(Path(self.attempt)))
        self.looked = began

    def run(self) -> None:
        while not self.fenced:
            with suppress(OSError):
                own_file(self.job, "alive").touch()
            time.sleep(BEAT_SECONDS)
            self.look()

    @property
    def is_late(self) -> bool:
        return bool(self.attempt) and time.monotonic() - self.looked > LEASE_SECONDS


def wait(child: "subprocess.Popen[bytes]", heart: Heart, kills: "deque[list[str]]") -> int:
    """A job has no deadline; the playbook watches its progress."""
    # A stop reaches the child too, and its exit code shows that the folder is free.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    frozen = False
    while True:
        with suppress(subprocess.TimeoutExpired):
            return child.wait(1)
        with suppress(OSError):
            kills.append(memory_kills())
        # In this order, so that a look that has just found the fence never thaws the ranks.
        late, fenced = heart.is_late, heart.fenced
        if fenced or late or frozen:
            signal_ranks(signal.SIGKILL if fenced else signal.SIGSTOP if late else signal.SIGCONT)
            frozen = late


def run_rank(job: dict[str, Any], heart: Heart) -> int:
    with own_file(job, "log").open("ab", 0) as log, ExitStack() as stack:
        # The counts of the last two minutes. A kill before them did not end the job.
        kills, remark = deque([memory_kills()], 120), ""
        try:
            command = with_config(job, stack) if job.get("config") else job["command"]
            code = wait(subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log), heart, kills)
        except OSError as error:
            code, remark = 127, str(error)
        if code and memory_kills() != kills[0]:
            remark = MEMORY_KILL
        with suppress(OSError):
            log.write(f"\n{remark}\n".encode() if remark else b"")
    return code


def run(job: dict[str, Any]) -> None:
    raise_file_limit()
    heart = Heart(job)
    os.environ[ATTEMPT] = heart.attempt or ""
    heart.look()
    heart.start()
    code = None if heart.fenced else run_rank(job, heart)
    heart.look()
    if heart.fenced:
        # The file of the exit code may be the next attempt's by now.
        signal_ranks(signal.SIGKILL)
        Path(f"{heart.attempt}.fenced-{job['rank']}").touch()
    else:
        own_file(job, "exit").write_text(f"{code}\n")
