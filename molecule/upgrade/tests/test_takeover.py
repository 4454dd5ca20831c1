"""This checkout takes over a fleet from release 0.1.0."""

import json

import pytest

from tests.releases import checkout
from tests.releases.old_fleet import FIRST, SECOND, live_on_0_1_0
from tests.support.fleet import inspect, play, run, sh
from tests.support.jobs import train, trainers
from tests.support.releases import runs

NODES = ["builds", "trains"]
pytestmark = pytest.mark.skipif(
    not checkout.in_history(),
    reason=f"0.1.0 is taken from the commit {checkout.COMMIT}, which this tree's history lacks",
)


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return live_on_0_1_0(tmp_path_factory.mktemp("collections"))


def belongings(name):
    containers = json.loads(sh(name, "docker inspect $(docker ps -aq)"))
    files = "find /var/lib/metax-fleet -type f ! -name audit.log ! -path '*/context/*' -exec sha256sum {} + | sort -k2"
    return {
        "containers": {item["Id"]: (item["Name"], item["State"], item["Config"]) for item in containers},
        "images": sh(name, "docker images --no-trunc --format '{{.Repository}}:{{.Tag}} {{.ID}}' | sort"),
        "files": sh(name, files).splitlines(),
        "packages": sh(name, "dpkg-query -W; apt-mark showhold"),
        "engine": sh(name, "pidof dockerd"),
    }


def test_nothing_is_rebuilt_switched_or_lost_and_the_old_rollout_can_be_taken_back(old):
    before, ranks = [belongings(name) for name in NODES], trainers("trains")
    assert ranks
    outcome = run(**SECOND)
    assert (outcome.code, outcome.changes, outcome.states) == (0, 0, dict.fromkeys(NODES, "ok"))
    assert [belongings(name) for name in NODES] == before

    status = play("status", **SECOND)
    assert (status.code, status.states["builds"]) == (0, "ok")
    assert "held by ops" in status.rows["trains"].text
    assert "finished at step 20/20" in train("finished", "--limit=trains", action="watch").rows["trains"].text
    assert "running at step" in train("running", "--limit=trains", action="watch", wait=False).rows["trains"].text
    assert trainers("trains") == ranks
    assert "stopped at step" in train("running", "--limit=trains", action="stop").rows["trains"].text
    assert trainers("trains") == []

    first = play("rollback", **SECOND)
    assert (first.states, "new riser" in first.rows["trains"].text) == ({"builds": "ok", "trains": "deferred"}, True)
    assert play("unhold", "--limit=trains").changes == 1
    assert play("rollback", **SECOND).states == dict.fromkeys(NODES, "ok")
    for name, had in zip(NODES, before, strict=True):
        assert (runs(name, FIRST), inspect(name, "swift")["Id"] in had["containers"]) == (True, True)
    assert sh("trains", "docker exec swift cat /root/notes") == "precious"

    back = old(playbook="playbooks/status.yml", **FIRST)
    assert (back.code, back.states) == (0, dict.fromkeys(NODES, "ok")), "0.1.0 must still read what was written since"


def test_the_old_builder_builds_the_next_image_and_a_node_stages_it(old):
    next_image = {"swift_image_pins": {"python": "3.13", "swift": "v4.4.2"}, "swift_image_ref": ""}
    container = inspect("trains", "swift")["State"]
    assert play("build", "--limit=builds", **next_image).states == {"builds": "ok"}
    assert play("stage", "--limit=trains", **next_image).states == {"trains": "ok"}
    built, staged = (inspect(name, "swift:v4.4.2-with-metax-base")["Id"] for name in NODES)
    assert (staged, inspect("trains", "swift")["State"]) == (built, container)
    assert sh("trains", "find /var/lib/metax-fleet -name build.log") == ""
