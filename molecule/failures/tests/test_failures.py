import pytest

from lab import fleet
from lab.waiting import wait_for
from tests.support import stages
from tests.support.fleet import inspect, kill, node, output_of, play, run, sh, start

CAUSES = {
    "no-gpu": ["no MetaX PCI device", "lspci"],
    "dead-repository": ["closed-port cannot be used", "Set metax_driver_repository_url"],
    "stalled-repository": ["/stalled/metax", "No answer within 15 s", "Set metax_repository_url"],
    "no-headers": ["linux-headers-", "kernel headers of the running kernel", "metax_driver_headers_package"],
    "deb-conflict": ["would remove the conflicting runc", "Nothing was removed"],
    "rpm-conflict": ["conflicts with runc", "Nothing was removed"],
    "bad-step": ["Install Megatron-LM", "core_v9.9.9 not found", "build.log"],
}


@pytest.fixture(scope="module")
def outcome():
    """One run over the whole fleet. A test that goes on from there changes only what no other test reads."""
    stages.bare()
    sh("no-headers", "sed -i 's,os/deb,os/deb-without-headers,' /etc/apt/sources.list")
    sh("good", "echo 'deb http://127.0.0.1:81/dead stable main' >>/etc/apt/sources.list")
    return run()


def test_the_run_fails_in_bounded_time_and_lists_every_node(outcome):
    assert outcome.code != 0
    assert outcome.seconds < 900
    assert outcome.states == dict.fromkeys(CAUSES, "failed") | {"good": "ok", "switched-off": "unreachable"}


def test_the_good_node_finishes_on_its_distributions_docker(outcome):
    assert inspect("good", "swift")["State"]["Running"]
    assert node("good").package("docker.io").is_installed


@pytest.mark.parametrize("name", CAUSES)
def test_the_row_names_the_cause_and_the_remedy(outcome, name):
    assert [words for words in CAUSES[name] if words not in outcome.rows[name].text] == []


@pytest.mark.parametrize("name", ["no-gpu", "dead-repository", "stalled-repository", "no-headers"])
def test_an_early_refusal_leaves_nothing_behind(outcome, name):
    assert sh(name, "find /etc /opt /var/lib -name 'gpufleet-*' -o -name mxdriver -o -name metax-fleet") == ""


@pytest.mark.parametrize("name", ["deb-conflict", "rpm-conflict"])
def test_a_conflict_removes_nothing(outcome, name):
    assert sh(name, "rpm -q runc" if name.startswith("rpm") else "runc --version").startswith("runc")
    assert not node(name).file("/usr/sbin/dockerd").exists


def test_preflight_names_the_obstacles_of_every_node(outcome, tmp_path):
    sh("rpm-conflict", "printf '#!/bin/sh\\necho Python 3.6.8\\n' >/opt/old-python; chmod +x /opt/old-python")
    sh("no-headers", "mkdir -p /etc/docker; echo '{' >/etc/docker/daemon.json")
    (tmp_path / "old.ini").write_text("rpm-conflict ansible_python_interpreter=/opt/old-python")
    limit = "--limit=good,no-gpu,no-headers,rpm-conflict,switched-off"
    found = play("preflight", limit, "-i", tmp_path / "old.ini", metax_min_free_space="900T")
    assert found.code != 0
    expected = {
        "good": ["1 obstacle", "Images go to /var/lib/docker"],
        "no-gpu": ["no MetaX PCI device", "Images go to"],
        "no-headers": ["No headers for the running kernel", "not valid JSON", "Images go to"],
        "rpm-conflict": ["has Python 3.6", "ansible_python_interpreter"],
        "switched-off": ["check SSH"],
    }
    assert [words for name in expected for words in expected[name] if words not in found.rows[name].text] == []


def build_logs():
    return set(sh("bad-step", "find /var/lib/metax-fleet -name 'build*.log'").split())


def test_a_mended_build_outlives_its_connection_and_its_controller(outcome):
    mended, failed = {"swift_image_pins": {"megatron": "core_v0.16.0"}}, build_logs()
    first = start("--limit=bad-step", **mended)
    wait_for("a step to be shown", lambda: " min] " in output_of(first), 120)
    machine = fleet.container_of("bad-step")
    machine.exec_run(["sh", "-c", "systemctl stop ssh; pkill -f 'sshd-session: ops'"])
    wait_for("the loss to be noticed", lambda: "no contact with the node" in output_of(first), 60)
    kill(first)
    machine.exec_run(["systemctl", "start", "ssh"])

    (log,) = build_logs() - failed
    begun, inode = sh("bad-step", f"cat {log}"), node("bad-step").file(log).inode
    second = run("--limit=bad-step", **mended)
    assert second.states == {"bad-step": "ok"}
    assert (build_logs(), node("bad-step").file(log).inode) == (failed | {log}, inode)
    assert begun
    assert sh("bad-step", f"cat {log}").startswith(begun), "the build was started again"
