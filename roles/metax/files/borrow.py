"""Runs on a node as the SSH user, and hands its input and output to a module, which Ansible runs as root."""

import array
import os
import socket
import sys
import tempfile

# For the module to start, and for its work.
CALL_SECONDS, WORK_SECONDS = 300, float(sys.argv[1])

with socket.socket(socket.AF_UNIX) as door:
    with tempfile.TemporaryDirectory(prefix="metax-", dir="/tmp") as folder:
        door.bind(os.path.join(folder, "door"))
        door.listen(1)
        door.settimeout(CALL_SECONDS)
        print("gpufleet.metax is ready", door.getsockname(), file=sys.stderr, flush=True)
        module = door.accept()[0]
    module.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [0, 1]))])
    module.settimeout(WORK_SECONDS)
    module.recv(1)
