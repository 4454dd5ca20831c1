"""Faults by name. A node's active ones are in a file that containers with host IPC see too."""

from .model import Adapter, Gpu, Process, Server, healthy_server

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Fault = Callable[[Server], None]

FAULT_FILE = "/dev/shm/lab-faults"
FAULTY_GPU, FAULTY_ADAPTER = 6, 1


def _gpu(**values: object) -> "Fault":
    return lambda server: vars(server.gpus[FAULTY_GPU]).update(values)


def _server(**values: object) -> "Fault":
    return lambda server: vars(server).update(values)


def _link(**values: object) -> "Fault":
    return lambda server: vars(server.gpus[FAULTY_GPU].links[4]).update(values)


def _adapter(**values: object) -> "Fault":
    return lambda server: vars(server.adapters[FAULTY_ADAPTER]).update(values)


def _two_dies(server: Server) -> None:
    """No capture of a C588 exists. That each die has a row and a block under its board's address is inferred."""
    for board in server.gpus:
        board.other_dies = [Gpu(board.index, board.bus_id)]
        board.name = board.other_dies[0].name = "MetaX C588"


FAULTS: dict[str, "Fault"] = {
    "two-dies": _two_dies,
    # A node has four adapters with this, or with any of their faults.
    "rdma": _server(),
    "lost-gpu": _gpu(on_bus=False),
    "unbound-gpu": _gpu(bound=False),
    "unavailable": _gpu(state="Not Available"),
    "warm": _gpu(temperature=104),
    "hot": _gpu(temperature=113),
    "hot-board": _gpu(board_temperature=120),
    "load": _gpu(utilization=97),
    "ecc-correctable": _gpu(ecc_correctable=3),
    "ecc-uncorrectable": _gpu(ecc_uncorrectable=1),
    "retired-pages": _gpu(retired_pages=2),
    "worn-out": _gpu(retired_pages=65),
    "pcie-narrow": _gpu(pcie_width=8),
    "pcie-slow": _gpu(pcie_speed=8),
    "throttled": _gpu(throttle="Over Power"),
    "old-firmware": _gpu(bios="1.24.3.0"),
    "no-render-node": _gpu(has_render_node=False),
    "query-fails": _gpu(failing_flag="--count-ecc"),
    "link-down": _link(state="down, gpu no use optical module"),
    "link-narrow": _link(width=4),
    "link-slow": _link(speed=8),
    "link-correctable": _link(correctable=5),
    "link-uncorrectable": _link(uncorrectable=1),
    "rdma-down": _adapter(state="1: DOWN", physical_state="3: Disabled"),
    "rdma-gone": _adapter(is_there=False),
    "rdma-slow": _adapter(rate="100 Gb/sec (2X HDR)"),
    "rdma-mtu": _adapter(interface="lo"),
    "rdma-errors": _adapter(symbol_errors=40),
    "kernel-errors": _server(kernel_log=["METAX.B5B00.D0.PCI.ERROR EID (0000:5b:00.0): 0x2101, simulated fault"]),
    "odd-process": _server(processes=[Process("0", 4242, '{{7*7}}<b>"\\', 128)]),
    "smi-hang": _server(smi_behaviour="hang"),
    "smi-empty": _server(smi_behaviour="empty"),
    "smi-foreign": _server(smi_behaviour="foreign"),
    "smi-without-mxlk": _server(rejected_words=["mxlk"]),
    # These act in the stand-ins for torch and all_reduce_perf; mx-smi sees nothing wrong.
    **{name: _server() for name in ("compute-hang", "compute-wrong", "compute-slow", "all-reduce-hang", "lost-device")},
    **{name: _server() for name in ("last-bit", "node-slow", "perf-wrong")},
    **{f"smi-{version}": _server(smi_version=version) for version in ("2.1.9", "2.1.12", "2.2.4", "2.2.6")},
}


def server_with(*faults: str, gpus: int = 8) -> Server:
    server = healthy_server(gpus)
    if any(name.startswith("rdma") for name in faults):
        server.adapters = [Adapter() for _count in range(4)]
    for name in faults:
        FAULTS[name](server)
    return server


def text_of(path: str) -> str:
    try:
        with open(path) as file:
            return file.read().strip()
    except FileNotFoundError:
        return ""


def this_server() -> Server:
    return server_with(*text_of(FAULT_FILE).split(), gpus=int(text_of("/etc/lab-gpus") or 8))
