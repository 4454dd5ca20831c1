"""How a run has ended, from logs of the shapes that Swift writes."""

import json
import os
import random
import time

import pytest

from plugins.module_utils._base import _apart
from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._run._reading import read
from tests.support.modules import run_module
from tests.support.runs import (
    NAN,
    PLACE,
    end,
    final,
    iteration,
    long_run,
    megatron_final,
    save,
    standin,
    step,
    totals,
    write_run,
)

SOME = [step("1/12"), step("5/12"), step("10/12")]
MEGATRON = [iteration("1/12"), iteration("5/12"), iteration("10/12")]
LOST = [step("1/12"), step("5/12", 0.0, NAN), step("10/12", 0.0, NAN)]
STREAMS = {"streaming": True, "num_train_epochs": 1, "save_steps": 5}


def grpo(*norms, loss=0.0):
    return [step(f"{number}/4", loss, norm, reward=number / 10) for number, norm in enumerate(norms, 1)] + end("4/4")


def ppo(place, score=2.0):
    return {"objective/scores": score, "loss/policy_avg": -0.01, PLACE: place}


# Each holds with the exit code 0 and without any.
CLEAN = {
    "the last step is not logged": ([*SOME, *end("12/12")], {}, "finished"),
    "no gradient norm": ([step("1/2", grad_norm=None), *end("2/2")], {}, "finished"),
    "a norm that is always 0 beside a loss": ([step("1/2", grad_norm=0.0), *end("2/2")], {}, "finished"),
    "one skipped update": ([step("1/12"), step("5/12", 1.0, NAN), step("10/12"), *end("12/12")], {}, "finished"),
    "one skipped update at the end": ([*SOME[:2], step("10/12", 1.0, NAN), *end("12/12")], {}, "finished"),
    "learnt by heart": ([*SOME[:2], step("10/12", 0.0, 0.0, token_acc=1.0), *end("12/12")], {}, "finished"),
    "a tiny loss": ([*SOME[:2], step("10/12", 0.0, 1e-6), *end("12/12")], {}, "finished"),
    "resumed near the end": (end("12/12"), {}, "finished"),
    "resumed after a crash": ([*SOME, final(11, 10), *end("12/12")], {}, "finished"),
    "started anew after diverging": ([*LOST, *end("12/12"), *SOME, *end("12/12")], {}, "finished"),
    "max_epochs": ([*SOME, *end("11/12", epoch=0.98)], {"max_epochs": 1}, "on_purpose"),
    "max_epochs not reached": ([*SOME, *end("11/12", epoch=1.0)], {"max_epochs": 2}, "unasked"),
    "a whole epoch and no option": ([*SOME, *end("11/12", epoch=1.0)], {"max_epochs": None}, "unasked"),
    "early stopping": ([*SOME, *end("10/12")], {"early_stop_interval": 2}, "on_purpose"),
    "early, at no checkpoint": ([*SOME, totals("11/12"), final(11, 10)], {"early_stop_interval": 2}, "unasked"),
    "early, after a finished run": ([*SOME, *end("12/12"), *SOME, *end("11/12")], {}, "unasked"),
    "diverged": ([*LOST, *end("12/12")], {}, "diverged"),
    "diverged in its last steps": ([*SOME[:2], LOST[2], *end("12/12")], {}, "diverged"),
    "norms that stay infinite": (
        [SOME[0], *(step(f"{n}/12", 1.0, 1e999) for n in (5, 9)), *end("12/12")],
        {},
        "diverged",
    ),
    "diverged without norms": ([SOME[0], step("5/12", 0.0, None, token_acc=0.0), *end("12/12")], {}, "diverged"),
    "diverged before max_epochs": ([*LOST, *end("11/12", epoch=1.0)], {"max_epochs": 1}, "diverged"),
    "diverged, then resumed near the end": ([*LOST, final(11, 10), *end("12/12")], {}, "diverged"),
    "no loss and no gradient": ([step("1/2", 0.0, 0.0), step("2/2", 0.0, 0.0), *end("2/2")], {}, "nothing_learnt"),
    "GRPO with a loss of 0": (grpo(0.1, 0.2, 0.1, 0.1), {}, "finished"),
    "GRPO with a negative loss": (grpo(0.1, 0.2, 0.1, 0.1, loss=-0.3), {}, "finished"),
    "GRPO whose last answers score alike": (grpo(0.1, 0.0, 0.0, 0.0), {}, "finished"),
    "GRPO without norms": (grpo(None, None, None, None), {}, "finished"),
    "GRPO between two rounds": (
        [step("3/4", 0.0, 0.0), step("4/4", 0.0, 1.0), *end("4/4")],
        {"rlhf_type": "grpo"},
        "finished",
    ),
    "GRPO without any gradient": (grpo(0.0, 0.0, 0.0, 0.0), {}, "nothing_learnt"),
    "GRPO that diverged": (grpo(0.1, 0.1, NAN, NAN), {}, "diverged"),
    "PPO": ([ppo("1/2"), ppo("2/2"), final(2, 2)], {}, "finished"),
    "PPO that diverged": ([ppo("1/2"), ppo("2/2", NAN), final(2, 2)], {}, "diverged"),
    "Megatron": ([*MEGATRON, megatron_final(12)], {}, "finished"),
    "Megatron's late records": ([*MEGATRON[:2], megatron_final(12), MEGATRON[2]], {}, "finished"),
    "Megatron resumed near the end": ([*MEGATRON, megatron_final(10), megatron_final(12)], {}, "finished"),
    "Megatron resumed in a new folder": ([megatron_final(12)], {}, "finished"),
    "Megatron out of data": ([*MEGATRON, megatron_final(11)], STREAMS, "on_purpose"),
}


