import os
import subprocess
import sys

import pytest

from plugins.module_utils._base import _processes
from plugins.module_utils._base._process import Completed
from plugins.module_utils._base._processes import Process
from plugins.module_utils._docker import _engine
from plugins.module_utils._gpu import _hardware
from plugins.module_utils._safety import _gate

POLICY = {
    "container": "swift",
    "allowed_processes": ["mx-smi", "a-very-long-agent-name"],
    "command": [],
    "gpus": [],
    "forced": False,
}
INIT, IDLE = Process(10, "docker-init", 1, 100), Process(11, "sleep", 10, 101)


@pytest.mark.parametrize(
    ("holders", "in_container", "site", "state"),
    [
        ([], [], None, "idle"),
        ([Process(5, "mx-smi", 1, 1), Process(6, "a-very-long-age", 1, 1)], [], Completed(0), "idle"),
        ([Process(5, "python", 1, 1)], [], None, "busy"),
        ([], [Process(5, "bash", 1, 1)], None, "busy"),
        ([], [], Completed(1, "job 7"), "busy"),
        ([], [], Completed(127), "unknown"),
        ([], [], Completed(None, trouble="timeout"), "unknown"),
    ],
)
def test_decide(holders, in_container, site, state):
    assert _gate.decide(holders, in_container, site, POLICY)[0] == state


def test_only_the_first_child_of_init_is_idle():
    orphan, executed = Process(9, "sleep", 10, 500), Process(30, "sleep", 4, 50)
    assert _gate.beyond_idle([INIT, IDLE], 10) == []
    assert _gate.beyond_idle([INIT, orphan, IDLE, executed], 10) == [orphan, executed]


def test_a_servers_workers_are_no_job_but_an_orphan_is():
    worker, orphan = Process(12, "python", 11, 102), Process(9, "python", 10, 500)
    assert _gate.beyond_idle([INIT, IDLE, worker, orphan], 10, server=True) == [orphan]


@pytest.mark.parametrize(
    ("state", "forced", "passes"),
    [("idle", False, True), ("busy", False, False), ("unknown", False, False), ("busy", True, True)],
)
def test_only_idle_or_a_named_host_passes(state, forced, passes):
    assert _gate.Verdict(state, "", forced).passes is passes


def test_an_engine_that_does_not_answer_is_unknown(monkeypatch, tmp_path):
    (tmp_path / "socket").touch()
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/socket")
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setattr(_hardware, "device_nodes", lambda only: [])
    verdict = _gate.ask(POLICY)
    assert (verdict.state, _engine.socket_path() in verdict.reason) == ("unknown", True)


def test_a_holder_is_found_by_device_number():
    code = "f = open('/dev/zero'); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        process = next(item for item in _processes.living() if item.pid == child.pid)
        held = [process.holds_any({os.stat(path).st_rdev}) for path in ("/dev/zero", "/dev/full")]
        child.communicate(b"\n", timeout=10)
    assert held == [True, False]
