import json
import os
import time

import pytest

from plugins.module_utils._base import _state
from plugins.module_utils._base._outcome import Outcome, Result
from plugins.module_utils._safety import _lease, _operation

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
