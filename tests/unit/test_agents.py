"""Who may hold a GPU on an idle node."""

import os
import subprocess
import sys
import threading

import pytest

from plugins.module_utils._base import _processes
from plugins.module_utils._safety import _agents, _gate
from plugins.module_utils._safety._gate import Policy, Purpose, Scope
from tests.support import plans
from tests.support.memory_node import GATE

EXPORTER = "python3 -u -m mx_exporter -p 8000"
ENTRIES = ["mx_exporter", "mx-exporter", "python3 -m mx_exporter", "/usr/bin/python3 -u  -m mx_exporter"]


def hold_a_gpu(node, command, session=0, **facts):
    process = node.engine.spawn("python3", cmdline=command.replace(" ", "\0") + "\0", holds_gpu=True, **facts)
    node.engine.tasks[process.pid].process = process._replace(session=session)
    return process


def state(*allowed, containers=()):
    return _gate.ask(Policy(Scope("swift"), allowed, agent_containers=containers), Purpose.SWITCH).state


@pytest.fixture
def exporter(memory):
    memory.converge()
    box = memory.engine.create("mx-exporter", {})
    box.workers = (EXPORTER,)
    memory.engine.start(box)
    return box


@pytest.mark.parametrize("entry", ENTRIES)
@pytest.mark.parametrize("command", [EXPORTER, "/opt/bin/python3.10 -X utf8 -Wignore -sB -m mx_exporter"])
def test_a_python_agent_is_allowed_by_its_module(memory, entry, command):
    hold_a_gpu(memory, command)
    assert (state("mx-smi"), state(entry)) == ("busy", "idle")


@pytest.mark.parametrize(
    "command",
    [
        "python3 train.py --name mx_exporter",
        "python3 train.py -m mx_exporter",
        "python3 train.py python3 -m mx_exporter",
        "python3 -m torch.distributed.run -m mx_exporter",
        "python3 -c train() -m mx_exporter",
        "python3 - -m mx_exporter",
        "python3 -W -m mx_exporter",
        "python3 -m mx_exporter_bench",
        "python3 -m mx_exporter.train",
        "python3 mx_exporter",
        "python3 /home/mx_exporter/train.py",
        "/home/mx_exporter/bin/python3 train.py",
        "trainer -m mx_exporter",
        "",
    ],
)
def test_no_job_passes_for_the_agent(memory, command):
    hold_a_gpu(memory, EXPORTER)
    hold_a_gpu(memory, command)
    assert state(*ENTRIES) == "busy"


@pytest.mark.parametrize("entry", ["python3 -u", "python3 -m", "python3 -u -m", "", " ", "-m", "python3 -m *"])
def test_an_entry_that_names_no_program_allows_nothing(memory, entry):
    hold_a_gpu(memory, "python3 -u -m swift.cli.sft")
    assert state(entry) == "busy"


@pytest.mark.parametrize(
    ("entry", "command", "expected"),
    [
        ("python3 /opt/watch/main.py", "python -u /opt/watch/main.py --port 1", "idle"),
        ("python3 /opt/watch/main.py", "python3 /home/me/main.py", "busy"),
        ("tool watch", "/usr/bin/tool watch --all", "idle"),
        ("tool watch", "tool watchful", "busy"),
    ],
)
def test_a_command_line_counts_by_its_first_words(memory, entry, command, expected):
    hold_a_gpu(memory, command)
    assert state(entry) == expected


def test_a_holder_whose_command_line_cannot_be_read_in_time_is_a_job(memory, monkeypatch):
    hold_a_gpu(memory, EXPORTER)
    freed, read = threading.Event(), _processes.Process.read
    monkeypatch.setattr(_agents, "SECONDS_TO_READ", 0.05)
    monkeypatch.setattr(_processes.Process, "read", lambda *args: (read(*args), freed.wait(5))[0])
    assert state("mx_exporter") == "busy"
    freed.set()


def test_an_agents_container_is_exempt_and_nothing_beside_it(memory, exporter):
    assert (state(containers=["another"]), state(containers=["another", "mx-exporter"])) == ("busy", "idle")
    hold_a_gpu(memory, EXPORTER)
    assert state(containers=["mx-exporter"]) == "busy"


@pytest.mark.parametrize("adopted", [False, True])
def test_a_job_that_somebody_starts_in_an_agents_container_defers_a_driver_change(memory, exporter, adopted):
    job = hold_a_gpu(memory, "python3 train.py", 7, container=exporter.id, parent=exporter.pid if adopted else 1)
    done = memory.change_driver(agent_containers=["mx-exporter"])
    assert (done["outcome"], f"held by {job}" in done["msg"], job.pid in memory.engine.tasks) == (
        "deferred",
        True,
        True,
    )


def test_a_container_of_ours_is_never_an_agent(memory):
    box = memory.create("old", name="serve")
    memory.engine.start(box)
    hold_a_gpu(memory, "python3 train.py", container=box.id)
    assert state(containers=[box.name]) == "busy"


def test_the_inventorys_containers_reach_the_gate(memory, exporter):
    question = plans.probes("status", metax_driver_agent_containers=["mx-exporter"])["gate"]
    assert memory.probe("gate", **question)["state"] == "idle"
    memory.create("new")
    done = memory.switch("new", gate=GATE | {"agent_containers": question["agent_containers"]})
    assert (done["outcome"], exporter.running) == ("passed", True)


@pytest.mark.parametrize("reboot", ["never", "always"])
def test_a_driver_change_stops_the_agents_container_and_starts_it_again(memory, exporter, reboot):
    at_install = []
    memory.trap = lambda *at: at == ("before", "driver.run") and at_install.append(exporter.running)
    done = memory.change_driver(agent_containers=["mx-exporter"], reboot=reboot)
    assert (done["outcome"], at_install, exporter.running, memory.loaded) == ("passed", [False], True, "3.10.14")


def test_an_agent_that_is_allowed_but_not_stopped_is_named(memory):
    memory.converge()
    agent = hold_a_gpu(memory, EXPORTER)
    done = memory.change_driver(gate=GATE | {"allowed_processes": ["mx_exporter"]})
    assert (done["outcome"], agent.pid in memory.engine.tasks) == ("reverted", True)
    assert f"held by {agent}. List an agent in metax_driver_agents" in done["msg"]


def test_a_real_process_has_its_session_and_its_module(tmp_path):
    (tmp_path / "watch.py").write_text("print(); input()")
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-u", "-m", "watch"], cwd=tmp_path, start_new_session=True, **pipes
    ) as child:
        child.stdout.readline()
        found = [item for item in _processes.living() if item.pid == child.pid]
        left = [_agents.others(found, [entry], [], found) for entry in ("watch", "other")]
        child.communicate(b"\n", timeout=10)
    assert (found[0].session, _processes.myself().session, left) == (child.pid, os.getsid(0), [[], found])
