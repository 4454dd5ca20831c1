"""Who is left alone."""

import json
import re

import pytest

from tests.support.fleet import faults, finish, inspect, job, play, run, sh, start
from tests.support.releases import identity, new_release, runs, sprung, trap

pytestmark = pytest.mark.usefixtures("converged")
OTHER_IMAGE = {"swift_image_ref": "{{ lab_images }}/sglang:0.5.10-maca.ai3.7.1.12-torch2.8-py312-ubuntu22.04-amd64"}


def test_staging_beside_a_job_brings_the_image_and_touches_no_container():
    before = identity("n1"), sh("n1", "docker ps -aq")
    assert "sglang" not in sh("n1", "docker images")
    with job("n1", "swift"):
        outcome = play("stage", "--limit=n1", **OTHER_IMAGE)
    assert (outcome.code, "sglang" in sh("n1", "docker images")) == (0, True)
    assert (identity("n1"), sh("n1", "docker ps -aq")) == before


def test_a_job_outlives_a_new_image_and_a_new_environment_and_is_switched_afterwards():
    before, release = identity("n1"), new_release()
    with job("n1", "swift"):
        for variables in (OTHER_IMAGE, OTHER_IMAGE | release):
            outcome = run(**variables)
            assert (outcome.code, outcome.states) == (0, {"n1": "deferred", "n2": "ok", "n3": "ok"})
            assert re.findall(r"^(Canary|Batch): (.*)", outcome.output, re.M) == [("Canary", "n2"), ("Batch", "n3")]
            assert "container swift runs python3" in outcome.rows["n1"].text
    assert identity("n1") == before
    assert "sglang" in sh("n1", "docker images"), "a busy node is staged too"
    assert play("rollout", **OTHER_IMAGE | release).states["n1"] == "ok"
    assert all(runs(name, release) and "sglang" in inspect(name, "swift")["Config"]["Image"] for name in ("n1", "n2"))


@pytest.mark.full
def test_a_job_without_a_gpu_one_outside_and_one_beside_a_hung_mx_smi_all_count_under_tags():
    before = [identity(name) for name in ("n1", "n2", "n3")]
    with job("n1", "swift", device=None), job("n2"), job("n3", "swift"), faults("n3", "smi-hang"):
        outcome = run("--tags=container", metax_smi_timeout=3, **new_release())
    assert (outcome.code, set(outcome.states.values())) == (0, {"deferred"})
    assert "a GPU is held by python3" in outcome.rows["n2"].text
    assert [identity(name) for name in ("n1", "n2", "n3")] == before


@pytest.mark.full
def test_a_job_that_starts_at_the_last_moment_is_spared_and_is_no_passed_canary():
    before, release = identity("n1"), new_release()
    with trap("n1", 1, "before", "wait"):
        process = start("--tags=container", **release)
        sprung("n1")
        with job("n1", "swift", device=None):
            sh("n1", "touch /run/go")
            outcome = finish(process)
    assert (outcome.code, outcome.states) == (0, {"n1": "deferred", "n2": "ok", "n3": "ok"})
    assert re.findall(r"^Canary: (.*)", outcome.output, re.M) == ["n1", "n2"]
    assert identity("n1") == before


@pytest.mark.full
def test_an_unhealthy_node_is_left_and_a_named_busy_one_is_forced():
    release = new_release()
    sh("n2", "docker exec -d swift sleep 600")
    with faults("n1", "link-down"):
        outcome = play("rollout", "--limit=n1,n2", metax_force_hosts="n2", **release)
    assert (outcome.code, outcome.states) == (0, {"n1": "deferred", "n2": "ok"})
    assert "link_down" in outcome.rows["n1"].text
    assert [runs(name, release) for name in ("n1", "n2")] == [False, True]


@pytest.mark.full
def test_a_pool_waits_for_a_peer_that_limit_leaves_out():
    release = new_release() | {"metax_pool": "big"}
    with job("n3", "swift"):
        outcome = play("rollout", "--limit=n1", **release)
    assert (outcome.code, outcome.states) == (0, {"n1": "deferred"})
    assert "pool big waits for n3 (busy: container swift runs python3" in outcome.rows["n1"].text
    others = identity("n2"), identity("n3")
    outcome = play("rollout", "--limit=n1", **release)
    assert (outcome.code, outcome.states, runs("n1", release)) == (0, {"n1": "ok"}, True)
    assert (identity("n2"), identity("n3")) == others


@pytest.mark.full
def test_a_hold_stays_until_unhold():
    assert play("hold", "--limit=n1").code == 2
    assert play("hold", "--limit=n1", metax_hold_reason="新 riser; $(id)", metax_operator="night shift").code == 0
    release = new_release()
    held = run("--limit=n1", **release)
    assert re.search(r"held by night shift since 20.*: 新 riser; \$\(id\)", held.rows["n1"].text)
    assert not runs("n1", release)
    assert play("unhold", "--limit=n1").changes == 1
    events = [json.loads(line) for line in sh("n1", "tail -2 /var/lib/metax-fleet/audit.log").splitlines()]
    assert [(item["event"], item["who"] == "night shift") for item in events] == [("hold", True), ("unhold", False)]
    assert play("rollout", "--limit=n1", **release).states == {"n1": "ok"}


@pytest.mark.full
def test_damaged_or_newer_state_blocks_the_work_and_is_never_overwritten():
    files = {
        "n1": ("containers/swift.json", '{"format": 1, "data": {"previous": 7}}'),
        "n2": ("lock.json", '{"format": 2, "data": {}}'),
        "n3": ("hold.json", "{"),
    }
    before = [identity(name) for name in files]
    for name, (path, text) in files.items():
        sh(name, f"printf %s '{text}' >/var/lib/metax-fleet/{path}")
    for playbook in ("rollout", "rollback", "prune"):
        outcome = play(playbook, metax_force_hosts="n1,n2,n3", **new_release())
        assert (outcome.code, set(outcome.states.values())) == (2, {"failed"})
        assert [path in outcome.rows[name].text for name, (path, _) in files.items()] == [True] * 3
    assert [sh(name, f"cat /var/lib/metax-fleet/{path}") for name, (path, _) in files.items()] == [
        text for _, text in files.values()
    ]
    assert [identity(name) for name in files] == before
