"""The modules against real processes."""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from plugins.module_utils._base import _process
from plugins.module_utils._gpu import _smi
from tests.support.modules import ROOT, codes, program, run_module


def simulated(folder, *faults):
    code = f"""import sys
from lab.sim import faults, mx_smi
code, text = mx_smi.answer(faults.server_with(*{faults}), sys.argv[1:])
print(text)
sys.exit(code)"""
    return program(folder, f'PYTHONPATH="{ROOT}" exec "{sys.executable}" -c "{code}" "$@"')


def alive(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


@pytest.fixture
def pids(tmp_path):
    """The processes that the test's mx-smi noted in the file `pids`; they are ended afterwards."""
    path = tmp_path / "pids"
    path.touch()
    yield lambda: [int(pid) for pid in path.read_text().split()]
    for pid in filter(alive, map(int, path.read_text().split())):
        os.kill(pid, signal.SIGKILL)


def test_exit_code_4_with_a_whole_table_is_no_failure(tmp_path):
    result = run_module("mx_smi_info", executable=simulated(tmp_path, "unavailable"))
    assert (result.get("failed"), [gpu["index"] for gpu in result["gpus"]]) == (None, list(range(8)))
    assert result["gpus"][6]["unavailable_reason"] == "Metaxlink AER UE on port : 4"


@pytest.mark.parametrize(
    ("fault", "options", "status", "failed"),
    [
        ("link-down", {}, "unhealthy", True),
        ("link-down", {"fail_on": "never"}, "unhealthy", None),
        ("link-down", {"ignore": ["link_down"]}, "healthy", None),
        ("warm", {}, "degraded", None),
        ("warm", {"fail_on": "degraded"}, "degraded", True),
        ("smi-empty", {}, "unknown", True),
        ("lost-gpu", {"expected_gpus": 8}, "unhealthy", True),
    ],
)
def test_the_status_is_returned_whether_or_not_the_task_fails(tmp_path, fault, options, status, failed):
    result = run_module("mx_smi_health", executable=simulated(tmp_path, fault), **options)
    assert (result["status"], result.get("failed")) == (status, failed)


def test_a_missing_program(tmp_path):
    assert codes(run_module("mx_smi_health", executable=str(tmp_path / "absent"))) == ["smi_missing"]


def test_endless_output_is_refused(tmp_path):
    assert "more than 4 MiB" in _smi.read(program(tmp_path, "yes"), 20).problems[0]["message"]


@pytest.mark.parametrize("script", ["echo $$ >>pids; exec sleep 60", "sleep 60 & echo $! >>pids; wait"])
def test_a_hang_ends_in_time_and_leaves_nothing(tmp_path, pids, script):
    started = time.monotonic()
    reading = _smi.read(program(tmp_path, f"cd {tmp_path}; {script}"), 1)
    assert time.monotonic() - started < 3
    assert [item["code"] for item in reading.problems] == ["smi_timeout"]
    time.sleep(0.3)
    assert list(map(alive, pids())) == [False]


def test_a_child_that_holds_the_pipe_costs_no_reading(tmp_path, pids):
    (tmp_path / "real").mkdir()
    path = program(tmp_path, f'sleep 60 & echo $! >>{tmp_path}/pids; exec {simulated(tmp_path / "real")} "$@"')
    reading = _smi.read(path, 30)
    assert (len(reading.facts["gpus"]), reading.problems) == (8, [])
    time.sleep(0.3)
    assert not any(map(alive, pids()))


def test_one_that_cannot_be_killed_is_not_joined_by_more(tmp_path, pids, monkeypatch):
    """A process that is stuck in a driver is simulated by a kill that has no effect."""
    path = program(tmp_path, f"echo $$ >>{tmp_path}/pids; exec sleep 60")
    monkeypatch.setattr(_process.os, "killpg", lambda *_: None)
    for _ in range(3):
        started = time.monotonic()
        assert [item["code"] for item in _smi.read(path, 0.5).problems] == ["smi_timeout"]
        assert time.monotonic() - started < 2.5
    assert len(pids()) == 1


def test_the_timeout_bounds_all_the_calls_together(tmp_path):
    (tmp_path / "real").mkdir()
    path = program(tmp_path, f'[ $# = 0 ] || sleep 1.5; exec {simulated(tmp_path / "real")} "$@"')
    started = time.monotonic()
    reading = _smi.read(path, 2)
    assert time.monotonic() - started < 4
    assert (len(reading.facts["gpus"]), reading.problems[0]["code"]) == (8, "smi_timeout")
