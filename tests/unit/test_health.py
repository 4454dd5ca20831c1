import time

import pytest

from lab.sim.faults import server_with
from lab.sim.mx_smi import answer
from plugins.module_utils import _health, _smi
from tests.support.modules import program, run_module

LIMITS = {"temperature_warning": 100, "temperature_fault": 110}


def simulated(folder, server):
    code, output = answer(server, [])
    (folder / "output").write_text(output)
    return program(folder, f"cat {folder}/output; exit {code}")


@pytest.mark.parametrize(
    ("faults", "status", "found"),
    [
        ([], "healthy", []),
        (["warm"], "degraded", [("temperature_high", "0000:5b:00.0")]),
        (["hot"], "unhealthy", [("temperature_critical", "0000:5b:00.0")]),
        (["unavailable"], "unhealthy", [("gpu_unavailable", "0000:5b:00.0")]),
        (["lost-gpu"], "unhealthy", [("gpu_missing_from_pci", None)]),
        (["unbound-gpu"], "unhealthy", [("gpu_missing_from_driver", "0000:5b:00.0")]),
        (["smi-empty"], "unknown", [("smi_not_understood", None)]),
        (["smi-foreign"], "unknown", [("smi_not_understood", None)]),
    ],
)
def test_faults(tmp_path, faults, status, found):
    server = server_with(*faults)
    on_bus = [gpu.bus_id for gpu in server.gpus if gpu.on_bus]
    result = _health.assess(_smi.read(simulated(tmp_path, server), 10), on_bus, {"expected_gpus": 8, **LIMITS})
    assert (result["status"], [(item["code"], item["bus_id"]) for item in result["findings"]]) == (status, found)


def test_a_failing_module_still_returns_its_findings(tmp_path):
    result = run_module("mx_smi_health", executable=simulated(tmp_path, server_with("unavailable")))
    assert (result["failed"], result["status"], result["findings"][0]["code"]) == (True, "unhealthy", "gpu_unavailable")


def test_exit_code_4_with_a_whole_table_is_no_failure(tmp_path):
    result = run_module("mx_smi_info", executable=simulated(tmp_path, server_with("unavailable")))
    assert (result.get("failed"), len(result["gpus"])) == (None, 8)


def test_a_hang_ends_in_time(tmp_path):
    started = time.monotonic()
    result = run_module("mx_smi_health", executable=program(tmp_path, "sleep 30"), timeout=1)
    assert (result["failed"], result["findings"][-1]["code"]) == (True, "smi_timeout")
    assert time.monotonic() - started < 10
