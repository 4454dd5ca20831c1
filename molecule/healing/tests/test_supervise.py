"""A job on h1 and h2, with h3 as its spare, through each kind of fault."""

import json
import tarfile

import pytest

from lab.waiting import wait_for
from tests.support import stages
from tests.support.fleet import faults, finish, job, kill, node, output_of, play, sh, start
from tests.support.hosts import cut_off, powered_off
from tests.support.jobs import (
    failing,
    kill_rank,
    listed,
    logged,
    steps_of,
    train,
    trainers,
    wait_for_checkpoint,
    wait_for_step,
)
from tests.support.releases import new_release

pytestmark = pytest.mark.usefixtures("converged")
STEPS = {"max_steps": 60, "save_steps": 5, "logging_steps": 1, "lab_step_seconds": 0.4}
QUARANTINE = "/var/lib/metax-fleet/quarantine.json"


def supervise(*args, more=None, **variables):
    settings = {"action": "supervise", "spares": ["h3"], "args": STEPS | (more or {}), **variables}
    return train("run", *args, launcher=start, **settings)


def finished(supervisor, tmp_path, nodes, *kinds, steps=60):
    """The job is at its last step on these nodes, after attempts that ended in these ways."""
    outcome = finish(supervisor)
    assert (outcome.code, f"finished at step {steps}/{steps}" in outcome.rows["h1"].text) == (0, True)
    found = listed(tmp_path, f"--limit={','.join(nodes)}")[1]["run"]
    assert (found["state"], found["nodes"]) == ("succeeded", nodes)
    assert [past["kind"] for past in found["earlier_attempts"]] == list(kinds)
    taken = steps_of("h1", "run")
    assert set(taken) == set(range(1, steps + 1))
    assert abs(len(taken) - steps - found["steps_lost"]) <= len(kinds)
    assert [sh(name, "ls /var/lib/metax-fleet/reservations") for name in nodes] == ["", ""]
    return outcome, found


def quarantined():
    return {
        name: json.loads(sh(name, f"cat {QUARANTINE}"))["data"]["why"]
        for name in ("h1", "h2", "h3")
        if node(name).file(QUARANTINE).exists
    }


def test_a_killed_rank_with_two_supervisors(tmp_path):
    supervisors = [supervise(), supervise()]
    wait_for_checkpoint("h1", "run", 10)
    kill_rank("h2")
    _outcome, found = finished(supervisors[0], tmp_path, ["h1", "h2"], "crash")
    assert "rank 1 on h2 was killed with SIGKILL" in found["earlier_attempts"][0]["reason"]
    assert (finish(supervisors[1]).code, found["attempts"], 0.2 < found["kept_share"] < 1, quarantined()) == (
        0,
        2,
        True,
        {},
    )


def test_two_supervisors_start_one_attempt_although_counting_the_devices_is_slow(tmp_path):
    delay = 'import os, sys; "devices" in sys.orig_argv and os.system("touch /dev/shm/counting; sleep 12")'
    folder = sh("h2", "docker exec swift python -c 'import site; print(site.getsitepackages()[0])'")
    node("h2").check_output("docker exec swift sh -c %s", f"echo '{delay}' >{folder}/slow.pth")
    try:
        first = supervise(more={"max_steps": 10})
        # From the host, since a look with `docker exec` would make the node busy.
        wait_for("the count", lambda: node("h2").file("/dev/shm/counting").exists, 120)
        _outcome, found = finished(supervise(more={"max_steps": 10}), tmp_path, ["h1", "h2"], steps=10)
        assert (finish(first).code, found["attempts"]) == (0, 1)
    finally:
        sh("h2", f"rm -f /dev/shm/counting; docker exec swift rm {folder}/slow.pth")


def test_a_lost_gpu_with_the_spare_outside_the_limit(tmp_path):
    supervisor = supervise("--limit=h1,h2")
    wait_for_checkpoint("h1", "run", 10)
    with faults("h2", "lost-gpu"):
        outcome, _found = finished(supervisor, tmp_path, ["h1", "h3"], "sick")
    assert (
        list(quarantined()),
        "job run, attempt 1" in quarantined()["h2"],
        "health is unhealthy" in quarantined()["h2"],
    ) == (
        ["h2"],
        True,
        True,
    )
    assert (outcome.states["h2"], "accept.yml" in outcome.rows["h2"].next) == ("degraded", True)


def test_a_node_that_is_powered_off_is_quarantined_when_it_is_back(tmp_path):
    supervisor = supervise()
    wait_for_checkpoint("h1", "run", 10)
    with stages.at_risk("h2"), powered_off("h2"):
        outcome, _found = finished(supervisor, tmp_path, ["h1", "h3"], "lost")
        assert "still to be quarantined" in outcome.rows["h2"].text
    assert (finish(supervise()).code, list(quarantined())) == (0, ["h2"])
    assert (play("unquarantine", "--limit=h2").code, finish(supervise()).code, quarantined()) == (0, 0, {})


def test_a_node_that_is_cut_off_trains_no_second_copy(tmp_path):
    """The job has one node, so that it goes on training behind the cut, until its storage goes too."""
    steps = {"max_steps": 400}
    supervisor = supervise("--limit=h2", more=steps, spares=["h1"])
    wait_for_checkpoint("h1", "run", 10)
    with stages.at_risk("h2"), cut_off("h2") as frozen:
        wait_for("the loss of contact", lambda: "nothing is known of h2" in output_of(supervisor), 240)
        wait_for_step("h1", "run", max(steps_of("h1", "run")) + 10)
        assert trainers("h1") == []
        with frozen():
            wait_for("the next attempt", lambda: trainers("h1"), 300)
            resumed = json.loads(sh("h1", "cat /srv/shared/output/run/.attempts/2.json"))["data"]["from_step"]
            wait_for_step("h1", "run", resumed + 15)
    wait_for("the quarantine", lambda: "h2" in quarantined(), 180)
    assert (trainers("h2"), train("run", action="stop").code, finish(supervisor).code) == ([], 0, 0)
    taken = steps_of("h1", "run")
    later = taken[len(taken) - taken[::-1].index(resumed + 1) - 1 :]
    assert later == list(range(resumed + 1, resumed + 1 + len(later)))


