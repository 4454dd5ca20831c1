"""The health findings: each code's severity and action, and the status that a set of them makes."""

from __future__ import annotations

from typing import Any, Dict, Iterable, Sequence

from .._base._errors import Refusal

Finding = Dict[str, Any]
STATUS_OF_SEVERITY = {"fault": "unhealthy", "unknown": "unknown", "warning": "degraded"}
STATUSES = ["healthy", "degraded", "unknown", "unhealthy"]
FAIL_ON = [*STATUSES[1:], "never"]

_REBOOT = "Save a support bundle, then reboot the node when idle"
CODES = {
    "smi_missing": ("unknown", "Install the driver with site.yml."),
    "smi_timeout": ("unknown", "Read the kernel log; if mx-smi stays hung, reboot the node when idle."),
    "smi_not_understood": ("unknown", "Run that command on the node, and report its output if the GPUs look well."),
    "smi_query_failed": ("unknown", "Check that the driver and the firmware are new enough for this query."),
    "gpu_missing_from_pci": ("fault", "Save a support bundle, then power-cycle the node; reseat the card if need be."),
    "gpu_missing_from_driver": ("fault", f"{_REBOOT}."),
    "gpu_count_above_expected": ("warning", "Correct metax_expected_gpus for this node."),
    "gpu_unavailable": ("fault", f"{_REBOOT}; call the vendor if it returns."),
    "temperature_high": ("warning", "Check the fans and the inlet air."),
    "temperature_critical": ("fault", "Move the work off the node and check its cooling."),
    "ecc_correctable": ("warning", "Watch whether the count grows."),
    "ecc_uncorrectable": ("fault", "Distrust recent results from this GPU, and call the vendor."),
    "retired_pages": ("warning", "Watch whether the count grows."),
    "retired_pages_excessive": ("fault", "Have the card replaced."),
    "pcie_narrow": ("fault", "Power the idle node off, and reseat the card and its riser."),
    "pcie_slow": ("warning", "Check the slot's generation in the BIOS; on a Gen4 node set pcie_speed_gts to 16."),
    "link_down": ("fault", f"{_REBOOT}; have the link's bridge reseated if it returns."),
    "link_narrow": ("fault", f"{_REBOOT}; have the link's bridge reseated if it returns."),
    "link_slow": ("warning", "Watch the link's error counts."),
    "link_correctable": ("warning", "Watch whether the count grows."),
    "link_uncorrectable": ("fault", f"{_REBOOT}; have the link's bridge reseated if it returns."),
    "throttled": ("warning", "Check the cooling or the power supply, as the reason says."),
    "kernel_errors": ("warning", "Read the kernel log. An application's bug can cause these too."),
    "kernel_log_unreadable": ("unknown", "Run dmesg on the node."),
    "device_node_missing": ("fault", "Reboot the node when idle."),
    "driver_reload_pending": ("warning", "Run upgrade_driver.yml."),
    "driver_not_installed": ("warning", "Run site.yml before the next boot, or the GPUs will be gone after it."),
    "firmware_mixed": ("warning", "Ask the vendor which firmware all the cards should have."),
    "rdma_port_down": ("fault", "Check the cable, the switch's port and the subnet manager."),
    "rdma_adapter_missing": ("fault", "Power-cycle the node when idle, or correct metax_rdma_adapters."),
    "rdma_port_inactive": ("warning", "Check its cable, or exclude an unused port in metax_rdma_adapters."),
    "rdma_adapter_gone": ("warning", "Read the kernel log, or exclude a removed adapter in metax_rdma_adapters."),
    "rdma_rate_low": ("warning", "Reseat or change the cable."),
    "rdma_mtu_differs": ("warning", "Give all the fabric's interfaces one MTU."),
    "rdma_errors": ("warning", "Clean or change the cable. Discards alone may be congestion."),
    "rdma_unreadable": ("unknown", "Read the kernel log for the adapter's driver."),
    "active_device_missing": ("fault", "Restart the idle container, and reboot the node if that does not help."),
    "active_compute_failed": ("fault", f"{_REBOOT}; call the vendor if it returns."),
    "active_compute_slow": ("warning", "Look for throttling on this GPU, and repeat the test."),
    "active_all_reduce_failed": ("fault", f"{_REBOOT}; suspect a MetaXLink if it returns."),
    "active_not_run": ("unknown", "Run site.yml, and check that the container's python has torch."),
    "accept_wrong_result": ("fault", "Distrust what this node has computed, and send the report to the vendor."),
    "accept_hang": ("fault", f"{_REBOOT}; call the vendor if it returns."),
    "accept_crash": ("fault", f"{_REBOOT}; call the vendor if it returns."),
    "accept_slow": ("fault", "Look for throttling, a narrow link or a bad cable, and send the report to the vendor."),
    "accept_below_peers": ("warning", "Repeat the test as a burn-in."),
    "accept_network_failed": ("fault", "Check the node's firewall, its cable, its MTU and swift_train_interface."),
    "accept_network_unresolved": ("unknown", "Mend what the nodes share, or test them beside two sound ones."),
    "accept_network_unsteady": ("warning", "Repeat the test, and look at the switches between the two nodes."),
    "accept_mtu_differs": ("warning", "Give all the fabric's interfaces one MTU."),
    "accept_not_run": ("unknown", "Check that the container's python has a torch that can use the GPUs."),
    "accept_not_repeatable": ("unknown", "If no sound node repeats a product bit for bit, ignore this code."),
    "accept_perf_not_run": ("unknown", "Correct metax_accept_perf_launcher, or empty metax_accept_perf_paths."),
    "monitor_failed": ("unknown", "Read 'journalctl -u metax-monitor' on the node."),
    "rule_failed": ("unknown", "Correct the rule in metax_health_rules."),
}


def finding(code: str, message: str, bus_id: str | None = None) -> Finding:
    severity, action = CODES[code]
    return {"code": code, "severity": severity, "bus_id": bus_id, "message": message, "action": action}


def check_codes(name: str, codes: Iterable[str], own: Sequence[str] = ()) -> None:
    for code in codes:
        if code not in CODES and code not in own:
            raise Refusal(f"{name} names {code!r}, which is not a finding's code", "docs/findings.md lists the codes.")


def verdict(findings: Sequence[Finding], ignore: Sequence[str]) -> dict[str, Any]:
    ranked = sorted(findings, key=lambda item: list(STATUS_OF_SEVERITY).index(item["severity"]))
    counted = [item for item in ranked if item["code"] not in ignore]
    return {
        "status": STATUS_OF_SEVERITY[counted[0]["severity"]] if counted else "healthy",
        "findings": counted,
        "ignored_findings": [item for item in ranked if item["code"] in ignore],
    }


def fails(status: str, fail_on: str) -> bool:
    return fail_on != "never" and STATUSES.index(status) >= STATUSES.index(fail_on)


def describe(item: Finding) -> str:
    place = f"{item['bus_id']}: " if item["bus_id"] else ""
    return f"{place}{item['message']} [{item['code']}]"


def summary(result: dict[str, Any]) -> str:
    findings = result["findings"]
    return f"{result['status']}: {'; '.join(map(describe, findings))}. {findings[0]['action']}"