@pytest.mark.parametrize("code", [0, None])
@pytest.mark.parametrize(("records", "settings", "ending"), CLEAN.values(), ids=CLEAN)
def test_a_run_that_came_to_an_end(tmp_path, records, settings, ending, code):
    assert read(write_run(tmp_path, records, **settings), code).ending == ending


OTHERS = {
    "at work": (SOME, None, "unfinished", 10),
    "saving its last step": ([*SOME, step("12/12")], None, "unfinished", 12),
    "started anew": ([*SOME, *end("12/12"), SOME[0]], None, "unfinished", 1),
    "Megatron started anew": ([*MEGATRON, megatron_final(12), MEGATRON[0]], None, "unfinished", 1),
    "Megatron resumed": ([*MEGATRON[:2], megatron_final(5), MEGATRON[2]], None, "unfinished", 10),
    "scaling its first loss": ([step("1/12", 3.0, NAN)], None, "unfinished", 1),
    "diverged and at work": (LOST, None, "diverged", 10),
    "killed": (SOME, 137, "crashed", 10),
    "an exception": ([*SOME, final(11, 10)], None, "crashed", 11),
    "an exception in the last save": ([*SOME, final(12, 12)], None, "crashed", 12),
    "an exception after the end": ([*SOME, *end("12/12")], 1, "crashed", 12),
    "an exception at the next start": ([*SOME, *end("12/12"), final(0)], None, "crashed", 0),
    "an exception in Megatron": ([*MEGATRON, megatron_final(10)], None, "crashed", 10),
    "Megatron short of its total": ([*MEGATRON, megatron_final(10)], 0, "unasked", 10),
    "an exception in PPO": ([ppo("1/2"), final(1)], None, "crashed", 1),
    "nothing": ([], None, "unknown", None),
    "nothing, and 0": ([], 0, "unknown", None),
    "nothing, and 1": ([], 1, "crashed", None),
}


@pytest.mark.parametrize(("records", "code", "ending", "reached"), OTHERS.values(), ids=OTHERS)
def test_a_run_that_did_not(tmp_path, records, code, ending, reached):
    run = read(write_run(tmp_path, records), code)
    assert (run.ending, run.step) == (ending, reached)


def test_every_total_of_megatron_finishes(tmp_path):
    for total in range(1, 201):
        logged = [iteration(f"{number}/{total}") for number in range(1, total + 1) if number == 1 or number % 5 == 0]
        run = read(write_run(tmp_path / str(total), [*logged, megatron_final(total)]), 0)
        assert (run.verdict, run.step, run.max_steps) == ("succeeded", total, total)


def test_megatron_has_not_finished_while_its_last_checkpoint_is_torn(tmp_path):
    (write_run(tmp_path, [*MEGATRON, megatron_final(12)]) / "checkpoint-12/iter_0000012").mkdir(parents=True)
    assert read(tmp_path).ending == "crashed"


def test_megatron_says_only_on_the_console_that_it_diverged(tmp_path):
    code, console = standin("megatron", "sft", "--output_dir", tmp_path, "--learning_rate", 9)
    assert [read(tmp_path, code, console=text).verdict for text in (console, "")] == ["diverged", "failed"]


