"""Rolling work on nodes that have jobs."""

import pytest

from lab.waiting import wait_for
from tests.support import stages
from tests.support.fleet import finish, job, kill, node, output_of, play, sh, start
from tests.support.jobs import listed, steps_of, train, trainers, wait_for_step
from tests.support.releases import identity, new_release, runs

pytestmark = pytest.mark.usefixtures("converged")
LONG = {"max_steps": 9000, "save_steps": 5000, "logging_steps": 1, "lab_step_seconds": 0.3}
PAIR = ["h1", "h2"]
NAMED = {"metax_interrupt_jobs": ["run"]}


def begin(**variables):
    assert train("run", "--limit=h1,h2", **{"args": LONG, "wait": False, **variables}).code == 0


def repeats_no_step():
    wait_for_step("h1", "run", max(steps_of("h1", "run")) + 2)
    taken = steps_of("h1", "run")
    return taken == list(range(1, len(taken) + 1))


def test_a_named_job_is_moved_to_the_new_release_and_any_other_is_untouched(tmp_path):
    supervisor = train(
        "run", "--limit=h1,h2", launcher=start, action="supervise", args=LONG, env={"HF_TOKEN": "s3cret-token"}
    )
    wait_for_step("h1", "run", 3)
    release = new_release()
    with job("h3", "swift"):
        outcome = play("rollout", "-v", **release, **NAMED)
    assert (outcome.code, outcome.states) == (0, {"h1": "ok", "h2": "ok", "h3": "deferred"})
    assert ([runs(name, release) for name in PAIR], repeats_no_step(), "s3cret" in outcome.output) == (
        [True] * 2,
        True,
        False,
    )
    assert "HF_TOKEN=s3cret-token" in sh("h2", f"tr '\\0' ' ' <{trainers('h2')[0]}")
    assert sh("h2", "grep -rl s3cret /var/lib/metax-fleet || true") == ""
    found = listed(tmp_path)[1]["run"]
    assert ([past["kind"] for past in found["earlier_attempts"]], found["steps_lost"]) == (["interrupted"], 0)
    assert (supervisor.poll(), train("run", action="stop").code, finish(supervisor).code) == (None, 0, 0)


def test_a_job_that_cannot_be_saved_is_not_stopped():
    begin(args=LONG | {"lab_failing_rank": 1, "lab_fault": "hang", "lab_fault_step": 3})
    before = [trainers(name) for name in PAIR]
    outcome = play("rollout", "--limit=h1,h2", **new_release(), **NAMED, swift_train_save_timeout=5)
    assert (outcome.code, outcome.states) == (0, dict.fromkeys(PAIR, "deferred"))
    assert ("could not be saved" in outcome.rows["h1"].text, [trainers(name) for name in PAIR]) == (True, before)


def test_when_one_node_fails_the_change_both_go_back():
    begin()
    before = [identity(name)[0] for name in PAIR]
    check = ["sh", "-c", 'test -z "$RELEASE" || test ! -e /workspace/ms-swift/output/bad']
    sh("h2", "touch /srv/swift/output/bad")
    outcome = play("rollout", "--limit=h1,h2", **new_release(), **NAMED, swift_container_verify_command=check)
    sh("h2", "rm /srv/swift/output/bad")
    assert (outcome.code, outcome.states) == (2, dict.fromkeys(PAIR, "reverted"))
    assert ([identity(name)[0] for name in PAIR], repeats_no_step()) == (before, True)


def test_a_job_that_makes_no_step_afterwards_takes_its_nodes_back():
    begin()
    before = [identity(name)[0] for name in PAIR]
    sh("h1", "mkdir -p /srv/shared/broken; echo 'raise ImportError(7)' >/srv/shared/broken/pickle.py")
    outcome = play("rollout", "--limit=h1,h2", swift_container_env={"PYTHONPATH": "/shared/broken"}, **NAMED)
    assert (outcome.code, outcome.states) == (2, dict.fromkeys(PAIR, "reverted"))
    assert "made no step after the change" in outcome.rows["h1"].text
    assert ([identity(name)[0] for name in PAIR], repeats_no_step()) == (before, True)


def test_a_run_that_is_killed_while_the_job_is_stopped_is_finished_by_the_next():
    begin()
    task = {"metax_maintain_command": "touch /run/maintained", **NAMED}
    cut = start("--limit=h1,h2", playbook="playbooks/maintain.yml", **task)
    wait_for("the stop", lambda: "Canary: h1" in output_of(cut), 120)
    kill(cut)
    other = train("other", "--limit=h2", args={"max_steps": 1})
    assert (other.code, "kept for job run" in other.rows["h2"].text) == (2, True)
    assert play("maintain", "--limit=h1,h2", **task).states == dict.fromkeys(PAIR, "ok")
    assert ([sh(name, "rm /run/maintained") for name in PAIR], repeats_no_step()) == (["", ""], True)


def test_a_driver_under_which_the_job_makes_no_step_is_taken_back():
    stages.spoil(*PAIR)
    # The simulated sysfs is not the container's, so the hook tells the job's plugin which module runs.
    plugin = "assert open('/shared/version').read().strip() == '3.9.10'"
    sh("h1", f'echo "{plugin}" >/srv/shared/picky.py; echo 3.9.10 >/srv/shared/version')
    begin(args=LONG | {"external_plugins": "/shared/picky.py"})
    hook = "cp /sys/module/metax/version /srv/shared/version"
    outcome = play(
        "upgrade_driver", "--limit=h1,h2", metax_driver_version="3.9.0", metax_rollout_after_command=hook, **NAMED
    )
    assert (outcome.code, outcome.states) == (2, dict.fromkeys(PAIR, "reverted"))
    assert ([sh(name, "cat /sys/module/metax/version") for name in PAIR], repeats_no_step()) == (["3.9.10"] * 2, True)


def test_a_rollout_waits_for_a_job_to_end_and_needs_no_second_canary():
    release = new_release()
    with job("h2", "swift"):
        rollout = start("-v", playbook="playbooks/rollout.yml", **release, metax_rollout_wait=600)
        wait_for("the wait", lambda: output_of(rollout).count("Ask the gate of a deferred node") > 1, 180)
    outcome = finish(rollout)
    assert (outcome.code, set(outcome.states.values()), runs("h2", release)) == (0, {"ok"}, True)
    assert (outcome.output.count("Canary:"), outcome.seconds < 300) == (1, True)


def test_the_wait_ends_in_time_and_a_failed_canary_ends_it_at_once():
    with job("h1", "swift"):
        waited = play("maintain", "--limit=h1", metax_maintain_command="touch /run/maintained", metax_rollout_wait=10)
        assert (waited.code, waited.states, 10 < waited.seconds < 60) == (0, {"h1": "deferred"}, True)
        failed = play("maintain", metax_maintain_command="false", metax_rollout_wait=600)
    assert (failed.states, failed.seconds < 120) == ({"h1": "deferred", "h2": "failed", "h3": "halted"}, True)
    assert not node("h1").file("/run/maintained").exists
