"""What counts as work where a container, or Docker itself, is not as we left it."""

import http.server
import os
import socket
import socketserver
import threading

import pytest

from plugins.module_utils._base import _state
from plugins.module_utils._container import _containers
from plugins.module_utils._docker import _engine, _orphans
from plugins.module_utils._safety import _gate, _journal, _servers
from plugins.module_utils._safety._gate import Policy, Purpose, Scope
from plugins.module_utils._survey import _probes
from tests.support.memory_node import GATE, URL, VERIFY

POLICY, SERVED = Policy(Scope("swift")), VERIFY | {"ready_url": URL}
ID = "ab" * 32


def running(node):
    return [box.name for box in node.engine.boxes.values() if box.running]


@pytest.mark.parametrize(("command", "state"), [(("sleep", "infinity"), "idle"), (("python", "train.py"), "busy")])
def test_a_command_that_is_neither_idle_nor_a_server_is_work(memory, command, state):
    memory.engine.start(memory.engine.create("swift", command=command))
    assert _gate.ask(POLICY, Purpose.DRIVER).state == state


def test_a_new_server_that_ends_at_once_is_reverted_with_its_last_output(memory):
    memory.converge()
    memory.create("new", url=URL, crashes=True, output="loading\nno model at hf_s3cret\n", env=["HF_TOKEN=hf_s3cret"])
    done = memory.switch("new", verify=SERVED)
    assert (done["outcome"], running(memory), memory.release) == ("reverted", ["swift"], "old")
    assert "last output is: no model at [removed]" in done["msg"].splitlines()[0]


def test_a_new_server_that_never_answers_is_reverted_with_its_workers(memory):
    def start_a_worker_late(*at):
        if at == ("after", "docker start") and box.running:
            memory.clock.sleep(300)
            memory.engine.spawn("python", box.pid + 1, container=box.id, cmdline="engine")

    memory.converge()
    box = memory.create("new", url=URL)
    memory.urls[box.id], memory.trap = None, start_a_worker_late
    assert (memory.switch("new", verify=SERVED)["outcome"], running(memory)) == ("reverted", ["swift"])


@pytest.mark.parametrize("orphaned", [False, True])
def test_a_job_that_somebody_has_started_in_such_a_server_lives(memory, orphaned):
    def enter(*at):
        if at == ("after", "docker start") and not memory.jobs:
            memory.start_job("swift-new", parent=box.pid if orphaned else 1)

    memory.converge()
    box = memory.create("new", url=URL)
    memory.urls[box.id], memory.trap = None, enter
    memory.switch("new", verify=SERVED)
    assert (len(memory.jobs), memory.dead_jobs()) == (1, [])


@pytest.mark.parametrize("act", ["switch", "driver"])
def test_a_container_between_two_restarts_is_idle(memory, act):
    box = memory.converge(verify=SERVED, url=URL)
    memory.create("new")
    box.crashes = True
    memory.reboot()
    assert (box.status, _gate.ask(POLICY, Purpose(act)).state) == ("restarting", "idle")
    assert (memory.switch("new")["outcome"], running(memory)) == ("passed", ["swift"])


@pytest.mark.parametrize(
    ("restarts", "listens", "age", "state"),
    [(5, False, 1, "idle"), (5, True, 1, "busy"), (1, False, 1, "busy"), (5, False, 1000, "busy")],
)
def test_only_a_server_that_keeps_crashing_before_it_listens_has_no_job(memory, restarts, listens, age, state):
    box = memory.converge(verify=SERVED, url=URL)
    box.workers, box.restarts, memory.urls[box.id] = ("loader",), restarts, URL if listens else None
    memory.reboot()
    memory.clock.sleep(age)
    assert _gate.ask(POLICY, Purpose.SWITCH).state == state


def test_a_container_that_crashes_between_two_probes_is_looked_at_again(memory):
    box, answers = memory.converge(verify=SERVED, url=URL), {}
    with _engine.remembering(answers):
        assert _engine.container("swift").pid
        box.crashes = True
        memory.reboot()
        assert _gate.ask(POLICY, Purpose.SWITCH).state == "idle"


def test_a_port_is_closed_only_if_it_refuses():
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/health"
        assert not _servers._is_closed(url)
    assert _servers._is_closed(url)


def test_the_old_container_comes_back_even_if_the_new_one_cannot_be_looked_at(memory, monkeypatch):
    def blind(*_):
        raise OSError("its processes cannot be seen")

    memory.converge()
    memory.broken.add(memory.create("new").name.removeprefix("swift-"))
    with monkeypatch.context() as patch:
        patch.setattr(_containers, "stop_when_idle", blind)
        assert "may still run" in memory.switch("new")["msg"]
    assert (memory.release, memory.box("swift").running) == ("old", True)
    assert (memory.run("recover")["outcome"], running(memory)) == ("passed", ["swift"])


