import json

import pytest

from tests.support.fleet import node, sh

pytestmark = [pytest.mark.usefixtures("converged_once"), pytest.mark.parametrize("name", ["gpu1", "gpu2", "gpu3"])]


def packages(name):
    query = "rpm -qa --qf '%{NAME} %{VERSION}\n'" if name == "gpu3" else "dpkg-query -W"
    return dict(line.split() for line in sh(name, query).splitlines())


def test_the_driver_is_the_images_release_not_the_newest(name):
    installed = packages(name)
    assert (installed["metax-driver"], installed["mxsmt"]) == ("3.8.0.10", "3.8.0")
    assert "mxgvm" not in installed


def test_an_ordinary_user_finds_mx_smi(name):
    assert sh(name, "su - ops -c mx-smi").count("MetaX C500") == 8


def test_an_engine_is_adopted_or_installed(name):
    expected = {"docker.io", "docker-buildx"} if name == "gpu1" else {"docker-ce", "docker-buildx-plugin"}
    engines = {"docker.io", "docker-buildx", "docker-ce", "docker-buildx-plugin"}
    assert engines & set(packages(name)) == expected
    assert node(name).service("docker").is_enabled


def test_the_daemon_options_are_in_force(name):
    info = json.loads(sh(name, "docker info --format '{{json .}}'"))
    assert info["LiveRestoreEnabled"]
    assert "172.29.77.2:5000" in info["RegistryConfig"]["IndexConfigs"]


def test_shm_is_100_gb_now_and_in_fstab(name):
    assert sh(name, "df -B1G --output=size /dev/shm").split()[-1] == "100"
    assert "size=100G" in sh(name, "findmnt --fstab --noheadings --output OPTIONS /dev/shm")
