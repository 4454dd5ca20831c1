"""Judges what mx-smi and the kernel say about a host's GPUs."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

from . import _dies, _hardware, _kernel_log, _rdma, _rdma_checks, _smi
from ._findings import Finding, describe, fails, finding, verdict
from ._gpu_checks import CHECKS, Found, Gpu, Limits
from ._smi import Reading

ARGUMENT = {
    "type": "dict",
    "required": True,
    "options": {
        "timeout": {"type": "float", "required": True},
        "expected_gpus": {"type": "int"},
        "thresholds": {"type": "dict", "required": True},
        "ignore": {"type": "list", "elements": "str", "default": []},
        "adapters": {"type": "list", "elements": "str", "default": []},
    },
}
# What `mx-smi -L` says in a container about the GPUs that were not given to it.
HIDDEN_REASON = "Sysfs File Unaccessible"


class Standard(NamedTuple):
    """How health is judged."""

    timeout: float
    thresholds: Limits
    expected_gpus: int | None = None
    ignore: Sequence[str] = ()
    adapters: Sequence[str] = ()


class Host(NamedTuple):
    """What the kernel says. Where sysfs shows no MetaX device, as in some sandboxes, nothing else is looked at."""

    on_bus: Sequence[str] = ()
    missing_nodes: Sequence[tuple[str | None, str]] = ()
    module: Mapping[str, Any] | None = None
    kernel_log: Mapping[str, Any] = {"errors": None, "failure": None}
    in_container: bool = False
    rdma: _rdma.Reading = _rdma.Reading()


def look_at_host(limits: Limits, timeout: float) -> Host:
    gpus = _hardware.pci_gpus()
    if not gpus:
        return Host()
    wanted = [(None, "/dev/mxcd"), *((gpu["bus_id"], node) for gpu in gpus for node in gpu["nodes"])]
    return Host(
        [gpu["bus_id"] for gpu in gpus],
        [(bus_id, node) for bus_id, node in wanted if not Path(node).is_char_device()],
        _hardware.kernel_module(timeout / 4),
        _kernel_log.recent(limits["kernel_log_minutes"], timeout / 4),
        _hardware.in_container(),
    )


def _hidden(reading: Reading, host: Host) -> set[str]:
    """GPUs that belong to somebody else, and the physical functions behind virtual ones."""
    return {
        gpu["bus_id"]
        for gpu in reading.facts["other_gpus"] or []
        if gpu["model"].endswith(" PF")
        or (HIDDEN_REASON in (gpu["unavailable_reason"] or "") and (host.in_container or not host.on_bus))
    }


def _counts(reading: Reading, host: Host, hidden: set[str], expected: int | None) -> Iterator[Finding]:
    shown = {gpu["bus_id"] for gpu in reading.facts["gpus"]}
    listed = {gpu["bus_id"]: gpu for gpu in reading.facts["other_gpus"] or []}
    known = {*shown, *listed, *host.on_bus} - hidden
    # No capture tells whether mx-smi counts boards or dies.
    whole = reading.answered and reading.facts["attached"] in (len(shown), len(reading.facts["gpus"]))
    if reading.answered and not whole:
        yield finding("smi_not_understood", f"mx-smi counts {reading.facts['attached']} GPUs but shows {len(shown)}")
    for bus_id in sorted(known - set(host.on_bus)) if host.on_bus else []:
        yield finding("gpu_missing_from_pci", "known to mx-smi, but no longer on the PCI bus", bus_id)
    if len(known) < (expected or 1) and (host.on_bus or whole):
        yield finding("gpu_missing_from_pci", f"{len(known)} GPUs are on the PCI bus; expected {expected or 'some'}")
    elif expected and len(known) > expected:
        yield finding("gpu_count_above_expected", f"{len(known)} GPUs are present; expected {expected}")
    for bus_id in sorted(known - shown):
        reason = listed.get(bus_id, {}).get("unavailable_reason")
        if reason:
            yield finding("gpu_unavailable", f"state is Not Available ({reason})", bus_id)
        elif whole:
            yield finding("gpu_missing_from_driver", "on the PCI bus, but not in mx-smi's table", bus_id)


def _lost_dies(boards: Mapping[str, list[Gpu]], dies: Mapping[str, int]) -> Iterator[Finding]:
    """Where no board has more than one row, mx-smi shows boards, and only the container can count their dies."""
    most = max(map(len, boards.values()), default=0)
    for bus_id, rows in boards.items():
        if len(rows) < min(dies[bus_id], most):
            yield finding("gpu_missing_from_driver", f"mx-smi shows {len(rows)} of its {dies[bus_id]} dies", bus_id)


def _of_board(bus_id: str, dies: Sequence[Found]) -> Iterator[Finding]:
    """What all its dies have is said once. Anything else names the die."""
    found = [list(die) for die in dies]
    for number, own in enumerate(found):
        for code, message in own:
            if not all((code, message) in other for other in found):
                yield finding(code, f"die {number}: {message}", bus_id)
            elif number == 0:
                yield finding(code, message, bus_id)


def _firmware(gpus: list[Gpu]) -> Iterator[Finding]:
    for model in sorted({str(gpu["name"]) for gpu in gpus}):
        versions = sorted({gpu["bios_version"] for gpu in gpus if str(gpu["name"]) == model} - {None})
        if len(versions) > 1:
            yield finding("firmware_mixed", f"the {model} cards have firmware {' and '.join(versions)}")


def _host(host: Host, hidden: set[str]) -> Iterator[Finding]:
    for bus_id, node in host.missing_nodes:
        if bus_id not in hidden:
            yield finding("device_node_missing", f"{node} does not exist", bus_id)
    module = host.module or {}
    if _hardware.is_stale(module):
        loaded, on_disk = module["loaded_version"], module["installed_version"]
        yield finding("driver_reload_pending", f"kernel module {loaded} is loaded, but {on_disk} is installed")
    elif module.get("loaded") and module.get("installed") is False and not host.in_container:
        yield finding("driver_not_installed", "the kernel module is loaded, but is no longer on disk")
    for entry in host.kernel_log["errors"] or []:
        message = f"{entry['count']} recent driver errors in the kernel log, first: {entry['first']}"
        yield finding("kernel_errors", message, entry["bus_id"])
    if host.kernel_log["failure"]:
        yield finding("kernel_log_unreadable", f"dmesg failed: {host.kernel_log['failure']}")


def assess(reading: Reading, host: Host, standard: Standard) -> dict[str, Any]:
    limits, choice = standard.thresholds, _rdma.Choice.parse("adapters", standard.adapters)
    gpus, hidden, module = reading.facts["gpus"], _hidden(reading, host), host.module or {}
    boards, dies = _dies.rows_by_board(gpus), _dies.of_boards(gpus)
    expected = standard.expected_gpus and _dies.expected_boards(standard.expected_gpus, dies)
    findings = [*reading.problems, *_counts(reading, host, hidden, expected), *_lost_dies(boards, dies)]
    ran = {
        "pci_count": host.on_bus,
        "device_nodes": host.on_bus,
        "driver_version": module.get("loaded_version") and module.get("installed_version"),
        "kernel_log": host.kernel_log["errors"] is not None,
        "firmware": gpus and all(gpu["bios_version"] for gpu in gpus),
    }
    for name, (evidence, check) in CHECKS.items():
        ran[name] = gpus and all(evidence(gpu) is not None for gpu in gpus)
        for bus_id, rows in boards.items():
            findings += _of_board(bus_id, [iter(()) if evidence(gpu) is None else check(gpu, limits) for gpu in rows])
    findings += [*_firmware(gpus), *_host(host, hidden), *_rdma_checks.check(host.rdma, choice)]
    return {
        **reading.facts,
        **verdict(findings, standard.ignore),
        "rdma": choice.of(host.rdma.ports),
        "skipped_checks": sorted(name for name in ran if not ran[name]),
        "counts": {"expected": expected, "pci": len(host.on_bus), "mx_smi": len(boards)},
    }


def look(standard: Standard, executable: str | None = None) -> tuple[Reading, Host]:
    """What mx-smi and the kernel say, within one timeout."""
    deadline = time.monotonic() + standard.timeout
    host = look_at_host(standard.thresholds, standard.timeout)
    rdma = _rdma.read(standard.timeout / 4)
    reading = _smi.read(executable, standard.timeout, deadline=deadline)
    # A second look, for counters that grow. Most hosts have some errors from their last boot.
    if rdma.ports and time.monotonic() + standard.timeout / 4 < deadline:
        later = _rdma.read(standard.timeout / 4)
        rdma = later._replace(ports=_rdma.with_growth(later.ports, rdma.ports))
    return reading, host._replace(rdma=rdma)


def examine(standard: Standard, executable: str | None = None) -> dict[str, Any]:
    return assess(*look(standard, executable), standard)


def objection(health: dict[str, Any]) -> str | None:
    """Why this health passes no gate, or None."""
    if not fails(health["status"], "unknown"):
        return None
    return f"health is {health['status']}: {describe(health['findings'][0])}"


def obstacle(standard: Standard) -> str | None:
    return objection(examine(standard))
