import json
import subprocess
import sys

import pytest

from plugins.module_utils._base._errors import Refusal
from plugins.plugin_utils._core._settings import Variables
from plugins.plugin_utils._definition import _gpu_choice
from plugins.plugin_utils._job import _job_launch, _job_verdict, _training
from roles.swift_train.files import job_tool


def request(**variables):
    return _training.request(
        Variables.of({f"swift_train_{key}": value for key, value in {"name": "a", **variables}.items()})
    )


def offer(**changes):
    files = {"has_checkpoints": False, "checkpoints": []}
    means = {"processes": 8, "processes_given": False, "address": "10.0.0.1", "port": 29500, "env": {}}
    base = {"name": "a", "action": "start", "last": None, "obstacle": None, "image": "i", "files": files}
    return base | means | {"request": request(args="--model /m")} | changes


def rank(**changes):
    base = {"rank": 0, "running": False, "code": 0, "stopped": None, "kind": "sft", "hosts": ["x", "y"]}
    return base | {"steps": [], "quiet": 0, "seen": 0, "tail": "", "log": "log", "resumable": True} | changes


def steps(*records):
    lines = [{"loss": loss, "grad_norm": norm, "global_step/max_steps": place} for loss, norm, place in records]
    return job_tool.parse_steps("\n".join(map(json.dumps, lines)) + '\n{"log_history": []}\n{"loss": 1')


def test_a_mapping_a_list_and_a_text_give_the_same_words():
    spellings = [{"dataset": ["a.jsonl#5", "hub/b"], "packing": True}, "--dataset a.jsonl#5 hub/b --packing=true"]
    found = [request(args=args) for args in [*spellings, ["--dataset", "a.jsonl#5", "hub/b", "--packing", True]]]
    assert found[0] == found[1] == found[2]
    assert found[0]["paths"] == ["a.jsonl"]


def test_a_token_among_the_arguments_is_refused_unseen():
    with pytest.raises(Refusal, match="swift_train_env") as refusal:
        request(args="--hub_token=s3cret")
    assert "s3cret" not in str(refusal.value)


def test_ranks_differ_only_in_their_number():
    launches = _job_launch.decide(["x", "y"], {"x": offer(), "y": offer(address="10.0.0.2")})["launches"]
    assert launches["y"]["env"] == launches["x"]["env"] | {"NODE_RANK": "1"}
    assert (launches["y"]["env"]["MASTER_ADDR"], launches["y"]["env"]["NNODES"]) == ("10.0.0.1", "2")
    assert "--check_model" in launches["x"]["command"]


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (offer(image="other"), "different images"),
        (offer(name="b"), "different values of swift_train_name"),
        (offer(action="stop"), "different values of swift_train_name"),
        (offer(processes=4), "different numbers"),
        (offer(files={"has_checkpoints": True}), "already holds checkpoints"),
        (offer(last=rank(running=True, hosts=["y", "z"])), "--limit y,z"),
        (None, "y could not be asked"),
    ],
)
def test_one_node_keeps_all_from_starting(second, cause):
    with pytest.raises(Refusal, match=cause):
        _job_launch.decide(["x", "y"], {"x": offer()} | ({"y": second} if second else {}))


@pytest.mark.parametrize("action", ["start", "resume"])
def test_a_running_job_is_never_started_again(action):
    offers = {"x": offer(action=action), "y": offer(action=action, last=rank(running=True, code=None))}
    assert _job_launch.decide(["x", "y"], offers) == {"launches": {}}


@pytest.mark.parametrize(
    ("first", "second", "state"),
    [
        (rank(steps=steps((5, 1, "1/9"), (2, 1, "9/9"))), rank(), "passed"),
        (rank(steps=steps((5, 1, "1/9"), (0.0, float("nan"), "9/9"))), rank(), "failed"),
        (rank(steps=steps((5, 1, "1/9"), (2, 1, "8/9"))), rank(), "failed"),
        (rank(steps=steps((2, 1, "9/9"))), rank(code=1), "failed"),
        (rank(steps=steps((2, 1, "9/9"))), rank(code=None), "failed"),
        (rank(steps=steps((2, 1, "9/9"))), None, "running"),
        (rank(), rank(), "failed"),
        (rank(kind="script"), rank(kind="script"), "unproven"),
        (rank(running=True, code=None), rank(code=1), "unstarted"),
        (None, rank(code=1), "failed"),
        (rank(running=True, quiet=5), rank(running=True, quiet=999), "running"),
        (rank(running=True, quiet=99), rank(running=True, quiet=999), "stalled"),
    ],
)
def test_verdicts(first, second, state):
    assert _job_verdict.judge({"x": first, "y": second}, 60, 0).state == state


