"""One process plays all the ranks of its node, and keeps in step with the other nodes over TCP."""

import importlib.util
import os
import socket
import sys
import time
from types import ModuleType, SimpleNamespace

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


def maximum(value: int) -> int:
    """Of all the nodes' values, by way of the first node."""
    for sends in (NODE != 0, NODE == 0):
        for peer in _peers:
            peer.settimeout(BARRIER_SECONDS)
            heard = bytes([value])[: peer.send(bytes([value]))] if sends else peer.recv(1)
            if not heard:
                raise RuntimeError(f"[gloo/transport/tcp/pair.cc] Connection closed by peer [{peer.getsockname()[0]}]")
            value = max(value, heard[0])
    return value


def barrier() -> None:
    maximum(0)


def offer_to_plugins() -> None:
    """torchrun's variables for the node's first rank, and as much of torch as one all-reduce takes."""

    def all_reduce(tensor: SimpleNamespace, op: str) -> None:
        result = {"max": maximum}[op](int(tensor.item()))
        tensor.item = lambda: result

    if DISTRIBUTED:
        os.environ.update(RANK=str(LOCAL[0]), LOCAL_RANK="0", WORLD_SIZE=str(WORLD))
    torch = sys.modules["torch"] = ModuleType("torch")
    vars(torch).update(
        tensor=lambda values, device: SimpleNamespace(item=lambda: values[0]),
        cuda=SimpleNamespace(current_device=lambda: 0),
        distributed=SimpleNamespace(all_reduce=all_reduce, ReduceOp=SimpleNamespace(MAX="max")),
    )
