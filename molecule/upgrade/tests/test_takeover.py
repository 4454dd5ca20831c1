"""This checkout takes over a fleet from release 0.1.0."""

import json

import pytest

from tests.releases import checkout
from tests.releases.old_fleet import FIRST, SECOND, live_on_0_1_0
from tests.support.fleet import inspect, job, play, run, sh
from tests.support.jobs import listed, train, trainers, wait_for_checkpoint
from tests.support.releases import runs

NODES = ["builds", "trains"]
OFFER = "To take it, set swift_image_revision: 2"
pytestmark = pytest.mark.skipif(
    not checkout.in_history(),
    reason=f"0.1.0 is taken from the commit {checkout.COMMIT}, which this tree's history lacks",
)


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return live_on_0_1_0(tmp_path_factory.mktemp("collections"))


def said(outcome):
    return " ".join(outcome.output.split())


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


def test_nothing_is_rebuilt_switched_or_lost_and_the_old_rollout_can_be_taken_back(old, tmp_path):
    before, ranks = [belongings(name) for name in NODES], trainers("trains")
    assert ranks
    outcome = run(**SECOND)
    assert (outcome.code, outcome.changes, outcome.states) == (0, 0, dict.fromkeys(NODES, "ok"))
    assert [belongings(name) for name in NODES] == before
    assert said(outcome).count(OFFER) == 1

    status = play("status", **SECOND)
    assert (status.code, status.states["builds"]) == (0, "ok")
    assert "held by ops" in status.rows["trains"].text
    assert "finished at step 20/20" in train("finished", "--limit=trains", action="watch").rows["trains"].text
    assert "running at step" in train("running", "--limit=trains", action="watch", wait=False).rows["trains"].text
    assert trainers("trains") == ranks
    jobs = listed(tmp_path)[1]
    assert {name: job["state"] for name, job in jobs.items()} == {"running": "running", "finished": "succeeded"}
    assert jobs["running"]["owner"]
    wait_for_checkpoint("trains", "running", 10, "/srv/swift/output")
    assert "stopped at step" in train("running", action="stop").rows["trains"].text
    assert trainers("trains") == []
    resumed = train("running", action="resume", wait=False, metax_force_hosts=["trains"])
    assert ("Resuming from checkpoint-" in resumed.output, bool(trainers("trains"))) == (True, True)
    assert (train("running", action="stop").code, trainers("trains")) == (0, [])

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


def test_an_added_node_gets_the_fleets_revision_until_the_next_one_is_named(old, tmp_path):
    (tmp_path / "more.yml").write_text("metax_gpu: {hosts: {added: }}")
    grown, both = ("-i", tmp_path / "more.yml"), "--limit=builds,added"
    fleet = {"swift_container_env": {"RELEASE": 3}}
    assert play("rollout", "--limit=builds", **fleet).states == {"builds": "ok"}

    def images():
        return [inspect(name, "swift")["Config"]["Image"] for name in ("builds", "added")]

    first = inspect("builds", "swift")["Config"]["Image"]
    assert f"/{first}" in play("status", *grown, "--limit=added", **fleet).rows["added"].text
    added = run(*grown, "--limit=added", **fleet)
    assert (added.states, images(), said(added).count(OFFER)) == ({"added": "ok"}, [first] * 2, 1)
    again = run(*grown, both, **fleet)
    assert (again.changes, said(again).count(OFFER)) == (0, 1)

    second = fleet | {"swift_image_revision": 2}
    assert play("build", *grown, "--limit=builds", **second).code == play("stage", *grown, both, **second).code == 0
    assert (run(*grown, both, **fleet).states, images()) == ({"builds": "ok", "added": "ok"}, [first] * 2)
    planned = said(play("rollout", *grown, both, "--check", **second))
    assert "mamba-ssm 2.2.4+metax3.8.0.7torch2.10 to 2.2.4+metax3.7.0.7torch2.8" in planned
    assert ("adds deepspeed 0.16.5+maca3.5.3.15, libgl1 (deb)" in planned, images()) == (True, [first] * 2)

    with job("builds", "swift"):
        rolled = play("rollout", *grown, both, **second)
        assert (rolled.states, OFFER in said(rolled)) == ({"builds": "deferred", "added": "ok"}, False)
        compared = said(play("status", *grown, both, metax_compare_images=True, **fleet))
        assert "Package deepspeed: absent on builds; 0.16.5+maca3.5.3.15 on added" in compared
    mixed = images()
    assert (run(*grown, both, **fleet).code, images()) == (0, mixed), "without the variable each keeps what it runs"
    assert play("rollout", *grown, both, **second).states == {"builds": "ok", "added": "ok"}
    assert images() == [mixed[1]] * 2 != [first] * 2
