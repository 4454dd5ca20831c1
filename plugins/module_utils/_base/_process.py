"""Runs commands with a deadline that holds even when the command cannot be killed."""

from __future__ import annotations

import os
import selectors
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Iterator, Mapping, NamedTuple, Sequence

OUTPUT_LIMIT = 4 * 1024 * 1024
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Completed(NamedTuple):
    code: int | None
    stdout: str = ""
    stderr: str = ""
    # Why there is no exit code: "timeout", "overflow" or "unstartable".
    trouble: str | None = None

    @property
    def ok(self) -> bool:
        return self.code == 0

    @property
    def output(self) -> str:
        return (self.stdout + self.stderr).strip()


def which(name: str) -> str | None:
    return shutil.which(name, path=f"{os.environ.get('PATH', '')}:{SYSTEM_PATH}".lstrip(":"))


def _collect(child: subprocess.Popen[bytes], deadline: float, streams: list[bytearray]) -> str | None:
    with selectors.DefaultSelector() as selector:
        for pipe, stream in zip((child.stdout, child.stderr), streams):
            selector.register(pipe, selectors.EVENT_READ, stream)  # type: ignore[arg-type]
        while time.monotonic() < deadline:
            exited = child.poll() is not None
            ready = selector.select(0 if exited else 0.05 if selector.get_map() else 0.002)
            # Not waiting for the end of the pipes: something that the command started may hold them for ever.
            if exited and not ready:
                return None
            for key, _events in ready:
                chunk = os.read(key.fd, 65536)
                key.data.extend(chunk)
                if not chunk:
                    selector.unregister(key.fileobj)
            if sum(map(len, streams)) > OUTPUT_LIMIT:
                return "overflow"
    return "timeout"


def run(
    argv: Sequence[str],
    timeout: float,
    env: Mapping[str, str] | None = None,
    inherit: int | None = None,
    sweep: bool = False,
    cwd: Path | None = None,
) -> Completed:
    """`inherit` is a file descriptor to pass on. With `sweep`, what the command leaves running is ended too."""
    deadline = time.monotonic() + timeout
    try:
        child = subprocess.Popen(
            [which(argv[0]) or argv[0], *argv[1:]],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, "LC_ALL": "C", "LANGUAGE": "C", **(env or {})},
            start_new_session=True,
            cwd=cwd,
            pass_fds=() if inherit is None else (inherit,),
        )
    except OSError as error:
        return Completed(None, stderr=f"{argv[0]}: {error.strerror}", trouble="unstartable")
    streams = [bytearray(), bytearray()]
    trouble = _collect(child, deadline, streams)
    if trouble or sweep:
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
        # A process stuck in a driver ignores even SIGKILL, so it is left behind.
        with suppress(subprocess.TimeoutExpired):
            child.wait(0.2)
    for pipe in (child.stdout, child.stderr):
        pipe.close()  # type: ignore[union-attr]
    stdout, stderr = (stream.decode("utf-8", "replace") for stream in streams)
    return Completed(None if trouble else child.returncode, stdout, stderr, trouble)


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Bounds a block whose own timeouts only cover silence, such as a download that trickles."""

    def expire(*_: object) -> None:
        raise TimeoutError(f"no answer within {seconds:g} s")

    previous = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
