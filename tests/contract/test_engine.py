"""What the unit tests assume of Docker and /proc. Each test runs on the engine in memory and on the lab's."""

import pytest

from lab import LABEL, engine, images
from lab.waiting import wait_for
from plugins.module_utils._base import _processes, _state
from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._container import _containers, _restarts
from plugins.module_utils._docker import _engine
from plugins.module_utils._safety import _gate
from tests.support.memory_node import MemoryNode

NAME, OTHER = "metax-contract-a", "metax-contract-b"
LABELS = {LABEL: "1", "colour": "blue"}
SHM = 96 << 20
EXIT_3 = ["sh", "-c", "echo hello; exit 3"]


@pytest.fixture
def in_memory(tmp_path, monkeypatch):
    node = MemoryNode(tmp_path, monkeypatch)
    node.engine.program = lambda _box, argv: (3, "hello\n") if argv == EXIT_3 else (0, "")
    facts = {"shm_bytes": SHM, "env": ["A=b"], "output": "hello\n"}
    return lambda name, starts, crashes: node.engine.create(name, LABELS, starts=starts, crashes=crashes, **facts).id


@pytest.fixture
def in_docker(tmp_path, monkeypatch):
    monkeypatch.setattr(_state, "STATE_DIR", tmp_path)
    client = engine.connect()
    assert client, "Run these tests with 'make contract'."
    monkeypatch.setenv("DOCKER_HOST", f"unix://{client.api.get_adapter(client.api.base_url).socket_path}")

    def create(name, starts, crashes):
        options = {"labels": LABELS, "shm_size": SHM, "environment": ["A=b"], "init": True, "network_mode": "none"}
        options |= {"devices": [] if starts else ["/dev/no-such-device"], "stop_signal": "SIGTERM"}
        options |= {"restart_policy": {"Name": "unless-stopped"}}
        command = EXIT_3 if crashes else ["sleep", "infinity"]
        return client.containers.create(images.NODE, entrypoint=command, name=name, **options).id

    yield create
    for container in client.containers.list(all=True, filters={"name": "metax-contract-"}):
        container.remove(force=True, v=True)


@pytest.fixture(params=["in_memory", "in_docker"])
def create(request):
    make = request.getfixturevalue(request.param)
    return lambda name=NAME, starts=True, crashes=False: _engine.container(make(name, starts, crashes))


def refusal(method, path, body=None, **query):
    with pytest.raises(_engine.EngineError) as raised:
        _engine.call(method, path, body, **query)
    return raised.value.status


def members(container):
    return [item for item in _processes.living() if item.is_in_container(container.id)]


def started(container):
    container = _containers.start(container)
    wait_for("the container's command", lambda: len(members(container)) == 2, 10)
    return container


def start_job(container):
    created = _engine.call("POST", f"/containers/{container.id}/exec", {"Cmd": ["sleep", "500"], "Env": ["JOB=1"]})
    _engine.call("POST", f"/exec/{created['Id']}/start", {"Detach": True})
    return wait_for("the job", lambda: [job for job in _gate.work_in(container.id) if job.name == "sleep"], 10)[0]


def test_a_new_container_shows_its_settings_and_has_not_run(create):
    new = create()
    assert (new.name, new.shm_bytes, new.environment["A"], new.has_init) == (NAME, SHM, "b", True)
    assert (new.never_started, new.running, new.pid, new.started_at[:4]) == (True, False, 0, "0001")


def test_a_container_is_found_by_name_or_whole_id_only(create):
    new = create()
    found = [_engine.container(key) for key in (NAME, new.id, new.id[:12], OTHER)]
    assert [item and item.id for item in found] == [new.id, new.id, None, None]


def test_start_and_stop_can_be_repeated(create):
    first = started(create())
    assert _containers.start(first).started_at == first.started_at
    for _again in range(2):
        _containers.stop(first)
    stopped = _containers.refreshed(first)
    assert (stopped.running, stopped.never_started, stopped.pid, members(first)) == (False, False, 0, [])
    assert _containers.start(first).started_at > first.started_at


def test_a_start_that_fails_leaves_the_container_unstarted(create):
    new = create(starts=False)
    with pytest.raises(Refusal, match="does not start"):
        _containers.start(new)
    assert _containers.refreshed(new).never_started


def test_a_rename_keeps_the_job_and_frees_the_name(create):
    container = started(create())
    job = start_job(container)
    _containers.rename(container, OTHER)
    assert (_engine.container(NAME), _gate.work_in(container.id)) == (None, [job])
    assert refusal("POST", f"/containers/{NAME}/exec", {"Cmd": ["true"]}) == 404


def test_a_name_is_never_taken_from_another(create):
    _first, second = create(), create(OTHER)
    assert [refusal("POST", f"/containers/{second.id}/rename", name=name) for name in (NAME, OTHER)] == [409, 400]


def test_init_and_its_command_are_no_work_but_an_exec_is(create):
    container = started(create())
    assert _gate.work_in(container.id) == []
    job = start_job(container)
    assert ("JOB=1" in job.read("environ").split("\0"), job.parent == container.pid) == (True, False)


def test_a_stop_ends_every_process(create):
    container = started(create())
    start_job(container)
    _containers.stop(container)
    assert members(container) == []


def test_nothing_starts_in_a_container_that_is_stopped_or_paused(create):
    container = create()
    job = ("POST", f"/containers/{container.id}/exec", {"Cmd": ["true"]})
    assert refusal(*job) == 409
    started(container)
    _engine.call("POST", f"/containers/{container.id}/pause")
    paused = _containers.refreshed(container)
    assert (paused.running, paused.paused, refusal(*job)) == (True, True, 409)
    assert refusal("POST", f"/containers/{container.id}/start") == 409
    _containers.thaw(container)
    assert _engine.execute(container.id, ["true"], 10).ok


def test_a_paused_container_can_be_stopped(create):
    container = started(create())
    assert _containers.stop_if_idle(container)
    assert not _containers.refreshed(container).running


def test_a_command_gives_its_exit_code_and_output(create):
    done = _engine.execute(started(create()).id, EXIT_3, 10)
    assert (done.code, done.stdout) == (3, "hello\n")


def test_only_a_container_that_does_not_run_is_removed(create):
    container = started(create())
    assert refusal("DELETE", f"/containers/{container.id}") == 409
    _containers.stop(container)
    _engine.call("DELETE", f"/containers/{container.id}")
    assert _engine.container(container.id) is None


def test_the_list_has_stopped_containers_only_on_request(create):
    running, stopped = started(create()), create(OTHER)
    for query, expected in [({}, {running.id}), ({"all": 1}, {running.id, stopped.id})]:
        listed = _engine.call("GET", "/containers/json", **query)
        assert {entry["Id"] for entry in listed if entry["Labels"].get("colour") == "blue"} == expected


def test_a_container_that_crashes_in_a_loop_has_no_work_and_can_be_renamed_and_stopped(create):
    container = _containers.start(create(crashes=True))
    wait_for("a restart", lambda: _containers.refreshed(container).restarting, 20)
    assert _engine.last_output(container, 1) == "hello\n"
    wait_for("a look between two restarts", lambda: not _gate.work_in(container.id), 20)
    _containers.rename(container, OTHER)
    _containers.stop(container)
    assert not _containers.refreshed(container).running


def test_a_restart_policy_is_taken_from_a_new_container_and_given_back_while_it_runs(create):
    container = create()
    _restarts.suspend(container)
    running = started(container)
    restored = _restarts.restore(container)
    assert (running.restart_policy, restored.restart_policy, restored.pid) == ("no", "unless-stopped", running.pid)
