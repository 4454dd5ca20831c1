"""The simulated mx-smi command."""

import posix
import sys
import time

from .blocks import DETAILS, LINKS, block_lines, list_lines
from .faults import text_of, this_server
from .model import Server
from .table import table_lines


def _log(server: Server, body: list[str]) -> str:
    lines = [
        f"mx-smi  version: {server.smi_version}",
        "",
        f"{'=' * 19} MetaX System Management Interface Log {'=' * 19}",
        f"{'Timestamp':<50}: {time.asctime()}",
        "",
        f"{'Attached GPUs':<50}: {len(server.visible)}",
        *body,
        "End of Log",
    ]
    return "\n".join(lines) + "\n"


def answer(server: Server, args: list[str]) -> tuple[int, str]:
    """The exit code and the output for these arguments."""
    if server.smi_behaviour == "empty":
        return 0, ""
    if server.smi_behaviour == "foreign":
        return 0, "Some other vendor's accelerator tool\ncard 0: ok\n"
    sections, flags = (LINKS, args[1:]) if args[:1] == ["mxlk"] else (DETAILS, args)
    rejected = [word for word in args if word in server.rejected_words or word not in (*sections, "-L", "mxlk")]
    if rejected:
        return 1, f"PARSE ERROR: Argument: {rejected[0]}\n{'':13}Couldn't find match for argument\n"
    if not server.visible:
        return 2, "No available devices were discovered\n"
    if args == ["-L"]:
        return 0, "\n".join([f"mx-smi  version: {server.smi_version}", *list_lines(server), ""])
    if args:
        return 0, _log(server, block_lines(server, sections, flags))
    return (4 if any(gpu.state != "Available" for gpu in server.visible) else 0), _log(server, table_lines(server))


def main() -> None:
    server = this_server()
    server.driver_version = text_of("/sys/module/metax/version") or server.driver_version
    if not posix.access("/dev/mxcd", posix.F_OK):
        server.gpus = []
    if server.smi_behaviour == "hang":
        time.sleep(3600)
    code, output = answer(server, sys.argv[1:])
    sys.stdout.write(output)
    sys.exit(code)
