"""What only looks leaves bare nodes bare."""

import pytest

from lab import MIRROR_ADDRESS
from tests.support import stages
from tests.support.fleet import node, play, run, sh

NODES = ["gpu1", "gpu2", "gpu3"]


@pytest.fixture(autouse=True)
def nodes():
    stages.left_bare()


@stages.at_risk()
def test_check_mode_leaves_the_nodes_bare():
    outcome = run("--check")
    assert (outcome.code, outcome.states) == (0, dict.fromkeys(NODES, "planned"))
    made = ["/opt/mxdriver", "/dev/mxcd", "/etc/docker/daemon.json", "/var/lib/metax-fleet", "/srv/swift"]
    for name in NODES:
        assert [path for path in made if node(name).file(path).exists] == []
        assert sh(name, "find /etc -name 'gpufleet-*'") == ""
        assert "/dev/shm" not in sh(name, "cat /etc/fstab")


def test_only_one_node_lacks_docker():
    assert [name for name in NODES if not node(name).file("/usr/sbin/dockerd").exists] == ["gpu2"]


@pytest.mark.parametrize("name", NODES)
def test_nodes_have_no_route_out(name):
    assert sh(name, "ip route show default") == ""


@stages.at_risk()
def test_preflight_and_status_work_on_bare_nodes_and_change_nothing():
    snapshot = "find /etc /opt /usr/local /var/cache /var/lib/apt /var/lib/dnf -type f -printf '%p %T@\\n' 2>&1 | cksum"
    before = [sh(name, snapshot) for name in NODES]
    preflight, status = play("preflight"), play("status")
    assert (preflight.code, preflight.states) == (0, dict.fromkeys(NODES, "ok"))
    assert "site.yml will grow it to 100G" in preflight.output
    assert (status.code, status.states) == (0, dict.fromkeys(NODES, "pending"))
    assert "pending: install docker-ce" in status.rows["gpu2"].text
    assert [sh(name, snapshot) for name in NODES] == before


def test_preflight_names_each_address_that_a_node_would_need_and_cannot_reach():
    closed = f"{MIRROR_ADDRESS}:9"
    names = ["metax_repository_url", "docker_host_repository_url", "swift_image_pypi_url", "swift_image_github_url"]
    dead = dict.fromkeys([*names, "swift_image_cu_bridge_url"], f"http://{closed}") | {
        "swift_image_base_registry": closed
    }
    outcome = play("preflight", **dead)
    reasons = {name: row.text.partition("->")[0] for name, row in outcome.rows.items()}
    named = {name: {variable for variable in dead if variable in text} for name, text in reasons.items()}
    # Only gpu2 lacks Docker, and only the full mode of gpu3 fetches cu-bridge.
    assert {name: set(dead) - found for name, found in named.items()} == {
        "gpu1": {"docker_host_repository_url", "swift_image_cu_bridge_url"},
        "gpu2": {"swift_image_cu_bridge_url"},
        "gpu3": {"docker_host_repository_url"},
    }
    assert outcome.states == dict.fromkeys(NODES, "failed")


@pytest.mark.full
def test_preflight_names_a_version_a_package_and_an_image_that_are_not_on_offer():
    missing = {"metax_driver_version": "3.1", "metax_driver_build_packages": "dkms,absent"}
    outcome = play("preflight", **missing, swift_image_ref=f"{MIRROR_ADDRESS}:5000/lab/swift:absent")
    said = ("3 obstacles", "metax-driver 3.1 is not on offer", "absent is not on offer", "Check swift_image_ref")
    assert [(name, words) for name in NODES for words in said if words not in outcome.rows[name].text] == []
