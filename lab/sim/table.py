"""mx-smi's default table, in the layout of the simulated version."""

from __future__ import annotations

from .model import Gpu, Server

WIDTH = 81
EDGE = "+" + "-" * WIDTH + "+"
THREE, FOUR = (36, 21, 22), (18, 17, 21, 22)


def _rule(widths: tuple[int, ...], fill: str, left: str, right: str) -> str:
    return left + "+".join(fill * width for width in widths) + right


def _row(widths: tuple[int, ...], *cells: str | tuple[str, str]) -> str:
    """A pair is set flush left and flush right in its cell."""
    padded = [
        cell.ljust(width - 2) if isinstance(cell, str) else cell[0] + cell[1].rjust(width - 2 - len(cell[0]))
        for width, cell in zip(widths, cells)  # noqa: B905
    ]
    return "| " + " | ".join(padded) + " |"


def _wide(text: str) -> str:
    return f"|{text:<{WIDTH}}|"


def _gpu_rows(server: Server, gpu: Gpu | None, index: int = 0) -> list[str]:
    """The two lines of one GPU, or with None the two lines of the heading."""
    has_cap, has_state = server.smi_is_at_least("2.1.12"), server.smi_is_at_least("2.2.4")
    four_cells = server.smi_is_at_least("2.2.9")
    if gpu is None:
        board, number, name = "Board", "GPU", "Name" if four_cells else "NAME"
        persist, perf = "Persist-M" if four_cells else "Persistence-M", "Perf"
        bus, util, sgpu, temp, memory, state = "Bus-id", "GPU-Util", "sGPU-M", "Temp", "Memory-Usage", "GPU-State"
        power = "Pwr:Usage/Cap" if has_cap else "Power"
    else:
        board, number = str([item.bus_id for item in server.boards].index(gpu.bus_id)), str(index)
        name = gpu.name if has_cap else gpu.name.replace("MetaX ", "MX")
        persist, perf = "Off", "P9" if gpu.utilization else "P0"
        bus, util, state = gpu.bus_id, f"{gpu.utilization}%", gpu.state
        sgpu = "Enabled" if index in server.sliced_gpus else "Disabled" if four_cells else "Native"
        temp = "N/A" if gpu.temperature is None else f"{gpu.temperature}C"
        memory = f"{gpu.memory_used}/{gpu.memory_total} MiB"
        power = "N/A" if gpu.power is None else f"{gpu.power}W"
        if has_cap:
            power += f" / {gpu.power_cap}W" if gpu.power_cap else " / NA"
    if four_cells:
        return [
            _row(FOUR, (board, name), (number, persist), bus, (util, sgpu)),
            _row(FOUR, power, (temp, perf), memory, state),
        ]
    if server.smi_is_at_least("2.2.6"):
        return [
            _row(THREE, (f"{number:<8}{name}", persist), bus, (util, sgpu)),
            _row(THREE, (f"{temp:<8}{power}", perf), memory, state),
        ]
    return [
        _row(THREE, f"{number:<12}{name}", bus, util),
        _row(THREE, f"{temp:<12}{power}", memory, state if has_state else ""),
    ]


def _gpu_box(server: Server) -> list[str]:
    widths, left, corner = (FOUR, 36, "|") if server.smi_is_at_least("2.2.9") else (THREE, 37, "+")
    gpus = server.visible
    bios = gpus[0].bios + ("*" if len({gpu.bios for gpu in gpus}) > 1 else "")
    lines = [
        EDGE,
        _wide(f" MX-SMI {server.smi_version}".ljust(left) + f"Kernel Mode Driver Version: {server.driver_version}"),
        _wide(f" MACA Version: {server.maca_version}".ljust(left) + f"BIOS Version: {bios}"),
        _rule(widths, "-", "|", corner),
        *_gpu_rows(server, None),
        _rule(widths, "=", "|", "|"),
    ]
    for index, gpu in enumerate(gpus):
        lines += [*_gpu_rows(server, gpu, index), _rule(widths, "-", "+", "+")]
    return lines


def _slice_box(server: Server) -> list[str]:
    lines = [
        EDGE,
        _wide(" Sliced GPU"),
        _rule(THREE, "-", "|", "|"),
        _row(THREE, "Minor    GPU    sGPU-Id    Compute", "Vram Quota", "sGPU-Util"),
        _rule(THREE, "=", "|", "|"),
    ]
    for minor, index in enumerate(server.sliced_gpus):
        lines += [_row(THREE, f"{minor:03}      {index:<7}{0:<11}25%", "0/8192 MiB", "0%"), _rule(THREE, "-", "+", "+")]
    return [*lines, ""]


def _process_box(server: Server) -> list[str]:
    rows = [f"  {item.gpu:<8}{item.pid:>18}{'':9}{item.name[:15]:<29}{item.memory}" for item in server.processes]
    return [
        EDGE,
        _wide(" Process:"),
        _wide(f"  {'GPU':<23}{'PID':<12}{'Process Name':<29}GPU Memory"),
        _wide(" " * 66 + "Usage(MiB)"),
        _wide("=" * WIDTH),
        *map(_wide, rows or ["  no process found"]),
        EDGE,
    ]


def table_lines(server: Server) -> list[str]:
    gpus = [] if server.hides_gpu_table else _gpu_box(server)
    return [*gpus, "", *(_slice_box(server) if server.sliced_gpus else []), *_process_box(server), ""]
