"""Switches on hosts that are not tidy: a site's own settings, a troubled Docker, a full disk, a second operator."""

import json
import re
from contextlib import contextmanager

import pytest

from lab import fleet as lab
from tests.support import stages
from tests.support.fleet import finish, inspect, job, kill, node, paste, play, run, sh, start
from tests.support.hosts import frozen_docker, full_disk, power_cut, stopped_docker
from tests.support.releases import identity, new_release, running, runs, sprung, trap, unlocked

pytestmark = pytest.mark.usefixtures("converged")
NODES = ["n1", "n2", "n3"]
BAD = {"swift_container_verify_command": ["false"]}
STATE = "/var/lib/metax-fleet"


def apply(name="n1", **settings):
    return run(f"--limit={name}", "--tags=container", **settings)


@pytest.mark.full
def test_under_a_sites_free_strategy_a_release_that_fails_reaches_one_node():
    before = [identity(name) for name in NODES]
    outcome = play("rollout", environment={"ANSIBLE_STRATEGY": "free"}, **new_release() | BAD)
    assert (outcome.code, outcome.tables[1:]) == (2, [])
    assert outcome.states == {"n1": "reverted", "n2": "halted", "n3": "halted"}
    assert [identity(name) for name in NODES[1:]] == before[1:]


@pytest.mark.full
def test_a_users_play_with_another_strategy_is_refused_before_anything_changes(tmp_path):
    own = {"hosts": "all", "become": True, "gather_facts": False, "roles": ["gpufleet.metax.swift_container"]}
    (tmp_path / "own.yml").write_text(json.dumps([own]))
    outcome = run(playbook=tmp_path / "own.yml", environment={"ANSIBLE_STRATEGY": "free"}, **new_release())
    assert (outcome.code, outcome.changes, "strategy: linear" in outcome.output) == (2, 0, True)


@pytest.mark.full
def test_a_second_operator_with_other_settings_is_told_and_does_not_go_on():
    mine, theirs = new_release(), new_release()
    with trap("n1", 3, "before", "wait"):
        first = start("--tags=container", metax_operator="day shift", **mine)
        sprung("n1")
        second = run("--tags=container", **theirs)
        sh("n1", "touch /run/go")
        assert finish(first).code == 0
    assert (second.code, second.states) == (2, {"n1": "deferred", "n2": "failed", "n3": "failed"})
    assert "day shift has been rolling out release" in second.rows["n2"].text
    assert "status.yml" in second.rows["n2"].next
    assert [runs(name, mine) for name in NODES] == [True] * 3

    releases = [new_release(), new_release()]
    codes = [finish(process).code for process in [start("--tags=container", **item) for item in releases]]
    assert sorted(codes) == [0, 2]
    assert [runs(name, releases[codes.index(0)]) for name in NODES] == [True] * 3


@pytest.mark.full
def test_the_claim_of_a_killed_run_yields_on_its_controller_and_elsewhere_to_consent():
    with trap("n1", 3, "before", "wait"):
        first = start("--tags=container", metax_operator="day shift", **new_release())
        sprung("n1")
        kill(first)
        sh("n1", "touch /run/go")
        unlocked("n1")
    sh("n3", f"""sed -i 's|"run": "|&elsewhere|' {STATE}/claims/*""")
    release = new_release()
    assert apply("n2", **release).states == {"n2": "ok"}
    refused = apply("n3", **release).rows["n3"]
    consent = re.search(r"add (-e '.*?')", refused.text)[1]
    again = refused.next.replace("status.yml", "rollout.yml")
    assert (refused.state, paste(f"{again} {consent}").code, runs("n3", release)) == ("failed", 0, True)


@pytest.mark.full
def test_containers_that_outlive_their_engine_are_never_idle(tmp_path):
    with stages.at_risk("n1"), job("n1", "swift", device=None), stopped_docker("n1"):
        status = play("status", "--limit=n1")
        upgrade = play("upgrade_driver", "--limit=n1", metax_driver_parameters={"pri_mem_sz": 16})
        gone = play("decommission", "--limit=n1", metax_decommission_hosts="n1", metax_bundle_folder=str(tmp_path))
    assert "unknown: Docker does not answer" in status.rows["n1"].text
    assert (upgrade.states, gone.states) == ({"n1": "deferred"}, {"n1": "deferred"})
    assert node("n1").file(f"{STATE}/containers/swift.json").exists


@pytest.mark.full
def test_status_says_that_a_frozen_engine_does_not_answer():
    with frozen_docker("n1"):
        text = play("status", "--limit=n1").rows["n1"].text
    assert ("Docker does not answer" in text, "release: unknown" in text, "start Docker" in text) == (True, True, False)


@contextmanager
def fstab_line(name, line):
    with stages.at_risk(name):
        sh(name, f"cp /etc/fstab /run/fstab; echo '{line}' >>/etc/fstab")
        yield
        sh(name, f"cat /run/fstab >/etc/fstab; umount -l {line.split()[1]} || true")


