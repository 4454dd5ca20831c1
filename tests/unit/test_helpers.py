"""A container's helpers: their settings, their script under the real sh, and what the gate makes of them."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from types import SimpleNamespace

import pytest

from lab.waiting import wait_for
from plugins.module_utils._base import _processes, _state
from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._safety import _gate, _helpers
from plugins.module_utils._safety._gate import Policy, Purpose, Scope
from plugins.plugin_utils._definition import _services
from tests.support.memory_node import WITH_HELPER

# It has one worker. On SIGUSR1 it starts a kernel, in a session of its own, and on SIGUSR2 a second worker.
NOTEBOOK = """
import signal, subprocess, sys, time
worker = lambda **more: subprocess.Popen(["sleep", "60"], **more)
signal.signal(signal.SIGUSR1, lambda *_: worker(start_new_session=True))
signal.signal(signal.SIGUSR2, lambda *_: worker())
worker()
print("up", sys.argv[1:], flush=True)
time.sleep(60)
"""


def parse(**helper):
    return _services.parse(_services.NAME, {"lab": helper})["lab"]


@pytest.mark.parametrize(
    ("helper", "command", "port"),
    [
        ({"command": "tensorboard --logdir 'my runs' --port 6006"}, ["tensorboard", "--logdir", "my runs"], 6006),
        ({"command": ["jupyter", "lab", "--port=8888"]}, ["jupyter", "lab"], 8888),
        ({"command": "sshd -D\n", "port": "2222"}, ["sshd", "-D"], 2222),
        ({"command": """sh -c 'cd /x && exec y "$Z"'"""}, ["sh", "-c", 'cd /x && exec y "$Z"'], 0),
        ({"command": 'python -c "a = 1; b = 2"'}, ["python", "-c", "a = 1; b = 2"], 0),
    ],
)
def test_a_helper_as_people_write_it(helper, command, port):
    assert (parse(**helper).command[: len(command)], parse(**helper).port) == (command, port)


@pytest.mark.parametrize(
    ("helper", "cause"),
    [
        ({}, "has no command"),
        ({"cmd": "x"}, "unknown key cmd"),
        ({"command": "x", "port": 70000}, "port cannot be 70000"),
        ({"command": "jupyter lab --ServerApp.token=''"}, "without a token"),
        ({"command": ["jupyter", "lab", "--IdentityProvider.token", ""]}, "without a token"),
        ({"command": "jupyter lab --IdentityProvider.token=$TOKEN"}, "needs a shell"),
        ({"command": "nohup tensorboard >log &"}, "needs a shell"),
        ({"command": "cd /work && jupyter lab"}, "needs a shell"),
        ({"command": "JUPYTER_TOKEN=s3cret jupyter lab"}, "needs a shell"),
    ],
)
def test_a_helper_that_cannot_work_is_refused(helper, cause):
    with pytest.raises(Refusal, match=cause) as refusal:
        parse(**helper)
    assert "s3cret" not in str(refusal.value)


@pytest.fixture
def notebook(tmp_path, monkeypatch):
    """The script runs here, and the processes with its mark in their environment stand for the container's."""

    def members():
        return [item for item in _processes.living() if f"MARK={tmp_path}\0" in mark_of(item)]

    def mark_of(process):
        with suppress(PermissionError):
            return process.read("environ")
        return ""

    monkeypatch.setattr(_state, "STATE_DIR", tmp_path)
    script = _services.entrypoint("", {"lab": {"command": [sys.executable, "-c", NOTEBOOK, "$(id) 'a'\n"]}})
    box, log = SimpleNamespace(id="ab" * 32, helpers={"lab": 0}), tmp_path / "log"
    with log.open("w") as output:
        subprocess.run([*script, "true"], stdout=output, env=os.environ | {"MARK": str(tmp_path)}, check=True)
    try:
        wait_for("the helper", log.read_text, 30)
        helpers = _helpers.running(box, members())
        _helpers.record_workers(box, helpers)
        yield SimpleNamespace(
            pid=helpers[0].command[0].pid,
            log=log.read_text,
            work=lambda: set(members()) - set(_helpers.harmless(box, members(), unserved=False)),
        )
    finally:
        for item in members():
            with suppress(ProcessLookupError):
                os.kill(item.pid, signal.SIGKILL)


@pytest.mark.parametrize("request_", [signal.SIGUSR1, signal.SIGUSR2], ids=["a kernel", "one more worker"])
def test_a_helper_is_no_work_and_what_it_starts_later_is(notebook, request_):
    assert (notebook.log(), notebook.work()) == ("[lab] up [\"$(id) 'a'\\n\"]\n", set())
    os.kill(notebook.pid, request_)
    wait_for("the work", notebook.work, 30)
    assert len(notebook.work()) == 1


def test_a_helper_that_ends_starts_again_and_its_kernel_stays_work(notebook):
    os.kill(notebook.pid, signal.SIGUSR1)
    wait_for("the kernel", notebook.work, 30)
    (kernel,) = notebook.work()
    os.kill(notebook.pid, signal.SIGKILL)
    wait_for("the second start", lambda: notebook.log().count("[lab] up") == 2, 30)
    assert "[lab] ended with exit code 137" in notebook.log()
    assert kernel.pid in [item.pid for item in notebook.work()]


def test_a_container_is_idle_with_its_helper_also_after_a_reboot(memory):
    memory.converge(**WITH_HELPER)
    memory.reboot()
    assert _gate.ask(Policy(Scope("swift")), Purpose.SWITCH).state == "idle"
    memory.start_kernel()
    assert _gate.ask(Policy(Scope("swift")), Purpose.SWITCH).state == "busy"


def switch_to_a_helper_that_ends(memory, after, leave):
    """`leave` starts what stays in the new container."""

    def end(*at):
        if at == ("after", "docker start") and box.running and box.helpers["lab"].pid in memory.engine.tasks:
            helper = memory.engine.tasks.pop(box.helpers["lab"].pid).process
            memory.clock.sleep(after)
            leave(box)
            memory.engine.spawn("sleep", helper.parent, helper.session, container=box.id, cmdline="sleep\x005\0")

    memory.converge()
    box, memory.trap = memory.create("new", output="[lab] no such file\n", **WITH_HELPER), end
    return memory.switch("new")


def test_a_new_helper_that_goes_into_the_background_is_reverted_with_its_daemon(memory):
    done = switch_to_a_helper_that_ends(memory, 0, lambda box: memory.engine.spawn("sshd", box.pid, container=box.id))
    assert (done["outcome"], memory.box("swift-new").running, memory.box("swift").running) == ("reverted", False, True)
    assert "The helper lab has ended, and its last output is: [lab] no such file" in done["msg"]


@pytest.mark.parametrize(("after", "orphaned"), [(0, False), (60, True)])
def test_a_job_beside_a_new_helper_that_ends_lives(memory, after, orphaned):
    switch_to_a_helper_that_ends(memory, after, lambda box: memory.start_job(box.name, box.pid if orphaned else 1))
    assert (len(memory.jobs), memory.dead_jobs()) == (1, [])


def test_a_new_helper_that_never_opens_its_port_is_reverted(memory):
    memory.converge()
    memory.create(
        "new", command=(*_services.entrypoint("", {"lab": {"command": "lab --port 88"}}), "sleep", "infinity")
    )
    done = memory.switch("new")
    assert (done["outcome"], "did not start and open its port" in done["msg"]) == ("reverted", True)
