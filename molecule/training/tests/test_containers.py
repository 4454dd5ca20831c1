import json

import pytest

from lab.waiting import wait_for
from tests.support.fleet import Job, inspect, job, play, run, sh
from tests.support.releases import identity, new_release, running, runs

pytestmark = pytest.mark.usefixtures("converged")
LEFT = {"swift_container_gpus": "0-3", "swift_container_smoke_test": True}
RIGHT = {
    "swift_container_name": "serve",
    "swift_container_gpus": ["0000:5b:00.0", "5e:00.0"],
    "swift_container_command": "swift deploy --port 8100",
    "swift_container_ready_url": "http://127.0.0.1:8100",
    "swift_container_verify_command": [],
}
# Like a notebook, it starts work as its own child when it is asked to.
NOTEBOOK = """
import http.server, subprocess
class Handler(http.server.SimpleHTTPRequestHandler):
    def do_POST(self):
        subprocess.Popen(["sleep", "2999"])
        self.do_GET()
http.server.HTTPServer(("127.0.0.1", 8888), Handler).serve_forever()
"""


def apply(settings):
    return run("--limit=t1", "--tags=container", **settings)


@pytest.fixture
def server():
    assert (apply(LEFT | {"swift_container_smoke_test": False}).code, apply(RIGHT).code) == (0, 0)


@pytest.mark.full
def test_a_job_that_a_server_starts_later_defers_a_rollout():
    notebook = {
        "swift_container_name": "notebook",
        "swift_container_command": ["python", "-c", NOTEBOOK],
        "swift_container_ready_url": "http://127.0.0.1:8888",
    }
    assert apply(notebook).states == {"t1": "ok"}
    sh("t1", "curl -fsS --max-time 10 -X POST http://127.0.0.1:8888")
    child = Job("t1", int(sh("t1", "pgrep -xf 'sleep 2999'")))
    before = child.identity(), identity("t1", "notebook")
    outcome = play("rollout", "--limit=t1", **notebook | new_release())
    assert (outcome.code, outcome.states) == (0, {"t1": "deferred"})
    assert (child.identity(), identity("t1", "notebook")) == before


@pytest.mark.full
def test_two_containers_see_their_own_gpus_and_one_is_switched_while_the_other_is_busy():
    assert "would belong both to this container and to swift" in apply(RIGHT).rows["t1"].text
    assert (apply(LEFT).code, apply(RIGHT).code) == (0, 0)
    seen = [sh("t1", f"docker exec {name} ls /dev/dri").split() for name in ("swift", "serve")]
    assert seen == [
        ["card1", "card2", "card3", "card4", "renderD128", "renderD129", "renderD130", "renderD131"],
        ["card7", "card8", "renderD134", "renderD135"],
    ]
    release = new_release()
    with job("t1", "swift", "/dev/dri/renderD128"):
        assert (apply(RIGHT | release).states, apply(LEFT | release).states) == ({"t1": "ok"}, {"t1": "deferred"})
    assert runs("t1", release, "serve")
    with job("t1", device="/dev/dri/renderD135"):
        assert apply(RIGHT).states == {"t1": "deferred"}


@pytest.mark.full
def test_a_server_that_never_gets_ready_is_reverted(server):
    before = identity("t1", "serve")
    outcome = apply(RIGHT | {"swift_container_command": "swift deploy --port 8101", "swift_container_ready_timeout": 2})
    assert (outcome.states, identity("t1", "serve")[:2]) == ({"t1": "reverted"}, before[:2])


@pytest.mark.full
def test_compose_extends_the_generated_file(server):
    assert apply(RIGHT | {"swift_container_env": {"PRICE": "$5 ${HOME}"}}).code == 0
    project = {
        "model": {"extends": {"file": "/var/lib/metax-fleet/compose/serve.yml", "service": "serve"}},
        "database": {"image": "172.29.77.2:5000/lab/swift:1", "network_mode": "host", "init": True},
    }
    project["database"]["command"] = ["python", "-m", "http.server", "8200"]
    sh(
        "t1",
        f"docker stop serve; mkdir -p /root/app; echo '{json.dumps({'services': project})}' >/root/app/compose.yml",
    )
    sh("t1", "cd /root/app && docker compose up -d")
    for port in (8100, 8200):
        sh("t1", f"curl -fsS --retry 10 --retry-connrefused --retry-delay 1 http://127.0.0.1:{port}")
    ours, theirs = inspect("t1", "serve"), inspect("t1", "app-model-1")
    assert "PRICE=$5 ${HOME}" in theirs["Config"]["Env"]
    for key in ("Devices", "Privileged", "IpcMode", "UTSMode", "Ulimits", "GroupAdd", "ShmSize", "Init"):
        assert theirs["HostConfig"][key] == ours["HostConfig"][key], key


@pytest.mark.full
def test_a_command_that_ends_at_once_is_reverted_and_one_that_crashes_in_a_loop_is_replaced(server):
    before = identity("t1", "serve")
    outcome = apply(RIGHT | {"swift_container_command": ["sh", "-c", "echo no such model >&2; exit 3"]})
    assert (outcome.states, identity("t1", "serve")[:2]) == ({"t1": "reverted"}, before[:2])
    assert ("last output is: no such model" in outcome.rows["t1"].text, running("t1")) == (True, ["serve", "swift"])

    fragile = "if [ -e output/broken ]; then sleep 2; exit 3; fi; exec swift deploy --port 8100"
    assert apply(RIGHT | {"swift_container_command": ["sh", "-c", fragile]}).code == 0
    sh("t1", "touch /srv/swift/output/broken; docker restart serve")
    wait_for("the loop", lambda: inspect("t1", "serve")["RestartCount"] > 1, 60)
    assert (apply(RIGHT).states, running("t1")) == ({"t1": "ok"}, ["serve", "swift"])


@pytest.mark.full
def test_a_volume_that_hides_swift_is_refused():
    before = identity("t1")
    outcome = apply({"swift_container_volumes": ["/srv/work:/workspace"]})
    assert (outcome.code, "would hide ms-swift" in outcome.rows["t1"].text, identity("t1")) == (2, True, before)
