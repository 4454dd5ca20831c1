"""jobs.yml's rows and report files, and a node's answer for them."""

import base64
import json
import shutil
import subprocess
import zlib

import pytest

from plugins.module_utils._base import _state
from plugins.module_utils._job import _job_files, _job_look, _job_secrets
from plugins.plugin_utils._job import _account, _job_list
from plugins.plugin_utils._report import _exports, _table
from plugins.plugin_utils._report._prometheus import as_prometheus
from tests.support.modules import ROOT
from tests.support.reports import COMMAND, converged, document_of, status_of
from tests.support.runs import NAN, end, rank_in, save, step, write_run

SOME = [step("1/900", 5), step("5/900", 2, remaining_time="1d 2h 3m 4s")]
RUNNING, LOST = {"code": None, "running": True}, {"failed": True, "lost": True, "msg": "no route"}


def answer(*ranks, unread=()):
    return {"ranks": list(ranks), "unread": list(unread), "stall_timeout": 3600}


@pytest.fixture
def rows(tmp_path):
    pair, rewards = write_run(tmp_path / "pair", SOME), [step(f"{n}/9", 0.0, reward=n / 4) for n in (1, 5)]
    save(pair, 5)
    first, second = (rank_in(pair, number, **RUNNING, name="pair", owner='<i>"{{ 1 }}\x1b') for number in (0, 1))
    grpo = rank_in(write_run(tmp_path / "grpo", rewards + end("9/9")), name="grpo", hosts="y")
    broken = rank_in(write_run(tmp_path / "bad", SOME), code=1, console="KeyError: <b>", name="bad", hosts="z")
    return _job_list.entries({"x": answer(first), "y": answer(second, grpo), "z": answer(broken), "w": answer()})


def test_each_job_has_one_row(rows):
    lines = _table.render(rows, COMMAND, grouped=True).splitlines()
    assert lines[0].split("  ")[0] == "JOB"
    assert " ".join(lines[1].split()[:-4]) == 'pair <i>"{{ 1 }} x, y running 5/900 loss 2 1d 2h'
    assert [line.split()[0] for line in lines[1 : lines.index("")] if line[0] != " "] == ["pair", "bad", "grpo"]
    assert "train.yml --limit z -e swift_train_name=bad -e swift_train_action=logs" in "".join(lines)
    assert "reward 1.25" in lines[lines.index("") - 1]
    assert [row.reason for row in rows.values()] == ["runs pair"] * 2 + ["runs no job"] * 2


def test_the_reports_have_the_jobs(rows):
    report = document_of(rows)
    first = json.loads(_exports.as_json(report))["jobs"][0]
    wanted = {"name": "pair", "nodes": ["x", "y"], "step": 5, "loss": 2, "seconds_left": 93784, "weights_only": False}
    assert (wanted.items() <= first.items(), 0 <= first["checkpoint_age_seconds"] < 60) == (True, True)
    page = _exports.as_html(report)
    assert (page.count("<polyline"), "reward between 0.25 and 1.25" in page) == (3, True)
    assert ("<b>" in page, "<i>&#34;" in page, '<i>"' in page) == (False, False, False)


def test_a_jobs_series_stay_until_its_node_is_asked_for_jobs_again(rows):
    text = _exports.as_prometheus(document_of(rows), "")
    series = 'metax_job_step{node="x",name="pair"} 5'
    assert (series in text, text.count('name="pair",state="running"} 1')) == (True, 1)
    if promtool := shutil.which("promtool"):
        subprocess.run([promtool, "check", "metrics"], input=text.encode(), timeout=60, check=True)
    for later, kept in ((status_of({"x": converged()}), True), (_job_list.entries({"x": answer()}), False)):
        assert (series in _exports.as_prometheus(document_of(later, inventory="xyz"), text)) is kept


@pytest.mark.parametrize(
    ("records", "first", "second", "state", "said"),
    [
        (SOME, RUNNING, LOST, "unknown", "the node y does not answer"),
        (SOME, RUNNING, None, "running", "running at step 5"),
        (SOME + end("900/900"), {}, None, "unknown", "nothing is known of y"),
        (SOME + end("900/900"), {}, LOST, "unknown", "the node y does not answer"),
        (SOME, {"code": 1, "console": "Connection reset by peer"}, LOST, "failed", "the node y does not answer"),
        (SOME, RUNNING, answer(unread=[{"name": "a", "said": "it is damaged"}]), "unknown", "it is damaged"),
        (SOME, RUNNING | {"quiet": 9999}, None, "stalled", "no progress"),
        ([step("1/9", NAN)], RUNNING, None, "diverged", "it still runs"),
    ],
)
def test_a_job_with_a_node_that_is_not_heard_from(tmp_path, records, first, second, state, said):
    answers = {"x": answer(rank_in(write_run(tmp_path, records), **first))} | ({"y": second} if second else {})
    (job,) = _job_list.jobs(answers)
    assert (job["nodes"], job["state"], said in job["reason"]) == (["x", "y"], state, True)


