"""The life of a node, on each suite."""

import json
import re

import pytest

from tests.support import stages
from tests.support.delivery import NEW_SWIFT, layers
from tests.support.fleet import inspect, job, node, play, run, sh
from tests.support.monitor import metrics, wait_for_metric
from tests.support.releases import identity, running

# docs/hosts.md gives these. forky is Debian's testing suite, so its row has to follow from time to time.
VERSIONS = {
    "bullseye": {"python": "3.9", "apt-get": "2.2", "docker": "20.10", "store": "overlay2"},
    "trixie": {"python": "3.13", "dnf": "4.23", "docker": "26.1", "store": "overlay2"},
    "forky": {"python": "3.14", "dnf": "5.4", "docker": "28.5", "store": "overlayfs"},
}
NODES = list(VERSIONS)


def everywhere(state):
    return 0, dict.fromkeys(NODES, state)


def test_check_mode_leaves_the_nodes_bare():
    stages.left_bare()
    files = "find /etc /opt /srv /var/lib/metax-fleet -type f -printf '%p %T@\\n' 2>&1 | cksum"
    before = [sh(name, files) for name in NODES]
    with stages.at_risk():
        outcome = run("--check")
        assert (outcome.code, outcome.states) == everywhere("planned")
        assert [sh(name, files) for name in NODES] == before


@pytest.mark.parametrize("name", NODES)
def test_the_nodes_converge_on_these_versions(converged, name):
    engine = json.loads(sh(name, "docker info --format '{{json .}}'"))
    said = {"python": sh(name, "/usr/bin/python3 --version"), "docker": engine["ServerVersion"]}
    said |= {tool: sh(name, f"{tool} --version") for tool in ("apt-get", "dnf") if node(name).exists(tool)}
    found = {tool: re.search(r"\d+\.\d+", text)[0] for tool, text in said.items()}
    assert found | {"store": engine["Driver"]} == VERSIONS[name]
    assert ("io.containerd.snapshotter" in str(engine["DriverStatus"])) == (name == "forky")
    assert "3.8.0" in sh(name, "rpm -q metax-driver" if "dnf" in found else "dpkg-query -W metax-driver")
    image = inspect(name, "swift")["Config"]["Image"]
    assert (identity(name)[1], layers(name, image)) == (True, layers("forky", image))


def test_forky_limits_open_files_as_docker_29_does(converged):
    image = inspect("forky", "swift")["Config"]["Image"]
    assert sh("forky", f"docker run --rm --network none {image} sh -c 'ulimit -Sn'") == "1024"


def test_a_second_run_changes_nothing(converged):
    # Cleaning up after a rollout removes the registry's container too.
    if "metax-registry" not in running("forky"):
        assert play("build").code == 0
    for args in ([], ["--check"]):
        again = run(*args)
        assert ((again.code, again.states), again.changes) == (everywhere("ok"), 0)


def test_the_monitor_comes_and_goes_on_each_systemd(converged):
    watch = {"metax_monitor_enabled": True, "metax_monitor_interval": 2}
    with stages.at_risk():
        first, again = (run("--tags=monitor", **watch) for _run in range(2))
        assert ((first.code, first.states), again.changes) == (everywhere("ok"), 0)
        for name in NODES:
            with job(name, "swift"):
                wait_for_metric(name, 'metax_node_gate{state="busy"}')
            assert [key for key, value in metrics(name).items() if value and "_failed" in key] == []
        assert run("--tags=monitor").code == 0
        assert ["metax-monitor" in sh(name, "systemctl list-units --all") for name in NODES] == [False] * 3


def test_a_rollout_waits_for_the_jobs_and_can_be_rolled_back(converged):
    assert play("build", **NEW_SWIFT).code == 0
    before = [identity(name) for name in NODES]
    with job("bullseye", "swift"), job("trixie", "swift"), job("forky", "swift"):
        busy = play("rollout", **NEW_SWIFT)
    assert (busy.code, busy.states) == everywhere("deferred")
    assert all("container swift runs python3" in row.text for row in busy.rows.values())
    assert [identity(name) for name in NODES] == before

    idle = play("rollout", **NEW_SWIFT)
    assert (idle.code, idle.states) == everywhere("ok")
    for name in NODES:
        found = inspect(name, "swift")
        assert (found["State"]["Running"], found["Config"]["Labels"]["gpufleet.metax.pin.swift"]) == (True, "v4.4.2")

    back = play("rollback")
    assert (back.code, back.states) == everywhere("ok")
    assert [identity(name)[:2] for name in NODES] == [old[:2] for old in before]
