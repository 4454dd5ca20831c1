"""Pipes between a folder on one host and a reader on another, within SSH. No port is opened, and no key is needed.

Ansible's copy would stage each file in a temporary folder, start again after a break, and compress weights.
"""

from __future__ import annotations

import os
import select
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO, Any, cast

from ...module_utils._base._errors import Refusal, tail
from ...module_utils._transfer import _origins
from .._core._settings import ROOT

# The command lines that may start a host's Python, the best first. Each lacks only the remote command.
Routes = Sequence[Sequence[str]]
PROGRAMS = ROOT / "roles" / "metax" / "files"
READY = b"gpufleet.metax is ready"
LOGIN_SECONDS = 60
# The first is several times as fast as OpenSSH's default. Options that a user gives Ansible come earlier, and win.
CIPHERS = "-oCiphers=aes128-gcm@openssh.com,aes256-gcm@openssh.com,chacha20-poly1305@openssh.com,aes256-ctr"


def routes_of(connection: Any) -> list[list[str]]:
    """A connection of its own, without compression; or else Ansible's open one, which needs no password."""
    if not hasattr(connection, "_build_command"):
        return []
    program = connection.get_option("ssh_executable")
    words = [os.fsdecode(word) for word in connection._build_command(program, "ssh")]
    options = [word for word in words[words.index(program) + 1 :] if word != "-C" and word.rstrip("v") != "-"]
    start, host = [program, "-T", "-oBatchMode=yes"], connection.get_option("host") or connection.host
    return [[*start, "-oControlPath=none", "-oCompression=no", *options, CIPHERS, host], [*start, *options, host]]


class Host:
    """Where one of our two small programs can be started. Without routes that is the controller."""

    def __init__(self, name: str, routes: Routes | None = None, python: str = "python3") -> None:
        self.name, self.routes, self.python = name, routes, python

    def commands(self, program: str, argument: str) -> list[list[str]]:
        words = ["-I", "-S", "-c", (PROGRAMS / program).read_text("utf-8"), argument]
        if self.routes is None:
            return [[sys.executable, *words]]
        return [[*route, f"{self.python} {shlex.join(words)}"] for route in self.routes]


def _greeting(stream: IO[bytes]) -> tuple[str | None, str]:
    """The rest of the line that says that the program is ready, and what came before it."""
    end, said = time.monotonic() + LOGIN_SECONDS, b""
    while select.select([stream], [], [], max(0, end - time.monotonic()))[0]:
        # One by one, since what follows is for another process.
        said += (byte := os.read(stream.fileno(), 1))
        if not byte or (byte == b"\n" and READY in said):
            break
    before, found, rest = said.partition(READY)
    return rest.decode().strip() if found else None, before.decode(errors="replace")


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait(LOGIN_SECONDS)
    for stream in filter(None, (process.stdin, process.stdout, process.stderr)):
        stream.close()


@contextmanager
def _started(
    host: Host, program: str, argument: str, peer: subprocess.Popen[bytes] | None = None
) -> Iterator[tuple[subprocess.Popen[bytes], str]]:
    """With a peer, the output of each is the input of the other, and this one greets on its standard error."""
    trouble = "it is not reached by SSH"
    streams = (peer.stdout, peer.stdin) if peer else (subprocess.PIPE, subprocess.PIPE)
    for command in host.commands(program, argument):
        process = subprocess.Popen(command, stdin=streams[0], stdout=streams[1], stderr=subprocess.PIPE)
        try:
            errors = cast(IO[bytes], process.stderr)
            greeting, said = _greeting(process.stdout or errors)
            if greeting is not None:
                yield process, greeting
                return
            process.kill()
            trouble = tail(said + _greeting(errors)[1], 1) or "it does not answer"
        finally:
            _end(process)
    raise Refusal(f"No pipe could be laid to {host.name} ({trouble})", "Check that ssh logs in there without a prompt.")


@contextmanager
def door_to(holder: Host, folder: str, node: Host, seconds: float) -> Iterator[dict[str, str]]:
    """The option of metax_bring that leads to the folder. A node that sees the folder itself needs none."""
    with ExitStack() as stack:
        try:
            lender, _greeting = stack.enter_context(_started(holder, "lend.py", folder))
            option = {"door": stack.enter_context(_started(node, "borrow.py", str(seconds), lender))[1]}
            # Or neither would notice when the other ends.
            for stream in filter(None, (lender.stdin, lender.stdout)):
                stream.close()
        except Refusal as refusal:
            option = {"no_door": refusal.cause}
        yield option


@contextmanager
def origin_on(holder: Host, folder: str) -> Iterator[_origins.Origin]:
    """For the controller to read."""
    with _started(holder, "lend.py", folder) as (lender, _greeting):
        pipes = (stream.fileno() for stream in (lender.stdout, lender.stdin) if stream)
        yield _origins.through_pipes(f"{folder} on {holder.name}", *pipes)
