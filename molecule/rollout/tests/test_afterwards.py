"""Rollback, prune and decommission."""

import re

import pytest

from lab import fleet
from tests.support.fleet import faults, inspect, job, node, play, run, sh
from tests.support.releases import BAD_SETTINGS, identity, new_release, runs

pytestmark = pytest.mark.usefixtures("converged")
NODES = ["n1", "n2", "n3"]
DOWNLOAD, CACHES = "/root/.cache/huggingface", "/root/.cache/pip /root/.metax/shadercache /root/mxlog"


def containers(name):
    return set(sh(name, "docker ps -a --no-trunc --format '{{.ID}}'").split())


@pytest.mark.full
def test_rollback_needs_no_registry_does_not_toggle_and_is_not_undone():
    good, bad = new_release(), new_release()
    assert play("rollout", **good).code == 0
    sh("n1", "docker exec swift sh -c 'echo precious >/root/notes'")
    assert play("rollout", "--limit=n1,n2", **bad).code == 0
    never_switched, mirror = identity("n3"), fleet.container_of("mirror")
    mirror.kill()
    try:
        with job("n2", "swift"):
            first = play("rollback")
        restored = identity("n1")
        with faults("n2", "link-down"):
            second = play("rollback")
        nightly = run(**bad)
    finally:
        mirror.start()
    assert (first.code, first.states) == (0, {"n1": "ok", "n2": "deferred", "n3": "ok"})
    assert "is back on release" in second.rows["n2"].text, "an unhealthy node is rolled back too"
    assert (nightly.code, set(nightly.states.values())) == (0, {"rejected"})
    assert sh("n1", "docker exec swift cat /root/notes") == "precious"
    assert (identity("n1"), identity("n3")) == (restored, never_switched)
    assert all(runs(name, good) for name in NODES)

    mark = re.search(r"swift_container_accept_releases=(\w+)", nightly.output)[1]
    assert play("rollout", swift_container_accept_releases=mark, **bad).code == 0
    assert all(runs(name, bad) for name in NODES)


@pytest.mark.full
def test_a_restored_container_is_verified_by_its_own_settings():
    old, remount = inspect("n1", "swift")["Id"], "mount -o remount,size={} /dev/shm"
    bad = {
        "swift_container_shm_size": "200G",
        "swift_container_verify_command": ["printenv", "RELEASE"],
    } | new_release()
    sh("n1", remount.format("200G"))
    try:
        assert play("rollout", "--limit=n1", **bad).states == {"n1": "ok"}
    finally:
        sh("n1", remount.format("100G"))
    since = sh("n1", "date +%s.%N")
    outcome = play("rollback", "--limit=n1", **bad)
    assert (outcome.code, outcome.states, identity("n1")[:2]) == (0, {"n1": "ok"}, (old, True))
    events = sh("n1", f"docker events --since {since} --until $(date +%s.%N) --filter container={old}")
    assert ("torch.cuda.device_count()" in events, "printenv" in events) == (True, False)


def test_the_way_out_works_beside_bad_settings_that_it_does_not_use():
    old, hold = inspect("n1", "swift")["Id"], node("n1").file("/var/lib/metax-fleet/hold.json")
    assert run("--limit=n1", "--tags=container", **new_release()).code == 0
    assert (play("hold", "--limit=n1", metax_hold_reason="typo", **BAD_SETTINGS).code, hold.exists) == (0, True)
    assert (play("unhold", "--limit=n1", **BAD_SETTINGS).code, hold.exists) == (0, False)
    assert (play("rollback", "--limit=n1", **BAD_SETTINGS).code, identity("n1")[:2]) == (0, (old, True))


def test_prune_removes_a_container_that_is_two_releases_old():
    oldest = inspect("n1", "swift")["Id"]
    for _ in range(2):
        assert run("--limit=n1", "--tags=container", **new_release()).code == 0
    before = containers("n1")
    assert play("prune", "--limit=n1").states == {"n1": "ok"}
    assert (len(before), containers("n1")) == (3, before - {oldest})


@pytest.mark.full
def test_prune_keeps_what_is_current_previous_staged_foreign_or_written_in():
    ids = {}
    for role, command in [
        ("written", f"mkdir -p {DOWNLOAD}/hub && echo 1 | tee {DOWNLOAD}/hub/a {DOWNLOAD}/b /tmp/result"),
        (
            "scratch",
            f"for at in {CACHES}; do mkdir -p $at; echo 1 >$at/x; done; mkdir /tmp/y; touch /tmp/x output/kept",
        ),
        ("previous", "true"),
    ]:
        ids[role] = inspect("n1", "swift")["Id"]
        sh("n1", f"docker exec swift sh -c '{command}'")
        assert run("--limit=n1", "--tags=container", **new_release()).code == 0
    ids["current"] = inspect("n1", "swift")["Id"]
    ids["foreign"] = sh("n1", "docker commit swift copy >/dev/null; docker create copy")
    with job("n1", "swift"):
        before = containers("n1")
        run("--limit=n1", "--tags=container", **new_release())
        (ids["staged"],) = containers("n1") - before
        assert play("prune", "--limit=n1").states == {"n1": "deferred"}
    preview = play("prune", "--limit=n1", "--check")
    assert re.search(r"remove container swift-\S+, \d+ MiB", preview.rows["n1"].text)
    assert containers("n1") == before | {ids["staged"]}

    outcome = play("prune", "--limit=n1")
    assert (outcome.code, f"has files: {DOWNLOAD}, /tmp/result" in outcome.rows["n1"].text) == (0, True)
    assert f"with {', '.join(CACHES.split())}, __pycache__, empty temporary files" in outcome.rows["n1"].text
    assert [role for role in ids if ids[role] not in containers("n1")] == ["scratch"]
    names = [inspect("n1", ids[role])["Name"][1:] for role in ("written", "previous", "current")]
    assert play("prune", "--limit=n1", metax_prune_containers=names).code == 0
    assert [role for role in ids if ids[role] not in containers("n1")] == ["written", "scratch"]
    assert node("n1").file("/srv/swift/output/kept").exists


def test_decommission_takes_named_idle_hosts_and_spares_their_data(tmp_path):
    def decommission(**variables):
        return play("decommission", metax_bundle_folder=str(tmp_path), **variables)

    before = {name: containers(name) for name in NODES}
    sh("n3", "docker exec swift touch /root/mine output/checkpoint")
    assert decommission().code == 2
    with job("n2", "swift"):
        outcome = decommission(metax_decommission_hosts="n2,n3")
    assert outcome.states == {"n1": "skipped", "n2": "deferred", "n3": "failed"}
    assert "has files" in outcome.rows["n3"].text
    assert {name: containers(name) for name in NODES} == before

    named = sh("n3", "docker ps -a --format '{{.Names}}'").split()
    assert decommission(metax_decommission_hosts="n3", metax_prune_containers=named).code == 0
    assert {name: containers(name) for name in NODES} == before | {"n3": set()}
    assert sorted(sh("n3", "find /srv/swift /var/lib/metax-fleet -type f").split()) == [
        "/srv/swift/output/checkpoint",
        "/var/lib/metax-fleet/audit.log",
        "/var/lib/metax-fleet/docker.json",
        "/var/lib/metax-fleet/driver-holds.json",
        "/var/lib/metax-fleet/repositories.json",
    ]
