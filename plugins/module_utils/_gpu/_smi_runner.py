"""Runs mx-smi under one deadline, and never beside an earlier one that is still stuck."""

from __future__ import annotations

import fcntl
import hashlib
import os
import tempfile
import time
from contextlib import suppress

from .._base._process import OUTPUT_LIMIT, Completed, run, which

VENDOR_PATHS = ("/opt/mxdriver/bin/mx-smi", "/opt/maca/bin/mx-smi")


class NoAnswer(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def locate() -> str | None:
    return which("mx-smi") or next((path for path in VENDOR_PATHS if os.access(path, os.X_OK)), None)


def _open_lock(path: str) -> int | None:
    name = f"metax-fleet-smi-{os.geteuid()}-{hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:12]}.lock"
    for folder in ("/run", tempfile.gettempdir()):
        with suppress(OSError):
            return os.open(os.path.join(folder, name), os.O_CREAT | os.O_RDONLY | os.O_NOFOLLOW, 0o600)
    return None


class Runner:
    """Each mx-smi inherits a lock. One that cannot be killed therefore keeps it, and later runs start no other."""

    def __init__(self, executable: str | None, timeout: float, deadline: float | None = None) -> None:
        self.path = executable or locate()
        self.timeout = timeout
        self.deadline = deadline or time.monotonic() + timeout
        self.lock = _open_lock(self.path) if self.path else None

    def __enter__(self) -> Runner:
        return self

    def __exit__(self, *_: object) -> None:
        if self.lock is not None:
            os.close(self.lock)

    def _take_lock(self) -> None:
        while self.lock is not None:
            with suppress(BlockingIOError):
                return fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if time.monotonic() >= self.deadline:
                raise NoAnswer("smi_timeout", "an earlier mx-smi is still running, so no other was started")
            time.sleep(0.05)
        return None

    def __call__(self, *args: str) -> Completed:
        if self.path is None:
            raise NoAnswer("smi_missing", "mx-smi is neither on PATH nor in the vendor's folders")
        self._take_lock()
        left, command = self.deadline - time.monotonic(), " ".join(("mx-smi", *args))
        done = run([self.path, *args], left, inherit=self.lock, sweep=True) if left > 0 else None
        if done is None or done.trouble == "timeout":
            raise NoAnswer("smi_timeout", f"{command} did not answer within {self.timeout:g} s")
        if done.trouble == "unstartable":
            raise NoAnswer("smi_missing", f"mx-smi cannot be started: {done.output}")
        if done.trouble == "overflow":
            raise NoAnswer("smi_not_understood", f"{command} printed more than {OUTPUT_LIMIT >> 20} MiB")
        return done
