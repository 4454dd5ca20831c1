"""What is said of a job, from its ranks: the verdict, the cause and the next command."""

import os
import time

import pytest

from plugins.module_utils._gpu._kernel_log import memory_kills
from plugins.module_utils._run import _console
from plugins.plugin_utils._job import _job_conclusion, _job_verdict
from roles.swift_train.files import job_keeper
from tests.support.runs import NAN, end, rank_in, save, step, write_run

SOME, FINISHED = [step("1/9", 5), step("5/9", 2)], [step("1/9", 5), step("5/9", 2), *end("9/9")]
DIVERGED = [step("1/9", 0.0, NAN), step("5/9", 0.0, NAN)]
RUNNING, DEAD = {"code": None, "running": True}, {"rank": None, "lost": True, "said": "no route"}
TRACEBACK = (
    '[rank9]: Traceback (most recent call last):\n[rank9]:   File "a.py", line 1\n[rank9]:     {}\n[rank9]: {}\n'
)
SUMMARY = "E0101 api.py:1] failed (exitcode: {}) local_rank: 0\nChildFailedError:\n  traceback : none\n"


def raised(exception, source="work()", code=1):
    return {"code": 1, "console": TRACEBACK.format(source, exception) + SUMMARY.format(code)}


SYMPTOM = raised("RuntimeError: [gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.0.0.2]:81")
KILLED = {"code": 1, "console": SUMMARY.format(-9)}


@pytest.fixture
def looks(tmp_path):
    def looks(records, *ranks, saved=False):
        write_run(tmp_path, records)
        if saved:
            save(tmp_path, 5)
        return {
            host: {} if rank is None else rank if "rank" in rank else {"rank": rank_in(tmp_path, number, **rank)}
            for number, (host, rank) in enumerate(zip("xy", ranks, strict=False))
        }

    return looks


def conclusion(looks, action="watch", starts=(), stops=()):
    started = {host: {"done": done, "said": "locked"} for host, done in dict(starts).items()}
    return _job_conclusion.conclude({"name": "a", "stall_timeout": 60, "action": action}, started, stops, looks, 0)


@pytest.mark.parametrize(
    ("records", "first", "second", "state"),
    [
        (FINISHED, {}, {}, "passed"),
        (DIVERGED + end("9/9"), {}, {}, "diverged"),
        (DIVERGED, RUNNING, RUNNING, "diverging"),
        (SOME + end("8/9"), {}, {}, "failed"),
        (FINISHED, {}, {"code": 1}, "failed"),
        (FINISHED, {}, {"code": None}, "failed"),
        (FINISHED, {}, None, "running"),
        ([], {}, {}, "failed"),
        ([], {"kind": "script"}, {"kind": "script"}, "unproven"),
        ([], RUNNING, {"code": 1}, "unstarted"),
        ([], None, {"code": 1}, "failed"),
        ([], RUNNING | {"quiet": 5}, RUNNING | {"quiet": 999}, "running"),
        ([], RUNNING | {"quiet": 99}, RUNNING | {"quiet": 999}, "stalled"),
        (SOME, RUNNING, DEAD, "running"),
        (SOME, RUNNING | {"quiet": 99}, DEAD, "failed"),
        (SOME, SYMPTOM, {"code": -15, "stopped": "ops"}, "stopped"),
        (SOME, raised("KeyError: 1"), {"code": -15, "stopped": "ops"}, "failed"),
        ([], {"code": None, "folder_state": "gone"}, {"code": None, "folder_state": "gone"}, "unproven"),
        (FINISHED, {"moved_to": ["z"]}, {"moved_to": ["z"]}, "moved"),
    ],
)
def test_verdicts(looks, records, first, second, state):
    assert _job_verdict.judge(looks(records, first, second), 60, 0).state == state


def test_the_rank_that_logs_gives_the_verdict_where_no_folder_is_shared(tmp_path):
    ranks = {"x": rank_in(tmp_path / "x"), "y": rank_in(write_run(tmp_path / "y", FINISHED), 1)}
    assert _job_verdict.judge({host: {"rank": rank} for host, rank in ranks.items()}, 60, 0).state == "passed"


NO_MEMORY = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"


