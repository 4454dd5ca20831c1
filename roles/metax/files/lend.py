"""Answers requests for the files of one folder, on standard output. It runs on the controller or over SSH."""

import fcntl
import json
import os
import shutil
import sys
from contextlib import suppress
from typing import BinaryIO

# These are also in plugins/module_utils/_transfer/_origins.py.
REQUEST, HEADER_BYTES = "gpufleet.metax wants ", 512
# Linux's F_SETPIPE_SZ, which Python names only from 3.10 on.
SET_PIPE_SIZE = 1031


def send(file: BinaryIO, start: int, size: int) -> None:
    """Only Linux can hand a file's pages to a pipe without copying them."""
    if sys.platform != "linux":
        file.seek(start)
        shutil.copyfileobj(file, sys.stdout.buffer)
        return
    while start < size:
        sent = os.sendfile(1, file.fileno(), start, size - start)
        if not sent:
            sys.exit("the file has shrunk")
        start += sent


def answer(folder: str, name: str, size: int, start: int) -> None:
    """A blank header and the rest of the file, or a header that says why not."""
    out = sys.stdout.buffer
    try:
        if {"", ".."} & set(name.split("/")):
            raise OSError("it is not in the folder")
        file = open(os.path.join(os.fsencode(folder), name.encode()), "rb")  # noqa: SIM115
        if os.fstat(file.fileno()).st_size != size:
            raise OSError("its size is wrong")
    except OSError as error:
        out.write((error.strerror or str(error)).encode()[:HEADER_BYTES].ljust(HEADER_BYTES))
    else:
        with file:
            out.write(b" " * HEADER_BYTES)
            out.flush()
            send(file, start, size)
    out.flush()


if __name__ == "__main__":
    with suppress(OSError):
        fcntl.fcntl(1, SET_PIPE_SIZE, 1 << 20)
    print("gpufleet.metax is ready", flush=True)
    for line in sys.stdin.buffer:
        # The other end's login may print lines of its own.
        request = line.partition(REQUEST.encode())[2]
        if request:
            answer(sys.argv[1], *json.loads(request))
