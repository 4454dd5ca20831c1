"""What another operator's lock holds up, and what it must not."""

import pytest

from plugins.module_utils._base import _state
from plugins.module_utils._image import _clearance
from plugins.module_utils._job import _job_control, _jobs
from plugins.module_utils._safety import _gate, _lease, _operation
from plugins.module_utils._service import _hold
from tests.support.memory_node import GATE

POLICY = _gate.Policy.parse(GATE)


def active_test(node):
    answer = node.probe("active", gate=GATE, lease={"owner": "day shift"}, program="", timeout=5, least_share=0.8)
    return answer["deferred"], "docker exec" in node.effects


def test_the_active_test_waits_for_the_lock(memory):
    memory.converge()
    with memory.locked_by("night shift"):
        assert active_test(memory) == ("locked by night shift for prune since noon", False)


def test_the_active_test_runs_under_a_hold_but_not_beside_a_job(memory):
    memory.converge()
    _hold.place("ops", "a new riser", dry=False)
    job = memory.start_job()
    assert active_test(memory) == (f"busy: container swift runs {job}", False)
    memory.end_jobs()
    assert active_test(memory) == (None, True)


def test_a_build_waits_for_the_lock(memory):
    def ask():
        return _clearance.ask(memory.folder, POLICY, _lease.Lease()).as_dict()

    with memory.locked_by("night shift"):
        refused = ask()
    assert (refused["cleared"], refused["outcome"], "night shift" in refused["msg"]) == (False, "deferred", True)
    assert (ask()["cleared"], "outcome" in ask()) == (True, False)


@pytest.mark.parametrize("damaged", ["containers/serve", "lock", None])
def test_a_job_is_stopped_whatever_other_work_has_left(memory, damaged):
    memory.converge()
    rank = _job_control.Rank(0, ["a"], ["swift"], {"output": "/out", "kind": "sft"}, {})
    _job_control.start("sft", "", rank, POLICY)
    assert _jobs.processes("sft")
    with memory.locked_by("night shift"):
        if damaged:
            (_state.STATE_DIR / f"{damaged}.json").write_text("{")
        done = _operation.perform_beside_the_lock("ops", "stop", lambda: _job_control.stop("sft", "swift", "ops", 1))
    assert (done.msg, _jobs.processes("sft")) == ("job sft was stopped", [])


@pytest.mark.parametrize("trouble", ["its own record is damaged", "the disk is full", "Docker is frozen"])
def test_a_job_is_stopped_although(memory, trouble):
    box = memory.converge()
    _job_control.start("sft", "", _job_control.Rank(0, ["a"], ["swift"], {"output": "/out", "kind": "sft"}, {}), POLICY)
    if "record" in trouble:
        (_state.STATE_DIR / "jobs/sft.json").write_text("")
    memory.disk_is_full, memory.docker = "disk" in trouble, "frozen" if "Docker" in trouble else "running"
    assert (_job_control.stop("sft", "swift", "ops", 1).changed, _jobs.processes_in(box.id, "sft")) == (True, [])