@pytest.mark.parametrize(
    ("culprit", "said", "then"),
    [
        (DEAD, "the node y does not answer, and without it the job has ended at step 5/9", "when y can be reached"),
        ({"code": None, "restarted": "node"}, "on y ended when the node went down", "when health.yml passes"),
        ({"code": None, "restarted": "container"}, "on y ended when its container was stopped", "=resume"),
        (raised(NO_MEMORY), f"on y ran out of GPU memory: {NO_MEMORY}", "with a smaller batch"),
        (raised("RuntimeError: CUDA error: out of memory"), "on y ran out of GPU memory", "=resume"),
        (raised("OSError: [Errno 28] No space left on device"), "on y found its disk full", "when there is room"),
        (raised("OSError: [Errno 122] Disk quota exceeded"), "on y found its disk full", "=resume"),
        ({"code": ""}, "on y found the disk of", "when there is room"),
        (raised("RuntimeError: unable to write to file </torch_1_2>: No space left on device"), "shared memory", "shm"),
        (KILLED | {"memory_kill": "Out of memory: Killed process 7"}, "out-of-memory killer: Out of", "more memory"),
        ({"code": 1, "console": KILLED["console"] + job_keeper.MEMORY_KILL}, "out-of-memory killer", "=resume"),
        (KILLED, "on y was killed with SIGKILL", "=resume"),
        (raised("KeyError: 'labels'"), "on y exited 1 with a Python traceback: KeyError: 'labels'", "=logs"),
        (raised("jinja2.TemplateNotFound: chat"), "traceback: jinja2.TemplateNotFound: chat", "=logs"),
        (raised("ValueError: x", source="except torch.OutOfMemoryError:"), "traceback: ValueError: x", "=logs"),
        ({"code": 2, "console": f"{NO_MEMORY}\n{{'loss': 1.0}}\nusage: swift"}, "this output: usage: swift", "=logs"),
        (raised("RuntimeError: Rank 3: found NaN in local grad norm"), "the run diverged", "to start afresh"),
    ],
)
def test_the_cause_is_named_and_not_the_symptom_that_came_first(looks, culprit, said, then):
    row = conclusion(looks(SOME, SYMPTOM | {"ended_ago": 30}, culprit, saved=True)).row
    assert (row.state.value, said in row.reason, then in str(row.next)) == ("failed", True, True), row


RECOVERED = (
    f"[INFO:swift] Traceback (most recent call last):\n  File\n{NO_MEMORY}\n[WARNING:swift] The row is left out\n"
)


@pytest.mark.parametrize(
    ("console", "kind"),
    [
        (RECOVERED + SYMPTOM["console"], "symptom"),
        (RECOVERED + KILLED["console"], "none"),
        (TRACEBACK.format("a", "KeyError: 1") + RECOVERED[-35:] + SYMPTOM["console"], "traceback"),
        (raised("requests.exceptions.ConnectionError: Connection reset by peer")["console"], "traceback"),
        ("[rank3]:[E1230 ProcessGroupNCCL.cpp:616] Watchdog caught collective operation timeout", "symptom"),
    ],
)
def test_only_what_ended_a_rank_is_its_complaint(console, kind):
    assert _console.complaint(console).kind == kind


def test_a_cause_of_its_own_is_not_put_down_to_a_node_that_does_not_answer(looks):
    assert "on x ran out of GPU memory" in conclusion(looks(SOME, raised(NO_MEMORY), DEAD)).row.reason


@pytest.mark.parametrize(("ago", "goes_on"), [(1, True), (100, False)])
def test_a_symptom_waits_a_while_for_its_cause(looks, ago, goes_on):
    assert _job_verdict.judge(looks(SOME, SYMPTOM | {"ended_ago": ago}, RUNNING), 600, 0).goes_on is goes_on


def test_the_kernels_kills():
    log = "[ 12.5] Memory cgroup out of memory: Killed process 7 (python) total-vm:9kB\n[ 13.0] oom_reaper: reaped 7"
    assert memory_kills(log) == [(12.5, "Memory cgroup out of memory: Killed process 7 (python)")]
    assert job_keeper.MEMORY_KILL == _console.MEMORY_KILL


