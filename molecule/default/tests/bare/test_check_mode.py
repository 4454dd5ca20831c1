"""Runs after `site.yml --check` on bare nodes."""

import pytest

from tests.support.fleet import node, sh

NODES = ["gpu1", "gpu2", "gpu3"]


@pytest.mark.parametrize("name", NODES)
def test_check_mode_left_the_node_bare(name):
    made = ["/opt/mxdriver", "/dev/mxcd", "/etc/docker/daemon.json", "/var/lib/metax-fleet", "/srv/swift"]
    assert [path for path in made if node(name).file(path).exists] == []
    assert sh(name, "find /etc -name 'gpufleet-*'") == ""
    assert "/dev/shm" not in sh(name, "cat /etc/fstab")


def test_only_one_node_lacks_docker():
    assert [name for name in NODES if not node(name).file("/usr/sbin/dockerd").exists] == ["gpu2"]


@pytest.mark.parametrize("name", NODES)
def test_nodes_have_no_route_out(name):
    assert sh(name, "ip route show default") == ""
