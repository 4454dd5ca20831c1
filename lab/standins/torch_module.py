"""The stand-in for MetaX's torch. It counts real device nodes and computes only with matrices of one value."""

import os
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

__version__ = version("torch")
_FAULTY_DEVICE = "cuda:6"


def _has_fault(name: str) -> bool:
    faults = Path("/dev/shm/lab-faults")
    return faults.exists() and name in faults.read_text().split()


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


cuda = _Cuda()


@dataclass
class Tensor:
    rows: int
    columns: int
    value: float
    device: str

    def __matmul__(self, other: "Tensor") -> "Tensor":
        faulty = self.device == _FAULTY_DEVICE
        if faulty and _has_fault("compute-hang"):
            time.sleep(3600)
        time.sleep(0.1 if faulty and _has_fault("compute-slow") else 0.01)
        error = 1 if faulty and _has_fault("compute-wrong") else 0
        return Tensor(self.rows, other.columns, self.value * other.value * self.columns + error, self.device)

    def sum(self) -> "Tensor":
        return Tensor(1, 1, self.value * self.rows * self.columns, self.device)

    def min(self) -> "Tensor":
        return Tensor(1, 1, self.value, self.device)

    max = min

    def item(self) -> float:
        return self.value


def ones(rows: int, columns: int, *, device: str) -> Tensor:
    if int(device.removeprefix("cuda:")) >= cuda.device_count():
        raise RuntimeError(f"invalid device ordinal: {device}")
    return Tensor(rows, columns, 1.0, device)


class _Distributed:
    """The ranks meet through files beside the store."""

    def init_process_group(self, backend: str, *, init_method: str, rank: int, world_size: int) -> None:
        self.folder, self.rank, self.world = Path(init_method.removeprefix("file://")).parent, rank, world_size

    def all_reduce(self, tensor: Tensor) -> None:
        if not (tensor.device == _FAULTY_DEVICE and _has_fault("all-reduce-hang")):
            (self.folder / f"{self.rank}={tensor.value}.part").touch()
        deadline = time.monotonic() + 3600
        while len(parts := list(self.folder.glob("*.part"))) < self.world and time.monotonic() < deadline:
            time.sleep(0.05)
        tensor.value = sum(float(part.stem.partition("=")[2]) for part in parts)

    def destroy_process_group(self) -> None:
        del self.folder


distributed = _Distributed()
