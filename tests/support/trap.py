"""Runs on a node, between the collection and its real Docker engine, and interrupts one step of a switch.

Arguments: which change to a container (from 1), `before` or `after` it, and `kill` the caller or `wait` for /run/go.
"""

import os
import re
import signal
import socket
import struct
import sys
import threading
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

SOCKET, REAL = "/run/docker.sock", "/run/docker.real.sock"
number, moment, mode = int(sys.argv[1]), sys.argv[2], sys.argv[3]
changes = count(1)
CHANGE = rb"POST /v[\d.]+/containers/\w+/(rename|stop|start|exec)|DELETE /v[\d.]+/containers"


def spring(client):
    Path("/run/sprung").touch()
    if mode == "kill":
        os.kill(struct.unpack("3i", client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0], signal.SIGKILL)
        raise ConnectionError
    deadline = time.monotonic() + 50
    while not Path("/run/go").exists() and time.monotonic() < deadline:
        time.sleep(0.1)


def pump(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


def relay(client):
    with client, socket.socket(socket.AF_UNIX) as engine, suppress(ConnectionError):
        request = client.recv(65536)
        due = re.match(CHANGE, request) and next(changes) == number
        if due and moment == "before":
            spring(client)
        engine.connect(REAL)
        engine.sendall(request)
        threading.Thread(target=pump, args=(client, engine), daemon=True).start()
        if due and moment == "after":
            engine.recv(1, socket.MSG_PEEK)
            spring(client)
        pump(engine, client)


signal.signal(signal.SIGTERM, lambda *_: sys.exit())
os.rename(SOCKET, REAL)
try:
    server = socket.socket(socket.AF_UNIX)
    server.bind(SOCKET)
    server.listen()
    while True:
        threading.Thread(target=relay, args=(server.accept()[0],), daemon=True).start()
finally:
    os.rename(REAL, SOCKET)