def test_one_name_on_nodes_that_share_nothing_is_two_jobs(tmp_path):
    answers = {host: answer(rank_in(tmp_path / host, id=host, hosts=host)) for host in "xy"}
    assert [job["nodes"] for job in _job_list.jobs(answers)] == [["x"], ["y"]]


@pytest.fixture
def old_node(memory, tmp_path):
    """With the records of release 0.1.0, and a container that is gone."""
    shutil.copytree(ROOT / "tests/releases/0.1.0/state/held-with-jobs", _state.STATE_DIR, dirs_exist_ok=True)
    folder = write_run(tmp_path / "finished", [*SOME, *end("900/900")])
    rank_in(folder)
    _state.update("jobs/finished", on_host=str(folder))
    return folder


def test_a_job_that_cannot_be_read_hides_no_other(old_node):
    (_state.STATE_DIR / "jobs/torn.json").write_text("{")
    rows = _job_list.entries({"trains": _job_look.look_at_all() | {"stall_timeout": 60}})
    states = {job["name"]: job["state"] for job in document_of(rows).jobs}
    assert states == {"finished": "succeeded", "running": "unknown", "torn": "unknown"}
    assert ("jobs/torn.json is damaged" in _table.render(rows, COMMAND), rows["trains"].state.value) == (
        True,
        "unverified",
    )
    assert "torn" in _exports.as_html(document_of(rows))


def test_a_secret_stays_out_of_the_log_though_it_is_stored_nowhere(old_node, monkeypatch):
    secrets = ["pa ss.w*rd", "later-one", "hf_" + "a1" * 17]
    for secret in secrets[:2]:
        _job_secrets.remember("finished", [secret])
    text = "".join(f"line {number}: <{secrets[number % 3]}>\n" for number in range(99)) + f"KeyError: {secrets[0]}"
    (old_node / "rank-0.log").write_text(text)
    monkeypatch.setattr(_job_files, "PART_BYTES", 100)
    fetched, offset = b"", 0
    while offset is not None:
        part = _job_look.log_part("finished", offset)
        fetched, offset = fetched + zlib.decompress(base64.b64decode(part["packed"])), part["next"]
    assert fetched.decode() == "".join(f"line {number}: <[removed]>\n" for number in range(99)) + "KeyError: [removed]"
    shown = json.dumps(_job_look.look("finished", 40)) + (_state.STATE_DIR / "proofs/job-finished.json").read_text()
    assert ([secret for secret in secrets if secret in shown], shown.count("line ")) == ([], 39)


def test_the_account_counts_only_steps_that_are_kept(tmp_path):
    def timed(folder, reached, saved, first, **state):
        save(write_run(tmp_path / folder, [step(f"{reached}/900")]), saved)
        pace = {"first": first, "step": reached, "seconds": 2.0 * (reached - first), "longest": 3}
        return rank_in(tmp_path / folder, **state, pace=pace, hosts="x")

    first = timed("first", 130, 100, 0, code=137)
    ending = {"kind": "crash", "reason": "<b>killed", "host": "x"}
    origin = {
        "saves": True,
        "account": _account.closed({"saves": True}, _account.progress_of({"x": first}), ending, 300),
    }
    second = timed("second", 200, 150, 100, **RUNNING, origin=origin, age=200)

    def shown(**changes):
        (job,) = _job_list.jobs({"x": answer(second | changes)})
        return job["state"], job["attempts"], job["steps_lost"], job["kept_share"]

    assert shown() == ("running", 2, 30, 400 / 500)
    dead = {"running": False, "code": 137, "ended_ago": 100, "age": 300}
    assert shown(**dead) == ("failed", 2, 80, 300 / 500)
    assert shown(**dead, reserved=True) == ("recovering", 2, 80, 300 / 600)
    assert shown(origin={})[1:] == (1, 0, None)

    rows = _job_list.entries({"x": answer(second)})
    assert "attempt 1 (crash, 30 steps lost): <b>killed" in _table.render(rows, COMMAND)
    assert "30 steps lost): &lt;b&gt;killed" in _exports.as_html(document_of(rows))
    assert 'metax_job_kept_time_ratio{node="x",name="a"} 0.8' in as_prometheus(document_of(rows), "")
