"""What site.yml does on converged nodes that are in use, broken or changed by hand."""

import json

import pytest

from lab import fleet
from lab.waiting import wait_for
from tests.support import stages
from tests.support.fleet import faults, inspect, job, node, play, run, sh
from tests.support.releases import running

FULL = pytest.mark.full
pytestmark = pytest.mark.usefixtures("converged")


@pytest.fixture
def second():
    """A first launch beside the running container, under another name."""
    return lambda **more: run("--limit", "gpu1", "--tags", "container", swift_container_name="second", **more)


def test_check_mode_on_converged_nodes_plans_nothing():
    outcome = run("--check", "--diff")
    assert (outcome.code, outcome.changes, set(outcome.states.values())) == (0, 0, {"ok"})


def test_a_converged_run_changes_nothing_and_asks_each_node_once():
    outcome = run("-vvv")
    assert (outcome.code, outcome.changes, outcome.states) == (0, 0, dict.fromkeys(["gpu1", "gpu2", "gpu3"], "ok"))
    assert outcome.calls == 3


@stages.at_risk("gpu1")
def test_changes_of_every_kind_leave_a_job_alone():
    before = inspect("gpu1", "swift")
    engine = sh("gpu1", "cp /etc/docker/daemon.json /run/daemon.json; pidof dockerd")
    sh("gpu1", """sed -i '1s/{/{"max-concurrent-uploads": 7,/' /etc/docker/daemon.json""")
    with job("gpu1", "swift"):
        outcome = run(
            "-vvv",
            "--limit=gpu1",
            metax_driver_version="3.9.0",
            docker_host_daemon_options={"log-level": "warn", "insecure-registries": ["172.29.77.2:5001"]},
            swift_image_pins={"swift": "v4.4.2"},
            swift_container_env={"MCCL_DEBUG": "INFO"},
        )
    assert (outcome.code, outcome.states) == (0, {"gpu1": "deferred"})
    for expected in ("container swift runs python", "3.9.0 is wanted", "restart for log-level"):
        assert expected in outcome.rows["gpu1"].text
    after = inspect("gpu1", "swift")
    assert (after["Id"], after["State"]["StartedAt"]) == (before["Id"], before["State"]["StartedAt"])
    assert sh("gpu1", "pidof dockerd") == engine
    assert "v4.4.2" not in sh("gpu1", "docker images")
    config = json.loads(sh("gpu1", "cat /etc/docker/daemon.json"))
    assert (config["max-concurrent-uploads"], len(config["insecure-registries"])) == (7, 2)

    sh("gpu1", "cp /run/daemon.json /etc/docker/daemon.json; systemctl restart docker")
    assert run("--limit=gpu1").states == {"gpu1": "ok"}


def test_a_strangers_container_is_never_touched(second):
    sh("gpu1", "docker commit --pause=false swift copy && docker run -d --network host --name second copy")
    before = inspect("gpu1", "second")
    outcome = second()
    assert outcome.code != 0
    assert "this collection did not make" in outcome.rows["gpu1"].text
    assert inspect("gpu1", "second") == before


@FULL
def test_a_first_launch_beside_a_job_is_verified_only_later(second):
    marker = {"swift_container_verify_command": ["touch", "output/tested"], "swift_container_env": {"TOKEN": "s3cret"}}
    with job("gpu1", device="/dev/dri/renderD130"):
        outcome = run("-vvv", "--limit=gpu1", "--tags=container", swift_container_name="second", **marker)
    assert (outcome.code, outcome.states) == (0, {"gpu1": "unverified"})
    assert "a GPU is held by python3" in outcome.rows["gpu1"].text
    assert "s3cret" not in outcome.output
    assert running("gpu1") == ["second", "swift"]
    assert not node("gpu1").file("/srv/swift/output/tested").exists
    assert second(**marker).states == {"gpu1": "ok"}
    assert node("gpu1").file("/srv/swift/output/tested").exists


