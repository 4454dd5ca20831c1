"""Jobs beside each other, their kinds, and the causes of their failures."""

import json

import pytest

from lab.waiting import wait_for
from tests.support import stages
from tests.support.fleet import finish, output_of, paste, run, sh, start
from tests.support.hosts import full_disk, powered_off, stopped_docker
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

pytestmark = pytest.mark.usefixtures("converged")
LONG = {"max_steps": 900, "save_steps": 2, "logging_steps": 1, "lab_step_seconds": 1}


def test_two_jobs_are_listed_and_one_is_stopped_by_its_name_while_the_other_lives(tmp_path):
    assert train("left", "--limit=t1", args=LONG, wait=False, metax_operator="<b>day").code == 0
    twin = train("left", "--limit=t2", args=LONG, wait=False)
    assert (twin.code, "is in use by a job of <b>day on t1" in twin.rows["t2"].text, trainers("t2")) == (2, True, [])
    assert train("right", "--limit=t2", kind="rlhf", args=LONG | {"rlhf_type": "grpo"}, wait=False).code == 0
    wait_for_checkpoint("t2", "right", 2)

    files = {f"metax_report_{kind}": str(tmp_path / kind) for kind in ("prometheus", "html")}
    outcome, jobs = listed(tmp_path, "-vvv", **files)
    assert (outcome.code, outcome.calls) == (0, 2)
    assert [(job["nodes"], job["state"]) for job in jobs.values()] == [(["t1"], "running"), (["t2"], "running")]
    assert (jobs["left"]["owner"], jobs["left"]["max_steps"], jobs["left"]["reward"]) == ("<b>day", 900, None)
    assert (jobs["right"]["reward"] > 0, 800 < jobs["right"]["seconds_left"] < 2000) == (True, True)
    assert 0 <= jobs["right"]["checkpoint_age_seconds"] < 30
    assert 'metax_job_state{node="t2",name="right",state="running"} 1' in (tmp_path / "prometheus").read_text()
    assert (tmp_path / "html").read_text().count("<polyline") == 2

    survivors = trainers("t2")
    stopped = train("left", action="stop")
    assert (stopped.code, stopped.states) == (0, {"t1": "ok", "t2": "skipped"})
    assert (trainers("t1"), trainers("t2"), "--limit t1 " in stopped.rows["t1"].next) == ([], survivors, True)


@pytest.mark.full
def test_a_name_keeps_its_arguments_and_its_folder_and_may_move_once_it_has_stopped(tmp_path):
    assert train("done", "--limit=t1", kind="pt", args={"max_steps": 7}).code == 0
    assert "finished at step 7/7" in train("done", "--limit=t1", kind="pt", args="--max-steps=7").rows["t1"].text
    other = train("done", "--limit=t1", kind="pt", args={"max_steps": 8})
    assert (other.code, "--max_steps was 7 and is now 8" in other.rows["t1"].text) == (2, True)
    assert "already holds checkpoints of a job" in train("done", "--limit=t2", args={"max_steps": 7}).rows["t2"].text

    assert train("moves", "--limit=t1", args=LONG, wait=False).code == 0
    wait_for_checkpoint("t1", "moves", 2)
    assert "is in use by" in train("moves", "--limit=t2", action="resume", args=LONG).rows["t2"].text
    assert train("moves", action="stop").code == 0
    assert "with other arguments" in train("moves", "--limit=t2", action="resume", args="--lr 1").rows["t2"].text
    assert train("moves", "--limit=t2", action="resume", args=LONG, wait=False).code == 0
    assert [(job["nodes"], job["state"]) for job in listed(tmp_path)[1].values()] == [
        (["t2"], "running"),
        (["t1"], "succeeded"),
    ]
    assert train("moves", "--limit=t1", action="watch").states == {"t1": "unverified"}
    assert (train("moves", action="stop").states, trainers("t2")) == ({"t1": "skipped", "t2": "ok"}, [])


@pytest.mark.full
@pytest.mark.parametrize(
    ("kind", "config", "flag"),
    [
        ("megatron", "no_save_optim: true, mcore_model: base", "model"),
        ("megatron_pt", "tuner_type: lora", "mcore_adapter"),
        ("megatron_rlhf", "tuner_type: lora, no_save_optim: true", "adapters"),
    ],
)
def test_megatron_is_resumed_as_its_yaml_file_asks(kind, config, flag):
    text = f"{{{config}, train_iters: 23, output_dir: /elsewhere}}".replace("base", "/shared/base")
    sh("t1", f"mkdir -p /srv/shared/base/iter_0000001; cd /srv/shared; echo '{text}' >job.yaml")
    sh("t1", "echo {} >/srv/shared/base/iter_0000001/metadata.json")
    cut = train("big", kind=kind, args=failing("save", step=20, config="/shared/job.yaml"))
    assert "rank 0 on t1 was killed with SIGKILL" in cut.rows["t2"].text
    resumed = train("big", kind=kind, action="resume", args=["/shared/job.yaml"])
    assert (resumed.code, "finished at step 23/23" in resumed.rows["t1"].text) == (0, True)
    assert ("holds weights only" in " ".join(resumed.output.split())) is ("no_save_optim" in config)
    used = json.loads(sh("t1", "cat /srv/shared/output/big/args.json"))
    assert (used[flag], used["mcore_model"]) == ("/shared/output/big/checkpoint-10", None)
    assert [record["iteration"] for record in logged("t2", "big")].count("1/23") == 1