@pytest.mark.parametrize("docker", ["stopped", "frozen"])
@pytest.mark.parametrize("operation", ["change_driver", "prune"])
def test_an_engine_that_cannot_be_asked_is_never_idle(memory, docker, operation):
    memory.converge()
    memory.start_job()
    memory.docker = docker
    done = memory.run(operation, **{"everything": True} if operation == "prune" else {})
    assert (done["outcome"], "unknown: Docker does not answer" in done["msg"]) == ("deferred", True)
    assert (memory.installed, "containers/swift" in _state.names()) == ("3.9.10", True)


@pytest.mark.parametrize(
    ("name", "cmdline", "group", "own", "found"),
    [
        ("python", "", f"0::/system.slice/docker-{ID}.scope", "0::/user.slice", True),
        ("python", "", f"4:memory:/docker/{ID}", "4:memory:/", True),
        ("containerd-shim", "shim\0-namespace\0moby\0", "0::/", "0::/", True),
        ("containerd-shim", "shim\0-namespace\0k8s.io\0", "0::/", "0::/", False),
        ("sshd", "", f"4:memory:/docker/{ID}/ssh.service", f"4:memory:/docker/{ID}/ssh.service", False),
        ("dockerd", "", "0::/system.slice/docker.service", "0::/", False),
    ],
)
def test_containers_are_found_without_their_engine(memory, monkeypatch, name, cmdline, group, own, found):
    other = memory.engine.spawn(name)
    files = {other.pid: {"cmdline": cmdline, "cgroup": group}, memory.me.pid: {"cmdline": "", "cgroup": own}}
    monkeypatch.setattr(type(other), "read", lambda process, file: files[process.pid][file])
    assert _orphans.exist() is found


def test_a_survey_waits_for_a_frozen_engine_once(memory):
    memory.converge()
    memory.docker, memory.requests = "frozen", []
    answer = _probes.run({"images": {"references": ["a", "b"]}, "releases": {"name": "swift"}, "gate": GATE})
    assert (memory.requests, answer["node"]["gate"]["state"]) == (["GET /_ping"], "unknown")


@pytest.mark.parametrize("version", ["1.41", "1.52"])
def test_requests_carry_the_version_that_the_engine_names(tmp_path, monkeypatch, version):
    class Engine(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(f'HTTP/1.0 200 OK\r\nApi-Version: {version}\r\n\r\n"{self.path}"'.encode())

    monkeypatch.setitem(os.environ, "DOCKER_HOST", f"unix://{tmp_path}/s")
    with socketserver.UnixStreamServer(f"{tmp_path}/s", Engine) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        assert _engine.call("GET", "/info") == f"/v{version}/info"
        server.shutdown()


def test_status_shows_an_unfinished_switch_and_a_job_in_its_new_container(memory):
    memory.converge()
    memory.create("new")
    memory.trap = lambda *at: at == ("after", "docker start") and memory.kill()
    memory.switch("new")
    job = memory.start_job("swift-new")
    answer = memory.probe("gate", **GATE, scoped=True)
    assert (answer["state"], "a switch is unfinished" in answer["reason"]) == ("busy", True)
    assert f"swift-new runs {job}" in answer["reason"]
    memory.reboot()
    assert running(memory) == [], "an unverified container does not start by itself"


@pytest.mark.parametrize("policy", ["on-failure", "unless-stopped"])
def test_only_the_current_container_comes_back_at_a_boot(memory, policy):
    memory.converge(policy=policy)
    for release in ("second", "bad", "third"):
        memory.create(release, policy=policy)
        memory.broken = {"bad"}
        memory.switch(release)
        memory.reboot()
        assert (running(memory), memory.box("swift").policy) == (["swift"], policy)
    memory.run("mark", reject=["third"])
    assert memory.run("rollback")["outcome"] == "passed"
    memory.reboot()
    assert (running(memory), memory.release, memory.box("swift").policy) == (["swift"], "second", policy)


@pytest.mark.parametrize("stays_full", [False, True])
def test_a_disk_that_fills_during_verification_reverts_the_switch(memory, stays_full):
    def fill(moment, effect):
        if (moment, effect) == ("before", "docker run") and not memory.box("swift"):
            memory.disk_is_full = True
        elif memory.disk_is_full and memory.effects[-1].startswith("write") and not stays_full:
            # The reserve has been given back.
            memory.disk_is_full = False

    memory.converge()
    memory.create("new")
    memory.trap = fill
    done = memory.switch("new")
    assert (done["outcome"], memory.release, running(memory)) == ("reverted", "old", ["swift"]), done["msg"]
    assert f"The disk under {_state.STATE_DIR}/containers/swift.json is full" in done["msg"].splitlines()[0]
    assert (memory.drained, _journal.of_container("swift").is_settled) == (stays_full, not stays_full)


def test_a_hold_gives_its_whole_reason_on_one_line_and_names_a_full_disk(memory):
    hold = {"state": "present", "who": "ops", "why": "a new riser\r\nask before use"}
    memory.disk_is_full = True
    assert memory.run("hold", **hold)["msg"].startswith(f"The disk under {_state.STATE_DIR}/hold.json is full")
    memory.disk_is_full = False
    assert memory.run("hold", **hold)["msg"].endswith("a new riser ask before use")
    assert memory.probe("gate", **GATE)["reason"].endswith("a new riser ask before use")