def test_an_earlier_attempt_gives_no_verdict_but_the_curve(tmp_path):
    start = (write_run(tmp_path, [*SOME, *end("12/12")]) / "logging.jsonl").stat().st_size
    assert read(tmp_path, 0, start).verdict == "unknown"
    run = read(
        write_run(tmp_path, [step("10/20", 0.5), step("15/20", 0.25, remaining_time="1d 0h 2m 3s")]), None, start
    )
    assert [(point["step"], point["loss"]) for point in run.curve] == [(1, 1.5), (5, 1.5), (10, 0.5), (15, 0.25)]
    assert (run.max_steps, run.seconds_left) == (20, 86523)


def test_the_curve_of_grpo_shows_the_reward(tmp_path):
    run = read(write_run(tmp_path, [step("1/9", 0.0, reward=0.5), step("2/9", 0.0, reward=0.75), step("3/9", 0.0)]))
    assert ([point["reward"] for point in run.curve], "step 3/9, reward 0.75" in run.reason) == ([0.5, 0.75], True)


def test_a_gradient_long_ago_counts(tmp_path):
    idle = [step(f"{number}/900", 0.0, float(number == 2), reward=1) for number in range(1, 901)]
    assert read(write_run(tmp_path, idle + end("900/900")), 0).verdict == "succeeded"


JUNK = [b"", b"\r", b"[1]", b"null", b'{"loss": 1.2, "global_st', b"\xff\xfe", b"{}", b'{"iteration": 5}', b"[" * 70000]


@pytest.mark.parametrize("seed", range(30))
def test_damaged_lines_change_nothing(tmp_path, seed):
    dice = random.Random(seed)
    records, settings, _ending = dice.choice(list(CLEAN.values()))
    clean = read(write_run(tmp_path, records, **settings), 0)
    lines = [dice.choice([b"", b"\0" * 9, b"\xef\xbb\xbf"]) + json.dumps(record).encode() for record in records]
    for junk in dice.sample(JUNK, 4):
        lines.insert(dice.randrange(len(lines) + 1), junk)
    (tmp_path / "logging.jsonl").write_bytes(dice.choice([b"\n", b"\r\n"]).join(lines))
    assert read(tmp_path, 0) == clean


def test_a_long_log_is_not_read_through(tmp_path, monkeypatch):
    sizes, pread = [], os.pread
    monkeypatch.setattr(os, "pread", lambda handle, size, place: sizes.append(size) or pread(handle, size, place))
    run = read(long_run(tmp_path, 60_000))
    assert (run.step, len(run.curve), run.curve[0]["step"], run.curve[-1]["step"]) == (60_000, 61, 1, 60_000)
    assert sum(sizes) < 1.5e6 < (tmp_path / "logging.jsonl").stat().st_size / 5
    assert (read(long_run(tmp_path, 60_000, finished=True)).verdict, max(sizes) < 1e6) == ("succeeded", True)


def test_the_module_reads_the_newest_version_of_a_run_that_was_started_by_hand(tmp_path):
    write_run(tmp_path / "v9-20260101-120000", [*LOST, *end("12/12")])
    newest = write_run(tmp_path / "v10-20260102-120000", [*SOME, *end("12/12")])
    checkpoint = save(newest, 12)
    result = run_module("swift_run_info", path=str(tmp_path), _ansible_check_mode=True)
    wanted = {"verdict": "succeeded", "step": 12, "max_steps": 12, "checkpoint": str(checkpoint), "changed": False}
    assert wanted.items() <= result.items()
    assert run_module("swift_run_info", path=str(newest), exit_code=1)["verdict"] == "failed"
    assert run_module("swift_run_info", path=str(tmp_path / "v9-20260101-120000"))["verdict"] == "diverged"
    assert "typo does not exist. Name it as the host" in run_module("swift_run_info", path=f"{tmp_path}/typo")["msg"]


def test_storage_that_does_not_answer_is_given_up():
    with pytest.raises(Refusal, match="/nfs did not answer within"):
        _apart.read("/nfs", lambda: time.sleep(600), 0.1)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can enter another process's root folder")
def test_a_reader_that_sees_files_as_a_container_does_imports_nothing_from_it():
    with pytest.raises(Refusal, match="ModuleNotFoundError"):
        _apart.read("/", lambda: __import__("this") and None, 10, os.getpid())
