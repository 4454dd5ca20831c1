"""mx-smi's list, and its indented blocks."""

from .model import Gpu, Server

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Section = Callable[[Server, Gpu], list[str]]

THROTTLE_REASONS = [
    *("Idle", "Applications Limit", "Over Power", "Chip Over Temperature", "VR Over Temperature"),
    *("Hbm Over Temperature", "Thermal Over Temperature", "Pcc", "Power Brake", "Didt", "Low Usage", "Other"),
]


def _model(gpu: Gpu) -> str:
    return gpu.name.replace("MetaX ", "MX")


def list_lines(server: Server) -> list[str]:
    lines = []
    for index, gpu in enumerate(server.boards + [gpu for gpu in server.gpus if gpu.hidden]):
        uuid = f" (UUID: GPU-00000000-0000-4000-8000-{gpu.index + 1:012})" if server.smi_is_at_least("2.2.9") else ""
        reason = "MetaX Sysfs File Unaccessible" if gpu.hidden else gpu.reason
        state = f"Not Available({reason})" if gpu.hidden or gpu.state != "Available" else f"Available{uuid}"
        lines.append(f"GPU#{index:<5}{_model(gpu):<12}{gpu.bus_id}   {state}")
        if index in server.sliced_gpus:
            lines.append(f"  SGPU#0   25% 8gb   Available{uuid} sgpu-0000000001")
    return lines


def _section(title: str, values: dict[str, object]) -> list[str]:
    """A value without a unit ends in a space."""
    rows = [f"{'':8}{key:<42}: {value}" for key, value in values.items()]
    return [f"    {title}", *(row if row.endswith(("C", "GT/s")) else f"{row} " for row in rows)]


def _temperature(server: Server, gpu: Gpu) -> list[str]:
    hotspot, unit = ("hotspot(sensor5)", "C") if server.smi_is_at_least("2.2.12") else ("hotspot", "°C")
    board = {"DrMOS_soc": 31, "DrMOS_core": gpu.board_temperature, "tdiode": 33, "air-inlet": 28, "air-outlet": 32}
    chip = "N/A" if gpu.temperature is None else f"{gpu.temperature:6.2f} {unit}"
    return [
        *_section("Chip Temperature", {hotspot: chip}),
        *_section("Board Temperature", {key: f"{value:6.2f} {unit}" for key, value in board.items()}),
    ]


def _ecc(_: Server, gpu: Gpu) -> list[str]:
    errors: dict[str, object] = {"SRAM Correctable": 0, "SRAM Uncorrectable": 0}
    errors |= {"DRAM Correctable": gpu.ecc_correctable, "DRAM Uncorrectable": gpu.ecc_uncorrectable}
    return _section("ECC Errors", errors) + _section("Retired Pages", {"Double Bit ECC": gpu.retired_pages})


def _pcie(_: Server, gpu: Gpu) -> list[str]:
    current: dict[str, object] = {"Current Speed": f"{gpu.pcie_speed} GT/s", "Current Width": f"x{gpu.pcie_width}"}
    return _section("Pcie Info", current | {"Max Speed": "32 GT/s", "Max Width": "x16"})


def _reason(_: Server, gpu: Gpu) -> list[str]:
    if gpu.state == "Available":
        return ["    available"]
    return _section("unavailable reason", {"reason": gpu.reason, "suggestion": "Please warm reset or reboot"})


def _version(server: Server, gpu: Gpu) -> list[str]:
    versions: dict[str, object] = {"MACA": server.maca_version, "BIOS": gpu.bios, "KMD": server.driver_version}
    others = dict.fromkeys(("SMP0", "SMP1", "CCX0", "CCX1", "CCX2", "VR0", "VR1"), gpu.bios) | {"MCU": "1.0.0.0"}
    return _section("Version", versions | others)


def _link_info(_: Server, gpu: Gpu) -> list[str]:
    values: dict[str, object] = {}
    for port, link in gpu.links.items():
        values |= {f"Port{port} speed": f"{link.speed} GT/s", f"Port{port} width": f"x{link.width}"}
    return _section("MetaXLink Info", values)


def _link_peers(server: Server, gpu: Gpu) -> list[str]:
    """Two groups of four, each fully connected."""
    peers = {port: gpu.index ^ mask for port, mask in zip(gpu.links, (1, 3, 2))}  # noqa: B905
    known = {gpu.index: gpu.bus_id for gpu in server.gpus}
    values: dict[str, object] = {f"Link{port}": f"GPU#{peer} {known.get(peer)}" for port, peer in peers.items()}
    return _section("MetaXLink Connected Devices", values)


def _link_errors(_: Server, gpu: Gpu) -> list[str]:
    values: dict[str, object] = {}
    for port in range(1, 8):
        link = gpu.links.get(port)
        values[f"metaxlink{port} CE"] = link.correctable if link else 0
        values[f"metaxlink{port} UE"] = link.uncorrectable if link else 0
    return _section("AER Count", values)


DETAILS: dict[str, "Section"] = {
    "--show-version": _version,
    "--show-sn": lambda _, gpu: _section(
        "Serial Number", {"chip serial": f"LAB{gpu.index}", "board serial": f"LAB{gpu.index:010}"}
    ),
    "--show-unavailable-reason": _reason,
    "--show-temperature": _temperature,
    "--count-ecc": _ecc,
    "--show-pcie": _pcie,
    "--show-clk-tr": lambda _, gpu: _section(
        "Xcore Clocks Throttle Reason",
        {reason: "Active" if reason == gpu.throttle else "Not Active" for reason in THROTTLE_REASONS},
    ),
}
LINKS: dict[str, "Section"] = {
    "--show": _link_info,
    "--show-peer": _link_peers,
    "--show-aer": _link_errors,
    "--show-state": lambda _, gpu: _section(
        "MetaXLink State", {"State": "enabled", **{f"Port{port}": link.state for port, link in gpu.links.items()}}
    ),
}


def block_lines(server: Server, sections: dict[str, "Section"], flags: list[str]) -> list[str]:
    lines = []
    for index, gpu in enumerate(server.visible):
        lines.append(f"GPU#{index}  {_model(gpu)}  {gpu.bus_id}")
        for flag in filter(flags.__contains__, sections):
            if flag == gpu.failing_flag:
                lines.append(f"GPU#{index} {flag[2:]} Sysfs error: No such file or directory")
            else:
                lines += [*sections[flag](server, gpu), ""]
    return lines