@pytest.mark.full
def test_nothing_starts_on_a_volume_whose_mount_is_missing_or_came_later():
    before, volume = identity("n1"), {"swift_container_volumes": ["/data/output:/workspace/ms-swift/output"]}
    with fstab_line("n1", "none /data tmpfs size=8m 0 0"):
        for playbook in ("preflight", "rollout"):
            outcome = play(playbook, "--limit=n1", **volume)
            assert (outcome.code, "needs /data, which is in /etc/fstab" in outcome.rows["n1"].text) == (2, True)
        assert (identity("n1"), node("n1").file("/data").exists) == (before, False)
        sh("n1", "mkdir /data; mount /data")
        assert apply(**volume).code == 0
        sh("n1", "docker stop swift; umount /data; docker start swift; mount /data")
        assert "started before /data was mounted" in apply(**volume).rows["n1"].text
        sh("n1", "docker restart swift")
        assert apply(**volume).code == 0
    sh("n1", "rm -r /data")


@pytest.mark.full
def test_a_container_that_was_paused_at_a_power_cut_runs_again():
    with stages.at_risk("n1"):
        sh("n1", "docker pause swift")
        power_cut("n1")
    assert inspect("n1", "swift")["State"]["Status"] == "running"


@pytest.mark.full
def test_after_a_power_cut_only_the_current_container_runs():
    policy = {"swift_container_restart_policy": "on-failure"}
    assert [apply(**policy | new_release() | more).code for more in ({}, {}, BAD)] == [0, 0, 2]
    with stages.at_risk("n1"):
        power_cut("n1")
    assert (running("n1"), inspect("n1", "swift")["HostConfig"]["RestartPolicy"]["Name"]) == (["swift"], "on-failure")


@pytest.mark.full
def test_an_unfinished_switch_reads_busy_and_its_new_container_does_not_start_at_a_boot():
    release = new_release()
    with trap("n1", 5, "before", "kill"):
        assert apply(**release).code == 2
    (candidate,) = running("n1")
    with job("n1", candidate, device=None):
        text = play("status", "--limit=n1", **release).rows["n1"].text
    assert re.search(rf"busy: a switch is unfinished.*container {candidate} runs python3", text)
    with stages.at_risk("n1"):
        power_cut("n1")
    assert running("n1") == []
    assert (apply(**release).code, runs("n1", release)) == (0, True)


@pytest.mark.full
def test_a_disk_that_fills_during_verification_reverts_the_switch():
    old = inspect("n1", "swift")["Id"]
    with stages.at_risk("n1"), full_disk("n1", STATE, later=True) as fill:
        with trap("n1", 5, "before", "wait"):
            process = start("--limit=n1", "--tags=container", **new_release())
            sprung("n1")
            fill()
            sh("n1", "touch /run/go")
            outcome = finish(process)
        fill()
        held = play("hold", "--limit=n1", metax_hold_reason="full")
    assert (outcome.states, identity("n1")[:2], running("n1")) == ({"n1": "reverted"}, (old, True), ["swift"])
    assert f"The disk under {STATE}/containers/swift.json is full" in outcome.rows["n1"].text
    assert f"The disk under {STATE}/hold.json is full" in held.rows["n1"].text


@pytest.mark.full
def test_a_busy_node_keeps_one_staged_container():
    with job("n1", "swift"):
        assert [apply(**new_release()).states for _ in range(3)] == [{"n1": "deferred"}] * 3
    assert len(sh("n1", "docker ps -aq --filter status=created").split()) == 1


@pytest.mark.full
def test_an_engine_that_freezes_during_a_removal_does_not_keep_the_node_locked():
    assert [apply(**new_release()).code for _ in range(2)] == [0, 0]
    with trap("n1", 1, "before", "wait"):
        pruning = start("--limit=n1", playbook="playbooks/prune.yml")
        sprung("n1")
        with frozen_docker("n1"):
            sh("n1", "touch /run/go")
            unlocked("n1")
            row = finish(pruning).rows["n1"]
    assert (row.state, "Docker does not answer" in row.text) == ("failed", True)
    assert play("prune", "--limit=n1").states == {"n1": "ok"}


@pytest.mark.full
def test_a_prune_that_follows_a_killed_one_at_once_is_deferred():
    assert [apply(**new_release()).code for _ in range(2)] == [0, 0]
    with trap("n1", 1, "after", "wait"):
        first = start("--limit=n1", playbook="playbooks/prune.yml")
        sprung("n1")
        kill(first)
        second = play("prune", "--limit=n1")
        sh("n1", "touch /run/go")
        unlocked("n1")
    assert (second.code, second.states, "locked by" in second.rows["n1"].text) == (0, {"n1": "deferred"}, True)


@pytest.mark.full
def test_a_switch_outlives_the_end_of_its_logins_scope():
    release, python = new_release(), "/usr/local/bin/python-in-a-login"
    script = 'exec systemd-run --quiet --collect --scope --unit=session-$$.scope python3 "$@"'
    sh("n1", f"printf '#!/bin/sh\\n%s\\n' '{script}' >{python}; chmod +x {python}")
    with trap("n1", 3, "before", "wait"):
        process = start("--limit=n1", "--tags=container", ansible_python_interpreter=python, **release)
        sprung("n1")
        # What logind does at a logout, with KillUserProcesses.
        lab.container_of("n1").exec_run(["sh", "-c", "systemctl stop 'session-*.scope'; touch /run/go"])
        assert finish(process).code != 0
        unlocked("n1")
    assert runs("n1", release)


@pytest.mark.full
def test_the_limit_on_open_files_and_a_hold_of_two_lines():
    assert apply(swift_container_nofile=2000).code == 0
    assert sh("n1", "docker exec swift sh -c 'ulimit -n'") == "2000"
    held = play("hold", "--limit=n1", metax_hold_reason="a new riser\nask before use")
    assert "a new riser ask before use" in held.rows["n1"].text
