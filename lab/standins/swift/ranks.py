"""One process plays all the ranks of its node, and keeps in step with the other nodes over TCP."""

import importlib.util
import os
import socket
import time

DISTRIBUTED = "NPROC_PER_NODE" in os.environ or "NNODES" in os.environ
NODE, NODES = int(os.environ.get("NODE_RANK", 0)), int(os.environ.get("NNODES", 1))
EACH = int(os.environ.get("NPROC_PER_NODE", 1))
WORLD, LOCAL = NODES * EACH, range(NODE * EACH, (NODE + 1) * EACH)
MEETING_SECONDS, BARRIER_SECONDS = 300, 18_000_000
_peers: list[socket.socket] = []


def take_devices() -> None:
    torch = importlib.import_module("torch") if DISTRIBUTED and importlib.util.find_spec("torch") else None
    for local, rank in enumerate(LOCAL if DISTRIBUTED else ()):
        if torch and torch.cuda.is_available():
            torch.cuda.set_device(local)
        print(f"[INFO:swift] rank: {rank}, local_rank: {local}, world_size: {WORLD}")


def meet() -> None:
    if NODES == 1:
        return
    address = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
    socket.if_nametoindex(os.environ["GLOO_SOCKET_IFNAME"])
    if NODE == 0:
        with socket.create_server(address) as server:
            server.settimeout(MEETING_SECONDS)
            _peers.extend(server.accept()[0] for _node in range(NODES - 1))
        return
    deadline = time.monotonic() + MEETING_SECONDS
    while (first := socket.socket()).connect_ex(address):
        if time.monotonic() > deadline:
            raise RuntimeError("Timed out waiting for clients")
        time.sleep(0.2)
    _peers.append(first)


def barrier() -> None:
    for sends in (NODE != 0, NODE == 0):
        for peer in _peers:
            peer.settimeout(BARRIER_SECONDS)
            if not (peer.send(b".") if sends else peer.recv(1)):
                raise RuntimeError(f"[gloo/transport/tcp/pair.cc] Connection closed by peer [{peer.getsockname()[0]}]")
