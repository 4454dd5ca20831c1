"""The places from which a node reads a folder's files: its own disks, a web server, or a pipe within SSH."""

from __future__ import annotations

import array
import fcntl
import io
import json
import os
import select
import socket
from contextlib import suppress
from pathlib import Path
from typing import Callable, NamedTuple
from urllib.parse import quote

from .._base._errors import Refusal
from ._http import Open

STALL_SECONDS = 120
# These two are also in roles/metax/files/lend.py.
REQUEST, HEADER_BYTES = "gpufleet.metax wants ", 512
# Linux's F_SETPIPE_SZ, which Python names only from 3.10 on.
SET_PIPE_SIZE = 1031
Stream = io.RawIOBase


class Origin(NamedTuple):
    # For messages.
    place: str
    # Opens a file of that name and size from a byte on.
    open: Callable[[str, int, int], Stream]


def in_folder(folder: Path) -> Origin:
    def open_at(name: str, _size: int, start: int) -> Stream:
        stream = io.FileIO(folder / name)
        stream.seek(start)
        return stream

    return Origin(str(folder), open_at)


def at_address(address: str, open_from: Open) -> Origin:
    def open_at(name: str, _size: int, start: int) -> Stream:
        response = open_from(f"{address}/{quote(name)}", start)
        if start and response.status != 206:
            response.close()
            raise RangeIgnored
        stream: Stream = response
        return stream

    return Origin(address, open_at)


class RangeIgnored(Exception):
    """The file can be had only from its start."""


class _Pipe(io.RawIOBase):
    """Reads a descriptor that stays open for the next file, and gives up on one that is silent."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        if not select.select([self.descriptor], [], [], STALL_SECONDS)[0]:
            raise TimeoutError(f"nothing came for {STALL_SECONDS} s")
        return os.readv(self.descriptor, [buffer])


def through_pipes(place: str, data: int, requests: int) -> Origin:
    """At the other end is lend.py, in the folder."""

    def open_at(name: str, size: int, start: int) -> Stream:
        os.write(requests, f"{REQUEST}{json.dumps([name, size, start])}\n".encode())
        pipe, header = _Pipe(data), b""
        while len(header) < HEADER_BYTES:
            part = memoryview(bytearray(HEADER_BYTES - len(header)))
            count = pipe.readinto(part)
            if not count:
                raise ConnectionError("the connection has ended")
            header += part[:count]
        if header.strip():
            raise OSError(header.decode("utf-8", "replace").strip())
        return pipe

    return Origin(place, open_at)


def through_ssh(place: str, path: str, connection: socket.socket) -> Origin:
    """Takes over the input and the output of borrow.py, which waits at `path` and ends when `connection` closes."""
    connection.settimeout(STALL_SECONDS)
    descriptors = array.array("i")
    try:
        connection.connect(path)
        descriptors.frombytes(connection.recvmsg(1, socket.CMSG_SPACE(2 * descriptors.itemsize))[1][0][2])
    except (OSError, IndexError) as error:
        raise Refusal(f"The connection that brings {place} was lost ({error})", "Run this again.") from error
    # A larger pipe wakes both ends less often.
    with suppress(OSError):
        fcntl.fcntl(descriptors[0], SET_PIPE_SIZE, 1 << 20)
    return through_pipes(place, *descriptors)
