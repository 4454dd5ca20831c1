"""The node's side of several containers: the gate, the driver, and what stays behind."""

import pytest

from plugins.module_utils._base._redact import secrets_of
from plugins.module_utils._safety import _gate
from plugins.module_utils._safety._gate import Policy, Purpose, Scope
from tests.support.memory_node import GATE, MODULES, URL, VERIFY

CONSENT = {"serve": URL}


@pytest.fixture
def server(memory):
    """Beside the container swift. Its worker holds a GPU."""
    memory.converge()
    box = memory.create("one", "serve", URL, workers=("engine",))
    given = {"name": "serve", "gate": GATE | {"container": "serve"}, "verify": VERIFY | {"ready_url": URL}}
    assert memory.run("launch", candidate=box.name, **given)["outcome"] == "passed"
    return box


@pytest.mark.parametrize("purpose", [Purpose.DRIVER, Purpose.PRUNE, Purpose.BUILD])
def test_a_server_holds_up_no_work_on_the_node_and_a_job_in_it_does(memory, server, purpose):
    assert _gate.ask(Policy(Scope("swift")), purpose).state == "idle"
    memory.start_job("serve")
    assert "container serve runs train" in _gate.ask(Policy(Scope("swift")), purpose).reason


def test_a_driver_change_stops_no_server_without_its_name(memory, server):
    started, done = server.started, memory.change_driver(servers={"other": None})
    assert (done["outcome"], server.started, memory.loaded) == ("deferred", started, MODULES["3.8.0"])
    assert "serve runs, and is not in metax_driver_stop_servers" in done["msg"]


@pytest.mark.parametrize("container", ["swift", "serve"])
def test_consent_for_a_server_is_none_to_end_a_job(memory, server, container):
    memory.start_job(container)
    assert (memory.change_driver(servers=CONSENT)["outcome"], memory.dead_jobs()) == ("deferred", [])


@pytest.mark.parametrize("reboot", ["never", "always"])
def test_a_named_server_answers_again_under_the_new_driver(memory, server, reboot):
    started, done = server.started, memory.change_driver(servers=CONSENT, reboot=reboot)
    assert (done["outcome"], "the server serve answers again" in done["msg"]) == ("passed", True)
    assert (server.running, server.started != started, memory.loaded) == (True, True, MODULES["3.9.0"])
    assert _gate.ask(Policy(Scope("swift")), Purpose.DRIVER).state == "idle"


def test_a_server_that_is_silent_under_the_new_driver_brings_the_old_one_back(memory, server):
    memory.trap = lambda *_: memory.urls.update({server.id: URL if memory.loaded == MODULES["3.8.0"] else None})
    done = memory.change_driver(servers=CONSENT)
    assert (done["outcome"], memory.loaded, server.running, memory.drained) == (
        "reverted",
        MODULES["3.8.0"],
        True,
        False,
    )


def test_a_server_that_was_silent_before_says_nothing_about_the_driver(memory, server):
    memory.urls[server.id] = None
    done = memory.change_driver(servers=CONSENT)
    assert (done["outcome"], server.running, "was only started" in done["msg"]) == ("passed", True, True)


def test_the_probe_tells_our_containers_from_others_and_asks_the_gate_for_each(memory, server):
    memory.engine.start(memory.engine.create("by_hand"))
    memory.engine.tasks = {pid: task for pid, task in memory.engine.tasks.items() if not task.holds_gpu}
    memory.start_job("swift")
    found = memory.probe("containers", gate=GATE)
    assert {item["name"]: item["gate"]["state"] for item in found["ours"]} == {"serve": "idle", "swift": "busy"}
    assert found["others"] == ["by_hand"]


@pytest.mark.parametrize("act", [lambda node: node.switch("new"), lambda node: node.run("retire")])
def test_the_files_that_stay_behind_are_named_with_their_command(memory, act):
    old = memory.converge(files={"/root/my notes.txt": "1", "/root/.cache/pip/wheel": "1"})
    memory.create("new")
    assert act(memory)["details"][1:] == [f"$ docker cp '{old.name}:/root/my notes.txt' ."]


def test_a_busy_container_is_not_touched_for_its_retirement(memory):
    memory.converge()
    memory.start_job()
    memory.effects.clear()
    assert (memory.run("retire")["outcome"], memory.effects.count("docker rename")) == ("deferred", 0)


def test_caches_alone_are_not_named(memory):
    memory.converge(files={"/root/.cache/pip/wheel": "1"})
    memory.create("new")
    assert not memory.switch("new").get("details")


@pytest.mark.parametrize(
    ("command", "secrets"),
    [
        (["vllm", "serve", "--api-key", "s3cret", "--port", "8000"], {"s3cret"}),
        (["sh", "-c", "jupyter lab --IdentityProvider.token='s3cret'"], {"s3cret"}),
        (["sh", "-c", 'JUPYTER_TOKEN="$TOKEN" jupyter lab'], set()),
        (["swift", "deploy", "--tokenizer", "qwen", "--max_new_tokens", "2048"], set()),
    ],
)
def test_the_secrets_in_a_command(command, secrets):
    assert secrets_of({}, command) == secrets
