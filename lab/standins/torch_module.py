"""The stand-in for MetaX's torch. It counts real device nodes, and one number stands for all of a tensor's.

Work takes a set time at any size. An all-reduce moves some real bytes over TCP, to a port of the kernel's choice.
"""

import math
import os
import random
import socket
import struct
import time
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

__version__ = version("torch")
float32, bfloat16, int32 = "float32", "bfloat16", "int32"
_FAULTY_DEVICE = "cuda:6"
_BUSES = [0x05, 0x0B, 0x0E, 0x0F, 0x55, 0x56, 0x5B, 0x5E]
_PRODUCT_SECONDS, _COPY_SECONDS, _SUM_SECONDS, _SUM_BYTES = 0.01, 0.005, 0.04, 1 << 15


def _has_fault(name: str, device: str = _FAULTY_DEVICE) -> bool:
    faults = Path("/dev/shm/lab-faults")
    return device == _FAULTY_DEVICE and faults.exists() and name in faults.read_text().split()


class _Queue:
    """As on a GPU, work is only queued, and takes its time when somebody waits for it."""

    seconds = 0.0

    def add(self, seconds: float, device: str) -> None:
        if device != "cpu":
            self.seconds += seconds * (2 if _has_fault("node-slow") else 1)

    def wait(self) -> None:
        time.sleep(self.seconds)
        self.seconds = 0


_queue = _Queue()