def test_one_of_two_nodes_is_cut_off_and_then_back(tmp_path):
    supervisor = supervise(more={"max_steps": 150}, stall_timeout=20)
    wait_for_checkpoint("h1", "run", 10)
    with stages.at_risk("h2"), cut_off("h2"):
        wait_for("the spare", lambda: trainers("h3"), 400)
    finished(supervisor, tmp_path, ["h1", "h3"], "lost", steps=150)
    assert (trainers("h2"), list(quarantined())) == ([], ["h2"])


def test_a_hang_leaves_its_evidence(tmp_path):
    supervisor = supervise(
        more=failing("hang", 13, rank=1, lab_fault_times=1), stall_timeout=10, metax_bundle_folder=str(tmp_path)
    )
    finished(supervisor, tmp_path, ["h1", "h2"], "hang")
    with tarfile.open(next(tmp_path.glob("h1-*.tar.gz"))) as bundle:
        log = next(item for item in bundle if item.name.endswith("job.log"))
        assert "'12/60'" in bundle.extractfile(log).read().decode()


def test_a_kill_in_the_middle_of_a_save(tmp_path):
    supervisor = supervise(more=failing("save", 15, lab_fault_times=1))
    outcome, found = finished(supervisor, tmp_path, ["h1", "h2"], "crash")
    assert ("Resuming from checkpoint-10. checkpoint-15 lacks" in outcome.output, found["steps_lost"]) == (True, 5)


def test_a_killed_controller_leaves_the_nodes_busy_and_a_timer_carries_on(tmp_path):
    supervisor = supervise()
    wait_for_checkpoint("h1", "run", 10)
    kill(supervisor)
    kill_rank("h1")
    wait_for("the end of the ranks", lambda: not trainers("h1") + trainers("h2"), 60)
    rollout = play("rollout", "--limit=h1,h2", **new_release())
    assert (set(rollout.states.values()), "kept for job run" in rollout.rows["h2"].text) == ({"deferred"}, True)
    assert listed(tmp_path)[1]["run"]["state"] == "recovering"

    cut = supervise()
    wait_for("the end of the attempt", lambda: "attempt 1 has ended" in output_of(cut), 60)
    kill(cut)
    step = finish(train("run", launcher=start, action="supervise", wait=False))
    assert (step.code, step.states["h1"], all(map(trainers, ("h1", "h2")))) == (0, "ok", True)
    finished(supervise(), tmp_path, ["h1", "h2"], "crash")


def test_an_import_error_is_tried_once_and_mended_arguments_start_again(tmp_path):
    for _run in range(2):
        outcome = finish(supervise("-v", more=failing("import", 0, rank=1), env={"HF_TOKEN": "s3cret-token"}))
        assert (outcome.code, "ImportError" in outcome.rows["h1"].text, "s3cret" in outcome.output) == (2, True, False)
        assert (sh("h2", "wc -c </srv/shared/output/run/.lab-faults"), trainers("h1")) == ("1", [])
    finished(supervise(more={"max_steps": 5}), tmp_path, ["h1", "h2"], steps=5)


def test_a_job_that_always_dies_at_one_step_is_given_up(tmp_path):
    outcome = finish(supervise(more=failing("kill", 7, rank=1), max_attempts=2))
    assert (outcome.code, "given up after 2 attempts in a row" in outcome.rows["h1"].text) == (2, True)
    assert finish(supervise(more=failing("kill", 7, rank=1), max_attempts=2)).code == 2
    found = listed(tmp_path)[1]["run"]
    assert (found["state"], found["attempts"], found["steps_lost"], quarantined()) == ("failed", 3, 3, {})
    assert steps_of("h1", "run") == [1, 2, 3, 4, 5, 6, 6, 6]


def test_a_busy_spare_is_waited_for_and_a_stop_ends_the_supervision():
    supervisor = supervise(more={"max_steps": 900})
    wait_for_checkpoint("h1", "run", 5)
    with job("h3", "swift"), faults("h2", "lost-gpu"):
        wait_for("the wait", lambda: "no spare can replace h2" in output_of(supervisor), 120)
        assert (trainers("h3"), list(quarantined())) == ([], ["h2"])
    wait_for("the spare", lambda: trainers("h3"), 120)
    wait_for_step("h1", "run", max(steps_of("h1", "run")) + 3)
    stopped = train("run", action="stop")
    assert (stopped.code, "was saved" in stopped.rows["h1"].text) == (0, True)
    outcome = finish(supervisor)
    assert (outcome.code, "stopped by" in outcome.rows["h1"].text) == (0, True)
    assert (finish(supervise(more={"max_steps": 900})).code, trainers("h1"), logged("h1", "run") != []) == (0, [], True)


def test_spares_need_shared_storage_before_the_first_start():
    assert set(finish(supervise("--check")).states.values()) == {"planned", "skipped"}
    outcome = finish(supervise(output_folder="/workspace/ms-swift/output"))
    assert (outcome.code, "h2, h3 cannot see what h1 writes" in outcome.rows["h1"].text, trainers("h1")) == (
        2,
        True,
        [],
    )
