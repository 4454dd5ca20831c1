"""Reads files in a process of its own, so that dead storage cannot hang the caller."""

from __future__ import annotations

import json
import os
import select
import signal
import sys
import time
from typing import Callable, NoReturn, TypeVar, cast

from ._errors import Refusal, refusal_of
from ._files import read_text

T = TypeVar("T")


def _see_as(pid: int) -> None:
    """Takes on the process's root folder and user, so that paths, links and permissions are as it finds them."""
    status = dict(line.split(":", 1) for line in (read_text(f"/proc/{pid}/status") or "").splitlines())
    # Nothing may be imported from there.
    sys.meta_path.clear()
    os.chroot(f"/proc/{pid}/root")
    os.chdir("/")
    os.setgroups(list(map(int, status["Groups"].split())))
    os.setgid(int(status["Gid"].split()[1]))
    os.setuid(int(status["Uid"].split()[1]))


def _answer(pipe: int, work: Callable[[], object], pid: int | None) -> NoReturn:
    try:
        # If it hangs, it must keep neither the SSH session nor a lock.
        os.dup2(pipe, 0)
        os.closerange(1, max(map(int, os.listdir("/proc/self/fd"))) + 1)
        try:
            if pid:
                _see_as(pid)
            answer = {"value": work()}
        except Refusal as refusal:
            answer = {"refusal": [refusal.cause, refusal.remedy]}
        except OSError as error:
            answer = {"refusal": [refusal_of(error).cause, refusal_of(error).remedy]}
        except Exception as error:
            answer = {"refusal": [f"The files were not understood ({error!r})", "Look whether they are damaged."]}
        with os.fdopen(0, "w") as out:
            json.dump(answer, out)
    finally:
        os._exit(0)


def read(what: str, work: Callable[[], T], timeout: float, pid: int | None = None) -> T:
    """The result of `work`, by way of JSON. With `pid`, files are seen as by that process, such as a container's."""
    ours, theirs = os.pipe()
    child = os.fork()
    if not child:
        _answer(theirs, work, pid)
    os.close(theirs)
    deadline, data = time.monotonic() + timeout, bytearray()
    with os.fdopen(ours, "rb", 0) as pipe:
        while select.select([pipe], [], [], max(0, deadline - time.monotonic()))[0]:
            more = pipe.read(1 << 20)
            if not more:
                break
            data += more
        else:
            os.kill(child, signal.SIGKILL)
            raise Refusal(f"{what} did not answer within {timeout:g} s", "Check the storage that it is on.")
    if os.waitpid(child, 0)[1] or not data:
        raise Refusal(f"The process that read {what} was killed", "Run this again.")
    answer = json.loads(data)
    if "refusal" in answer:
        raise Refusal(*answer["refusal"])
    return cast(T, answer["value"])