@pytest.mark.full
def test_gpu_memory_is_named_and_not_the_peer_that_it_took_down():
    row = train("hungry", args=failing("gpu_memory", rank=1)).rows["t1"]
    assert "rank 1 on t2 ran out of GPU memory: torch.OutOfMemoryError" in row.text
    row = train("hungry", action="watch").rows["t1"]
    assert ("with a smaller batch" in row.next, row.next.endswith("swift_train_action=resume")) == (True, True)


@pytest.mark.full
def test_the_kernels_killer_is_named():
    limit = {"swift_container_options": {"memory": "400M", "memory_swap": "400M"}}
    assert run("--limit=t1", "--tags=container", **limit).code == 0
    row = train("greedy", "--limit=t1", args=failing("memory"), **limit).rows["t1"]
    assert ("ended by the kernel's out-of-memory killer" in row.text, "=resume" in row.next) == (True, True)


@pytest.mark.full
def test_a_full_disk_is_named():
    with stages.at_risk("t1"), full_disk("t1", "/srv/swift/output", later=True) as fill:
        sh("t1", "docker restart -t 0 swift")
        watcher = train("big", "--limit=t1", launcher=start, args=LONG, output_folder="/workspace/ms-swift/output")
        wait_for_checkpoint("t1", "big", 2, "/srv/swift/output")
        fill()
        row = finish(watcher).rows["t1"]
    assert ("disk" in row.text and " full" in row.text, row.next.startswith("when there is room")) == (True, True)


@pytest.mark.full
def test_a_dead_node_is_named_and_the_job_is_resumed_when_it_is_back(tmp_path):
    assert train("apart", "--limit=t1", args={"max_steps": 2}).code == 0
    watcher = train("pair", launcher=start, args=LONG, stall_timeout=20)
    wait_for_checkpoint("t1", "pair", 4)
    with stages.at_risk("t2"), powered_off("t2"):
        outcome = finish(watcher)
        assert (outcome.code, outcome.states["t2"]) == (2, "unreachable")
        assert "the node t2 does not answer" in outcome.rows["t1"].text
        for again in (train("pair", action="watch"), train("pair", args=LONG, stall_timeout=20)):
            assert "the node t2 does not answer" in again.rows["t1"].text
        assert "the node t2 does not answer" in listed(tmp_path)[1]["pair"]["reason"]
        assert train("apart", action="watch").code == 0
        assert (train("pair", action="stop").code, trainers("t1")) == (2, [])
    job = listed(tmp_path)[1]["pair"]
    assert "rank 1 on t2 ended when the node went down" in job["reason"]
    sh("t2", "rm /var/lib/metax-fleet/jobs/pair.json")
    assert paste(job["next"].partition(": ")[2] + " -e swift_train_wait=false").code == 0
    assert all(map(trainers, ("t1", "t2")))


@pytest.mark.full
def test_arguments_stay_text_when_a_job_is_resumed_by_its_name(tmp_path):
    (tmp_path / "job.yml").write_text("swift_train_args: {system: !unsafe '{{ 7 * 7 }}', max_steps: 12}")
    assert train("odd", "--limit=t1", f"-e@{tmp_path}/job.yml").code == 0
    assert (train("odd", "--check", action="resume").states["t1"], train("odd", action="resume").code) == ("planned", 0)
    used = json.loads(sh("t1", "cat /srv/shared/output/odd/args.json"))
    assert (used["system"], used["resume_from_checkpoint"]) == ("{{ 7 * 7 }}", "/shared/output/odd/checkpoint-12")


@pytest.mark.full
def test_logs_need_no_docker():
    assert train("short", "--limit=t1", args={"max_steps": 3}).code == 0
    with stages.at_risk("t1"), stopped_docker("t1"):
        shown = train("short", action="logs")
    assert (shown.code, "'global_step/max_steps': '3/3'" in shown.output) == (0, True)


def test_a_supervised_job_is_healed_saved_and_stopped_without_a_lost_step(tmp_path):
    """The scenario `healing` has the other faults."""
    args = LONG | {"save_steps": 500, "lab_step_seconds": 0.2}
    supervisor = train("kept", launcher=start, action="supervise", args=args)
    wait_for_step("t1", "kept", 2)
    assert "was saved" in train("kept", action="save").rows["t2"].text
    kill_rank("t2")
    wait_for("the next attempt", lambda: "attempt 2 starts on t1, t2. Resuming from" in output_of(supervisor), 120)
    wait_for_step("t1", "kept", max(steps_of("t1", "kept")) + 2)
    stopped = train("kept", action="stop")
    assert f"checkpoint-{steps_of('t1', 'kept')[-1]} was saved" in stopped.rows["t1"].text
    assert "stopped by" in finish(supervisor).rows["t1"].text
    outcome, jobs = listed(tmp_path)
    assert (jobs["kept"]["state"], jobs["kept"]["attempts"], "attempt 1 (crash" in outcome.output) == (
        "stopped",
        2,
        True,
    )