def test_the_logs_begin_with_the_rank_that_failed_first_and_stop_nothing(looks):
    early, late = raised("KeyError: \x1b[2J") | {"ended_ago": 9}, raised("ValueError: 2") | {"ended_ago": 1}
    shown = conclusion(looks(SOME, late, early), "logs").shown
    assert (shown.startswith("\n==> rank 1 on y (exit code 1, failed first)"), "\x1b" in shown) == (True, False)
    assert shown.index("KeyError") < shown.index("ValueError")


@pytest.mark.parametrize(("action", "stop", "state"), [("watch", ["x"], "failed"), ("logs", [], "ok")])
def test_a_rank_is_ended_when_its_peer_fails_before_the_first_step(looks, action, stop, state):
    ended = conclusion(looks([], RUNNING, raised("ImportError: a")), action)
    assert (ended.stop, ended.row.state.value) == (stop, state)


def test_a_refused_start_ends_only_the_ranks_that_this_run_started(looks):
    ended = conclusion(looks([], RUNNING, RUNNING), starts={"x": True, "y": False})
    assert (ended.stop, ended.row.reason) == (["x"], "job a: y did not start: locked; the others were stopped")
    ended = conclusion(looks([], RUNNING, RUNNING), starts={"x": False, "y": False})
    assert (ended.stop, ended.row.reason) == ([], "job a: x did not start: locked")
    assert (ended.row.next.playbook, ended.row.next.variables) == ("", ()), "the same start, or the same resume"


@pytest.mark.parametrize(("records", "other"), [([], DEAD), ([], {"rank": None}), (SOME, {"code": 1})])
def test_a_rank_that_may_have_trained_is_left_running_when_its_peer_is_gone(looks, records, other):
    ended = conclusion(looks(records, RUNNING, other))
    assert (ended.stop, ended.row.state.value, str(ended.row.next)[-5:]) == ([], "failed", "=stop")


@pytest.mark.parametrize(
    ("records", "rank", "saved", "then"),
    [
        (SOME, {"code": 1}, True, "resume"),
        (SOME, {"code": 143, "stopped": "ops"}, True, "resume"),
        (SOME, {"code": 1}, False, "start a-again"),
        ([], {"code": 143, "stopped": "ops"}, False, "start"),
        ([], {"code": 1}, True, "resume"),
        (SOME, {"code": 1, "kind": "script"}, True, "start a-again"),
        (DIVERGED + end("9/9"), {}, True, "start a-again"),
        (DIVERGED, {"code": 143, "stopped": "ops"}, True, "start a-again"),
    ],
)
def test_resume_is_offered_only_where_it_can_help(looks, records, rank, saved, then):
    assert " ".join(dict(conclusion(looks(records, rank, saved=saved), "logs").row.next.variables).values()) == then


@pytest.mark.parametrize(
    ("stop", "seen", "state", "reason"),
    [
        ({"done": True, "changed": True}, {"code": None}, "ok", "stopped"),
        ({"done": True, "changed": True}, {"rank": None}, "ok", "stopped"),
        ({"done": True, "changed": False}, {"rank": None}, "ok", "none of its processes runs"),
        ({"done": False, "changed": False}, RUNNING, "failed", "it could not be stopped on x"),
    ],
)
def test_a_stop_is_judged_by_what_it_did_where_nothing_could_be_recorded(looks, stop, seen, state, reason):
    row = conclusion(looks([], seen), "stop", stops={"x": stop}).row
    assert (row.state.value, row.reason) == (state, f"job a: {reason}")


def test_the_curve_of_grpo_is_that_of_its_reward(looks):
    rewards = [step(f"{number}/9", 0.0, reward=number) for number in (1, 5)]
    assert "reward +---" in conclusion(looks(rewards, RUNNING)).shown


@pytest.mark.parametrize(
    ("records", "console", "saving", "progress"),
    [
        ([], "Map: 12 examples", False, True),
        (SOME, "a warning, once more", False, False),
        (SOME, "\rVal:  1/90\rVal:   2%|  | 2/90 [00:01<", False, True),
        (SOME, "", True, True),
    ],
)
def test_what_counts_as_progress(tmp_path, records, console, saving, progress):
    os.utime(write_run(tmp_path, records) / "logging.jsonl", (0, time.time() - 500))
    if saving:
        (tmp_path / "checkpoint-5/global_step5").mkdir(parents=True)
    assert (rank_in(tmp_path, console=console)["quiet"] < 400) is progress