@pytest.mark.parametrize(
    ("fault", "variables", "cause"),
    [
        ("compute-wrong", {}, "GPU 6 computed"),
        pytest.param("compute-hang", {"swift_container_verify_timeout": 3}, "did not end within 3 s", marks=FULL),
        pytest.param("unbound-gpu", {}, "sees 7 of 8 GPUs", marks=FULL),
        pytest.param("warm", {"swift_container_shm_size": "200G"}, "in the container has 102400 MiB", marks=FULL),
    ],
)
def test_a_launch_that_fails_verification_does_not_take_the_name(second, fault, variables, cause):
    with faults("gpu1", fault):
        outcome = second(**variables)
    assert outcome.code != 0
    assert cause in outcome.rows["gpu1"].text
    assert running("gpu1") == ["swift"]


def test_sick_nodes_fail_while_the_others_finish():
    with faults("gpu1", "lost-gpu"), faults("gpu2", "smi-hang"), faults("gpu3", "warm", "smi-2.2.6"):
        outcome = run(metax_smi_timeout=3)
    assert outcome.code != 0
    assert outcome.states == {"gpu1": "failed", "gpu2": "failed", "gpu3": "degraded"}
    assert "7 GPUs are on the PCI bus" in outcome.rows["gpu1"].text
    assert "did not answer within 3 s" in outcome.rows["gpu2"].text


@FULL
@stages.at_risk("gpu2", "gpu3")
def test_drift_in_each_thing_that_the_roles_own_is_mended():
    common = """docker exec swift touch /root/notes; docker stop swift
        docker rmi -f $(docker images swift --format 'swift:{{.Tag}}')
        mount -o remount,size=1G /dev/shm; sed -i /shm/d /etc/fstab; rm /var/lib/metax-fleet/compose/*
        sed -i 's/"live-restore": true/"live-restore": false/' /etc/docker/daemon.json"""
    damage = {
        "gpu2": "cd /etc/apt/sources.list.d; rm *-docker.list; echo >>gpufleet-metax-driver.list; apt-mark unhold mxfw",
        "gpu3": "rm /etc/yum.repos.d/gpufleet-*; sed -i /excludepkgs/d /etc/dnf/dnf.conf",
    }
    look = """cat /etc/docker/daemon.json /etc/fstab /etc/dnf/dnf.conf 2>&1
        cat /etc/apt/sources.list.d/gpufleet-* /etc/yum.repos.d/gpufleet-* 2>&1
        apt-mark showhold 2>&1; df --output=size /dev/shm; docker images swift --format '{{.Tag}}' | sort
        docker ps --format '{{.ID}} {{.Names}}'; ls /var/lib/metax-fleet/compose"""
    before = {name: sh(name, look) for name in damage}
    for name in damage:
        sh(name, f"{common}; {damage[name]}")
    assert run("--limit=gpu2,gpu3").states == dict.fromkeys(damage, "ok")
    assert {name: sh(name, look) for name in damage} == before
    assert sh("gpu3", "docker exec swift ls /root/notes") == "/root/notes"


@FULL
@stages.at_risk("gpu2")
def test_shm_a_hold_and_the_container_come_back_after_a_restart_of_the_node():
    play("hold", "--limit=gpu2", metax_hold_reason="restart")
    fleet.container_of("gpu2").restart(timeout=60)
    shm = "docker exec swift df -B1G --output=size /dev/shm"
    command = ["timeout", "20", *shm.split()]
    wait_for("the container", lambda: fleet.container_of("gpu2").exec_run(command).exit_code == 0, 120)
    assert sh("gpu2", shm).split()[-1] == "100"
    wait_for("SSH", lambda: fleet.container_of("gpu2").exec_run("systemctl is-active ssh").exit_code == 0, 60)
    assert "no longer held" in play("unhold", "--limit=gpu2").rows["gpu2"].text
