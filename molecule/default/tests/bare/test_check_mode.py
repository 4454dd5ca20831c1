"""What only looks leaves bare nodes bare."""

import pytest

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
