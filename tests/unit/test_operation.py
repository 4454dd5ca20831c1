import json
import os
import time

import pytest

from plugins.module_utils._base import _state
from plugins.module_utils._base._files import locking
from plugins.module_utils._base._outcome import Outcome, Result
from plugins.module_utils._safety import _lease, _operation
from plugins.module_utils._survey import _probes

LEASE = _lease.Lease("day shift", 60)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(_state, "STATE_DIR", tmp_path)


def done():
    return Result(Outcome.PASSED, "done")


def test_a_second_operator_is_told_who_has_the_lock():
    with _lease.held(LEASE, "a switch"):
        second = _operation.perform(_lease.Lease("night shift"), "prune", done)
    assert (second.outcome, second.msg[:32]) == ("deferred", "locked by day shift for a switch")
    assert _operation.perform(LEASE, "prune", done).outcome == "passed"


@pytest.mark.parametrize("work", [lambda: os._exit(9), lambda: time.sleep(30)], ids=["dies", "outlasts its lease"])
def test_the_lock_is_free_after_a_holder_that(work, tmp_path):
    ended = _operation.perform(LEASE._replace(seconds=1), "a switch", work)
    assert (ended.outcome, "killed or outlasted" in ended.msg) == ("failed", True)
    time.sleep(0.1)
    assert _operation.perform(LEASE, "prune", done).outcome == "passed"
    events = [json.loads(line)["event"] for line in (tmp_path / "audit.log").read_text().splitlines()]
    assert events == ["begin", "begin", "passed"]


def test_a_lease_that_has_expired_binds_nobody():
    with _lease.held(LEASE, "a switch"):
        _state.update("lock", expires=int(time.time()) - 1)
        assert _operation.perform(LEASE, "prune", done).outcome == "passed"


@pytest.mark.parametrize(("asked", "is_free"), [({"gate": {}, "job": {}}, False), ({"gate": {}}, True)])
def test_a_survey_for_a_job_has_its_turn_before_it_asks_the_gate(tmp_path, monkeypatch, asked, is_free):
    def could_another_prepare(_survey):
        with locking(tmp_path / "containers", 0.05) as taken:
            return taken

    (tmp_path / "containers").mkdir()
    monkeypatch.setattr(_probes, "PROBES", dict.fromkeys(("gate", "job"), could_another_prepare))
    assert (_probes.run(asked)["node"], could_another_prepare(None)) == (dict.fromkeys(asked, is_free), True)


def test_a_run_that_gets_no_turn_to_prepare_a_job_goes_on(tmp_path, monkeypatch):
    (tmp_path / "containers").mkdir()
    monkeypatch.setattr(_lease, "QUEUE_SECONDS", 0.05)
    with _lease.preparing_a_job(), _lease.preparing_a_job():
        assert _operation.perform(LEASE, "start job a", done).outcome == "passed"


def test_a_child_that_hangs_does_not_keep_its_parents_turn(tmp_path):
    reading, writing = os.pipe()
    with locking(tmp_path, 1):
        child = os.fork()
        if not child:
            os.read(reading, 1)
            os._exit(0)
    with locking(tmp_path, 0.05) as taken:
        os.write(writing, b".")
    assert (taken, os.waitpid(child, 0)[1]) == (True, 0)