@pytest.mark.parametrize(
    ("before", "shown"), [("[rank0]: ValueError: no rows\n", "ValueError: no rows"), ("", "exitcode: -9")]
)
def test_a_failure_shows_the_workers_error_and_not_torchruns_summary(before, shown):
    log = before + "E0101 api.py:1] failed (exitcode: -9) local_rank: 0\nChildFailedError:\n  traceback : none\n"
    assert shown in _job_verdict.judge({"x": rank(code=1, tail=job_tool.before_summary(log))}, 60, 0).reason


def conclusion(starts, ranks):
    started = {host: {"done": done, "said": "locked"} for host, done in starts.items()}
    seen = {host: {"rank": item} for host, item in ranks.items()}
    return _job_verdict.conclude({"name": "a", "stall_timeout": 60}, started, {}, seen, 0)


RUNNING = rank(running=True, code=None)


def test_a_refused_start_ends_only_the_ranks_that_this_run_started():
    end = conclusion({"x": True, "y": False}, {"x": RUNNING, "y": RUNNING})
    assert (end.stop, end.row.reason) == (["x"], "job a: y did not start: locked; the others were stopped")
    end = conclusion({"x": False, "y": False}, {"x": RUNNING, "y": RUNNING})
    assert (end.stop, end.row.reason) == ([], "job a: x did not start: locked")
    assert (end.row.next.playbook, end.row.next.variables) == ("", ()), "the same start, or the same resume"


@pytest.mark.parametrize("other", [None, rank(code=1, steps=steps((2, 1, "3/9")))])
def test_a_rank_that_may_have_trained_is_left_running_when_its_peer_is_gone(other):
    end = conclusion({"x": True, "y": True}, {"x": RUNNING, "y": other})
    assert (end.stop, end.row.state.value, str(end.row.next)[-5:]) == ([], "failed", "=stop")


TRAINED = steps((2, 1, "3/9"))


@pytest.mark.parametrize(
    ("ended", "action"),
    [
        (rank(code=1, steps=TRAINED), "resume"),
        (rank(code=143, steps=TRAINED, stopped="ops"), "resume"),
        (rank(code=1, steps=TRAINED, resumable=False), "start"),
        (rank(code=143, stopped="ops", resumable=False), "start"),
        (rank(code=1, steps=TRAINED, kind="script"), "start"),
        (rank(steps=steps((0.0, float("nan"), "9/9"))), "start"),
    ],
)
def test_resume_is_offered_only_where_it_can_help(ended, action):
    variables = dict(conclusion({}, {"x": ended}).row.next.variables)
    assert (variables["swift_train_action"], "swift_train_name" in variables) == (action, action == "start")


PCI = [{"bus_id": f"0000:0{number}:00.0"} for number in range(4)]


@pytest.mark.parametrize("value", ["0,1", "0-1", [1, 0], "[0, 1]", "0000:00:00.0, 01:00.0"])
def test_spellings_of_a_choice_of_gpus(value):
    assert _gpu_choice.resolve(_gpu_choice.parse(value), None, PCI) == PCI[:2]


@pytest.mark.parametrize(
    ("value", "expected", "cause"),
    [
        ("4", 4, "lacks"),
        ("0", 8, "may mean other cards"),
        ([43200.0], 4, "base 60"),
        ("3-1", 4, "cannot hold"),
        ([], 4, "empty"),
    ],
)
def test_a_choice_that_cannot_be_met(value, expected, cause):
    with pytest.raises(Refusal, match=cause):
        _gpu_choice.resolve(_gpu_choice.parse(value), expected, PCI)


@pytest.mark.parametrize(
    ("stop", "seen", "state", "reason"),
    [
        ({"done": True, "changed": True}, rank(code=None), "ok", "stopped"),
        ({"done": True, "changed": True}, None, "ok", "stopped"),
        ({"done": True, "changed": False}, None, "ok", "none of its processes runs"),
        ({"done": False, "changed": False}, rank(running=True, code=None), "failed", "it could not be stopped on x"),
    ],
)
def test_a_stop_is_judged_by_what_it_did_where_nothing_could_be_recorded(stop, seen, state, reason):
    row = _job_verdict.conclude({"name": "a", "stall_timeout": 60}, {}, {"x": stop}, {"x": {"rank": seen}}, 0).row
    assert (row.state.value, row.reason) == (state, f"job a: {reason}")


def test_a_job_may_open_more_files_than_its_container_gave_it(tmp_path):
    job = json.dumps({"output": str(tmp_path), "rank": 0, "command": ["sh", "-c", "ulimit -n"]})
    limited = ["sh", "-c", 'ulimit -Sn 1024 && exec "$@"', "-", sys.executable, job_tool.__file__, "run", job]
    subprocess.run(limited, check=True, timeout=60)
    assert int((tmp_path / "rank-0.log").read_text()) > 1024
