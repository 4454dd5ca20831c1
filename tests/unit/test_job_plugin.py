"""The keeper and the plugin, as real processes around the stand-in trainer."""

import json
import time
from argparse import Namespace
from pathlib import Path

import pytest

from lab.waiting import wait_for
from plugins.module_utils._job import _attempt_files
from plugins.module_utils._run import _reading
from plugins.plugin_utils._job import _training
from roles.swift_train.files import job_callback, job_keeper
from tests.support.local_job import LocalJob
from tests.support.offers import request
from tests.support.runs import save, step, write_run

LONG = {"max_steps": 9000, "save_steps": 5000, "logging_steps": 1, "lab_step_seconds": 0.02}
HANGS = LONG | {"lab_failing_rank": 0, "lab_fault": "hang", "lab_fault_step": 3}


def hurried(tool):
    """The same program, with a beat of a fifth of a second."""
    assert ("BEAT_SECONDS = 5" in tool, "LEASE_SECONDS = 30" in tool) == (True, True)
    return tool.replace("BEAT_SECONDS = 5", "BEAT_SECONDS = 0.2").replace("LEASE_SECONDS = 30", "LEASE_SECONDS = 1")


@pytest.mark.parametrize("kind", ["sft", "megatron"])
def test_a_job_saves_when_asked_and_goes_on_and_its_checkpoint_names_only_the_users_plugin(tmp_path, kind):
    (tmp_path / "own.py").write_text("print('the own plugin')")
    job = LocalJob(tmp_path, LONG | {"external_plugins": str(tmp_path / "own.py")}, kind)
    with job.running():
        job.wait_for_step(2)
        saved = job.save("first")
        job.wait_for_step(saved + 5)
        assert [path.name for path in job.output.glob("checkpoint-*")] == [f"checkpoint-{saved}"]
    assert (_reading.read(job.output).checkpoint_step, "own plugin" in (job.output / "rank-0.log").read_text()) == (
        saved,
        True,
    )
    settings = json.loads((job.output / f"checkpoint-{saved}/args.json").read_text())
    assert (settings["external_plugins"], settings["callbacks"]) == ([str(tmp_path / "own.py")], [])


@pytest.mark.parametrize(("seconds", "withdrawn"), [(3, False), (600, True)])
def test_a_job_that_is_to_be_stopped_takes_no_step_but_goes_on_if_no_stop_comes(tmp_path, seconds, withdrawn):
    job = LocalJob(tmp_path, LONG)
    with job.running():
        saved = job.save("first", seconds)
        time.sleep(1)
        assert job.losses()[-1][0] == saved
        if withdrawn:
            job.attempt.remove("request")
        job.wait_for_step(saved + 1)


@pytest.mark.parametrize("sign", ["1.fence", "2.json"])
def test_a_fence_or_a_later_attempt_ends_even_a_rank_that_hangs_and_it_leaves_no_exit_code(tmp_path, sign):
    job = LocalJob(tmp_path, HANGS)
    with job.running(edit=hurried) as keeper:
        job.wait_for_step(2)
        (job.output / ".attempts" / sign).touch()
        keeper.wait(30)
        assert (job.processes(), (job.output / "rank-0.exit").exists()) == ([], False)
        assert (job.attempt.path("fenced-0").exists(), _reading.read(job.output).verdict) == (True, "unfinished")


def test_the_plugin_ends_a_fenced_rank_whose_keeper_is_dead(tmp_path):
    job = LocalJob(tmp_path, LONG)
    with job.running(edit=hurried) as keeper:
        job.wait_for_step(2)
        keeper.kill()
        job.attempt.path("fence").touch()
        wait_for("the end of the rank", lambda: not job.processes(), 30)


@pytest.mark.parametrize("fenced", [False, True])
def test_ranks_are_frozen_while_their_storage_hangs_and_wake_only_if_they_are_not_fenced(tmp_path, fenced):
    def with_hanging_storage(tool):
        wait = f"[time.sleep(0.05) for _ in iter(lambda: os.path.exists('{tmp_path}/hang'), False)]"
        assert "        began = time.monotonic()" in tool
        return hurried(tool).replace(
            "        began = time.monotonic()", f"        began = time.monotonic(); {wait}".replace("'", "\\'")
        )

    def states():
        return {Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] for pid in job.processes()}

    job = LocalJob(tmp_path, LONG)
    with job.running(edit=with_hanging_storage) as keeper:
        job.wait_for_step(2)
        (tmp_path / "hang").touch()
        wait_for("the freeze", lambda: states() == {"T"}, 30)
        before = job.losses()
        if fenced:
            job.attempt.path("fence").touch()
        (tmp_path / "hang").unlink()
        if fenced:
            keeper.wait(30)
            assert (job.losses(), job.processes()) == (before, [])
        else:
            job.wait_for_step(before[-1][0] + 2)


