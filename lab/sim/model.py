"""A GPU server as the simulated tools see it."""

from __future__ import annotations

BUSES = ["05", "0b", "0e", "0f", "55", "56", "5b", "5e"]


class Link:
    state: str = "up"
    width: int = 16
    speed: int = 32
    correctable: int = 0
    uncorrectable: int = 0


class Gpu:
    name: str = "MetaX C500"
    on_bus: bool = True
    bound: bool = True
    state: str = "Available"
    temperature: int | None = 35
    power: int | None = 57
    power_cap: int | None = 350
    utilization: int = 0
    memory_used: int = 860
    memory_total: int = 65536
    bios: str = "1.33.5.0"
    reason: str = "Metaxlink AER UE on port : 4"
    hidden: bool = False
    has_render_node: bool = True
    board_temperature: int = 29
    ecc_correctable: int = 0
    ecc_uncorrectable: int = 0
    retired_pages: int = 0
    pcie_width: int = 16
    pcie_speed: int = 32
    throttle: str = ""
    failing_flag: str = ""

    def __init__(self, index: int, bus_id: str) -> None:
        self.index, self.bus_id = index, bus_id
        self.links = {port: Link() for port in (4, 5, 6)}
        # The dies that share its PCI address.
        self.other_dies: list[Gpu] = []


class Adapter:
    """For RoCE, with one port."""

    is_there: bool = True
    state: str = "4: ACTIVE"
    physical_state: str = "5: LinkUp"
    rate: str = "200 Gb/sec (4X HDR)"
    interface: str = "eth0"
    symbol_errors: int = 0


class Process:
    def __init__(self, gpu: str, pid: int, name: str, memory: int) -> None:
        self.gpu, self.pid, self.name, self.memory = gpu, pid, name, memory


class Server:
    smi_version: str = "2.3.4"
    driver_version: str = "3.9.10"
    maca_version: str = "unknown"
    hides_gpu_table: bool = False
    smi_behaviour: str = "answer"

    def __init__(self, gpus: list[Gpu]) -> None:
        self.gpus = gpus
        self.adapters: list[Adapter] = []
        self.processes: list[Process] = []
        self.sliced_gpus: list[int] = []
        self.rejected_words: list[str] = []
        self.kernel_log: list[str] = []

    @property
    def boards(self) -> list[Gpu]:
        return [gpu for gpu in self.gpus if gpu.on_bus and gpu.bound and not gpu.hidden]

    @property
    def visible(self) -> list[Gpu]:
        return [die for board in self.boards for die in (board, *board.other_dies)]

    def smi_is_at_least(self, version: str) -> bool:
        return [int(part) for part in self.smi_version.split(".")] >= [int(part) for part in version.split(".")]


def healthy_server(gpus: int = 8) -> Server:
    return Server([Gpu(index, f"0000:{BUSES[index]}:00.0") for index in range(gpus)])
