"""Answers requests for the files of one folder, on standard output. It runs on the controller or over SSH."""

import json
import os
import shutil
import sys

# These are also in plugins/module_utils/_transfer/_origins.py.
REQUEST, HEADER_BYTES = "gpufleet.metax wants ", 512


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
            file.seek(start)
            out.write(b" " * HEADER_BYTES)
            shutil.copyfileobj(file, out, 1 << 18)
    out.flush()


if __name__ == "__main__":
    print("gpufleet.metax is ready", flush=True)
    for line in sys.stdin.buffer:
        # The other end's login may print lines of its own.
        request = line.partition(REQUEST.encode())[2]
        if request:
            answer(sys.argv[1], *json.loads(request))