class _Cuda:
    def device_count(self) -> int:
        usable = "+metax" in __version__ and Path("/dev/mxcd").is_char_device()
        boards = len(list(Path("/dev/dri").glob("renderD*")))
        count = boards * (2 if _has_fault("two-dies") else 1) - _has_fault("lost-device") if usable and boards else 0
        chosen = os.environ.get("CUDA_VISIBLE_DEVICES") or os.environ.get("MACA_VISIBLE_DEVICES")
        return len(set(chosen.split(",")) & set(map(str, range(count)))) if chosen else count

    def is_available(self) -> bool:
        return self.device_count() > 0

    def set_device(self, index: int) -> None:
        ones(1, 1, device=f"cuda:{index}")

    def get_device_properties(self, index: int) -> SimpleNamespace:
        boards = sorted(int(node.name[-3:]) - 128 for node in Path("/dev/dri").glob("renderD*"))
        bus = _BUSES[boards[index // (2 if _has_fault("two-dies") else 1)]]
        return SimpleNamespace(pci_domain_id=0, pci_bus_id=bus, pci_device_id=0)

    def synchronize(self) -> None:
        _queue.wait()


cuda = _Cuda()


@dataclass
class Tensor:
    rows: int
    columns: int
    value: float
    device: str
    dtype: str = float32

    def __matmul__(self, other: "Tensor") -> "Tensor":
        if _has_fault("compute-hang", self.device):
            time.sleep(3600)
        _queue.add(_PRODUCT_SECONDS * (10 if _has_fault("compute-slow", self.device) else 1), self.device)
        value = self.value * other.value * self.columns + _has_fault("compute-wrong", self.device)
        if self.dtype == bfloat16 and _has_fault("last-bit", self.device):
            value = math.nextafter(value, math.inf)
        return replace(self, columns=other.columns, value=value)

    def __mul__(self, times: int) -> "Tensor":
        return replace(self, value=self.value * times)

    def to(self, place: str, **_how: bool) -> "Tensor":
        if place in (float32, bfloat16, int32):
            return replace(self, dtype=place)
        _queue.add(_COPY_SECONDS, place)
        return replace(self, device=place)

    def view(self, dtype: str) -> "Tensor":
        return replace(self, dtype=dtype)

    def clone(self) -> "Tensor":
        return self.to(self.device)

    pin_memory = clone

    def copy_(self, other: "Tensor", **_how: bool) -> "Tensor":
        self.value = other.value
        return self

    def zero_(self) -> None:
        self.value = 0

    def sum(self, dim: int | None = None) -> "Tensor":
        return Tensor(1, 1, self.value * self.rows * self.columns, self.device)

    def min(self) -> "Tensor":
        return Tensor(1, 1, self.value, self.device)

    max = min

    def item(self) -> float:
        _queue.wait()
        return self.value

    def tolist(self) -> list[float]:
        return [self.item()]


class Generator(random.Random):
    def manual_seed(self, seed: int) -> "Generator":
        self.seed(seed)
        return self


def randint(low: int, high: int, shape: tuple[int, ...], *, generator: Generator, dtype: str) -> Tensor:
    return Tensor(shape[0], math.prod(shape[1:]), float(generator.randrange(low, high) or 1), "cpu", dtype)


def ones(rows: int, columns: int, *, device: str) -> Tensor:
    if device != "cpu" and int(device.removeprefix("cuda:")) >= cuda.device_count():
        raise RuntimeError(f"invalid device ordinal: {device}")
    return Tensor(rows, columns, 1.0, device)


def equal(one: Tensor, other: Tensor) -> bool:
    if one.device != other.device:
        raise RuntimeError("Expected all tensors to be on the same device")
    return one.item() == other.item()


def set_num_threads(count: int) -> None:
    pass


def _send(peer: socket.socket, value: float) -> None:
    peer.sendall(struct.pack("d", value).ljust(_SUM_BYTES))


def _receive(peer: socket.socket) -> float:
    data = peer.recv(_SUM_BYTES, socket.MSG_WAITALL)
    if len(data) < _SUM_BYTES:
        raise RuntimeError("Connection closed by peer")
    return float(struct.unpack_from("d", data)[0])


def _connect(host: str, port: int) -> socket.socket:
    deadline = time.monotonic() + 600
    while True:
        try:
            return socket.create_connection((host, port))
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


class _Distributed:
    """The first rank adds up. The store tells the others its port."""

    def _lead(self, store: str, others: int) -> list[socket.socket]:
        door = socket.create_server(("", 0))
        if store.startswith("file://"):
            Path(store[7:] + ".new").write_text(str(door.getsockname()[1]))
            Path(store[7:] + ".new").rename(store[7:])
        else:
            with socket.create_server(("", int(store.rpartition(":")[2]))) as desk:
                for _count in range(others):
                    _send(desk.accept()[0], door.getsockname()[1])
        peers = [door.accept()[0] for _count in range(others)]
        for peer in peers:
            _connect(peer.getpeername()[0], int(_receive(peer))).close()
        return peers

    def _follow(self, store: str) -> socket.socket:
        if store.startswith("file://"):
            deadline = time.monotonic() + 600
            while not Path(store[7:]).exists() and time.monotonic() < deadline:
                time.sleep(0.05)
            return _connect("127.0.0.1", int(Path(store[7:]).read_text()))
        host, _colon, port = store.removeprefix("tcp://").rpartition(":")
        return _connect(host, int(_receive(_connect(host, int(port)))))

    def _await_call(self, leader: socket.socket) -> None:
        """As in a ring, every rank is also called."""
        with socket.create_server(("", 0)) as door:
            _send(leader, door.getsockname()[1])
            door.accept()[0].close()

    def init_process_group(self, backend: str, *, init_method: str, rank: int, world_size: int) -> None:
        self.rank = rank
        self.peers = [self._follow(init_method)] if rank else self._lead(init_method, world_size - 1)
        if rank:
            self._await_call(self.peers[0])
        for peer in self.peers:
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def all_reduce(self, tensor: Tensor) -> None:
        _queue.wait()
        began = time.monotonic()
        if _has_fault("all-reduce-hang", tensor.device):
            time.sleep(3600)
        if self.rank:
            _send(self.peers[0], tensor.value)
            tensor.value = _receive(self.peers[0])
        else:
            tensor.value += sum(map(_receive, self.peers))
            for peer in self.peers:
                _send(peer, tensor.value)
        if tensor.rows > 1:
            _queue.add(max(0, began + _SUM_SECONDS - time.monotonic()), tensor.device)

    def destroy_process_group(self) -> None:
        for peer in self.peers:
            peer.close()


distributed = _Distributed()
