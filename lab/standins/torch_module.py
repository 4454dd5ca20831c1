"""The stand-in for MetaX's torch. It counts real device nodes and computes only with matrices of one value."""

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
        return len(list(Path("/dev/dri").glob("renderD*"))) if usable else 0

    def is_available(self) -> bool:
        return self.device_count() > 0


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
        error = 1 if faulty and _has_fault("compute-wrong") else 0
        return Tensor(self.rows, other.columns, self.value * other.value * self.columns + error, self.device)

    def sum(self) -> "Tensor":
        return Tensor(1, 1, self.value * self.rows * self.columns, self.device)

    def item(self) -> float:
        return self.value


def ones(rows: int, columns: int, *, device: str) -> Tensor:
    if int(device.removeprefix("cuda:")) >= cuda.device_count():
        raise RuntimeError(f"invalid device ordinal: {device}")
    return Tensor(rows, columns, 1.0, device)