def test_the_fence_waits_for_longer_than_a_rank_runs_without_seeing_it():
    assert job_keeper.LEASE_SECONDS + 2 * job_callback.BEAT_SECONDS <= _attempt_files.FENCE_SECONDS


def test_what_a_silent_rank_has_open_is_out_of_the_next_attempts_way(tmp_path, monkeypatch):
    monkeypatch.setattr(_attempt_files, "FENCE_SECONDS", 0)
    save(write_run(tmp_path, [step("1/9")]), 5)
    (save(tmp_path, 8) / "trainer_state.json").unlink()
    (tmp_path / ".attempts").mkdir()
    with (tmp_path / "logging.jsonl").open("r+") as log, (tmp_path / "checkpoint-8/optimizer.pt").open("w") as shard:
        _attempt_files.fence(_attempt_files.Attempt(tmp_path, 1), [1])
        save(tmp_path, 8)
        log.write("late")
        shard.write("late")
    assert (tmp_path / "logging.jsonl").read_text() == json.dumps(step("1/9")) + "\n"
    assert [path.read_text() for path in sorted(tmp_path.glob("**/*checkpoint-[58]/optimizer.pt"))] == [
        "late",
        "{}",
        "{}",
    ]


def test_a_slow_supervisor_does_not_set_aside_what_the_next_attempt_is_saving(tmp_path, monkeypatch):
    monkeypatch.setattr(_attempt_files, "FENCE_SECONDS", 0)
    (save(tmp_path, 8) / "trainer_state.json").unlink()
    (tmp_path / ".attempts").mkdir()
    (tmp_path / ".attempts/2.json").touch()
    _attempt_files.fence(_attempt_files.Attempt(tmp_path, 1), [1])
    assert (tmp_path / "checkpoint-8").is_dir()


@pytest.mark.parametrize("given", [(), ("args",)], ids=["4.0.0", "4.0.2"])
def test_a_requested_save_does_not_count_for_early_stopping(tmp_path, monkeypatch, given):
    class EarlyStopCallback:
        saves = 0

        def on_save(self):
            self.saves += 1

    monkeypatch.setenv(job_callback.ATTEMPT, f"{tmp_path}/.attempts/1")
    (tmp_path / ".attempts").mkdir()
    early = EarlyStopCallback()
    callback = job_callback.for_trainer(object)(*given, Namespace(callback_handler=Namespace(callbacks=[early])))
    callback.on_train_begin(Namespace(device="cpu"), Namespace(global_step=0), None)
    for number, (asked, due, counted) in enumerate([("a", False, 0), ("a", True, 1), ("b", True, 2)]):
        _attempt_files.Attempt(tmp_path, 1).write("request", id=asked)
        control = Namespace(should_save=due)
        callback.on_step_end(None, Namespace(global_step=number + 1), control)
        early.on_save()
        assert (control.should_save, early.saves) == (True, counted)


@pytest.mark.parametrize(
    ("args", "configured", "plugins", "callbacks"),
    [
        ("--model m", {"callbacks": None}, "", ""),
        ("--external-plugins a.py b.py --callbacks=lisa", {"callbacks": ["lost"]}, "a.py b.py ", "lisa "),
        ("job.yaml", {"external_plugins": "reward.py", "callbacks": ["x", "y"]}, "reward.py ", "x y "),
    ],
)
def test_the_plugin_joins_the_users_own(args, configured, plugins, callbacks):
    job = request(args=args) | {"configured": configured}
    command, overridden = _training.command(job, {}, saves=True)
    ours = f"{job['output']}/.attempts/{job_callback.NAME}.py"
    assert " ".join(command).endswith(f"--external_plugins {plugins}{ours} --callbacks {callbacks}{job_callback.NAME}")
    assert (sum("allbacks" in word for word in command), {"external_plugins", "callbacks"} <= set(overridden)) == (
        1,
        True,
    )


@pytest.mark.parametrize(
    "job",
    [
        request(script="a.sh"),
        request(kind="smoke"),
        request(kind="rlhf", args="--rlhf_type ppo"),
        request(args="--use_ray true"),
    ],
)
def test_some_jobs_get_no_plugin(job):
    assert (_training.can_save(job), _training.can_save(request(args="--use_ray false"))) == (False, True)
