"""Faults by name. A node's active ones are in a file that containers with host IPC see too."""

from collections.abc import Callable
from pathlib import Path

from .model import Server, healthy_server

FAULT_FILE = Path("/dev/shm/lab-faults")
FAULTY_GPU = 6
Fault = Callable[[Server], None]


def _gpu(**values: object) -> Fault:
    return lambda server: vars(server.gpus[FAULTY_GPU]).update(values)


def _server(**values: object) -> Fault:
    return lambda server: vars(server).update(values)


FAULTS: dict[str, Fault] = {
    "lost-gpu": _gpu(on_bus=False),
    "unbound-gpu": _gpu(bound=False),
    "unavailable": _gpu(state="Not Available"),
    "warm": _gpu(temperature=104),
    "hot": _gpu(temperature=113),
    "smi-hang": _server(smi_behaviour="hang"),
    "smi-empty": _server(smi_behaviour="empty"),
    "smi-foreign": _server(smi_behaviour="foreign"),
    # These two act in the stand-in torch; mx-smi sees nothing wrong.
    "compute-hang": _server(),
    "compute-wrong": _server(),
    **{f"smi-{version}": _server(smi_version=version) for version in ("2.1.9", "2.1.12", "2.2.4", "2.2.6")},
}


def server_with(*faults: str, gpus: int = 8) -> Server:
    server = healthy_server(gpus)
    for name in faults:
        FAULTS[name](server)
    return server


def this_server() -> Server:
    count = Path("/etc/lab-gpus")
    faults = FAULT_FILE.read_text().split() if FAULT_FILE.exists() else []
    return server_with(*faults, gpus=int(count.read_text()) if count.exists() else 8)
