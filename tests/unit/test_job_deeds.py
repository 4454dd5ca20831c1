"""What a node does for a supervisor, and what it refuses, on a node in memory."""

import pytest

from plugins.module_utils._agent import _job_deeds
from plugins.module_utils._base import _state
from plugins.module_utils._job import _job_control, _jobs
from plugins.module_utils._safety import _gate, _lease
from plugins.module_utils._safety._gate import Policy, Purpose, Scope
from plugins.module_utils._service import _hold, _quarantine

POLICY = Policy(Scope("swift"))
ENDING = {"kind": "crash", "reason": "it was killed", "host": None}


def do(deed, attempt=1, name="a", job_id="1", **options):
    deeds = _job_deeds.Deeds(
        name, job_id, attempt, "/out", "", POLICY, _lease.Lease("ops"), None, 1, None, _quarantine.Cap()
    )
    return _job_deeds.carry_out(deeds, [{"deed": deed, **options}])[deed]


def start(number, **more):
    attempt = {"id": "1", "number": number, "token": "t", "supervised": True, "automatic": number > 1}
    launch = {"rank": 0, "hosts": ["x"], "command": ["swift"], "env": {"HF_TOKEN": "s3cret"}, "attempt": attempt}
    return do("start", launch=launch | {"request": {"output": "/out", "kind": "sft"}}, **more)


def passes(purpose, container="swift"):
    return _gate.ask(POLICY, purpose, Scope(container)).passes


@pytest.fixture
def node(memory):
    memory.converge()
    return memory


def test_between_two_attempts_the_node_is_busy_for_all_but_its_job_and_not_for_ever(node):
    assert (start(1), do("end", ending=ENDING), _jobs.processes("a")) == ("", "", [])
    node.create("new")
    assert "kept for job a" in node.switch("new")["msg"]
    assert ("kept for job a" in do("take", name="b"), passes(Purpose.JOB, "another container")) == (True, True)
    assert (start(2), do("end", 2, ending=None)) == ("", "")
    node.clock.sleep(7300)
    assert passes(Purpose.SWITCH)


@pytest.mark.parametrize("other", [{"name": "b"}, {"job_id": "2"}])
def test_two_jobs_never_take_one_spare(node, other):
    assert (do("take"), do("take")) == ("", "")
    assert "kept for job a" in do("take", **other)


def test_a_busy_spare_is_not_taken(node):
    node.start_job()
    assert (do("take").startswith("busy"), _state.load("reservations/a")) == (True, {})


def test_a_deed_that_comes_late_leaves_the_next_attempt_alone(node):
    assert (start(1), do("end", ending=ENDING), start(2)) == ("", "", "")
    running = _jobs.processes("a")
    assert (do("end", ending=ENDING), do("end", 2, job_id="2", ending=ENDING)) == ("", "")
    assert (_jobs.processes("a"), bool(running), _state.load("jobs/a").get("ended")) == (running, True, None)
    assert (do("end", 2, ending=None), "started by another run" in start(2)) == ("", True)


def test_after_an_operators_stop_between_attempts_nothing_starts_or_reserves(node):
    assert (start(1), do("end", ending=ENDING)) == ("", "")
    _job_control.stop("a", "swift", "night shift", 1)
    assert ("stopped by night shift" in start(2), do("keep"), passes(Purpose.SWITCH)) == (True, "", True)


def test_a_quarantine_is_set_once_so_that_clearing_it_lasts(node):
    assert (do("quarantine", why="a GPU"), _quarantine.current()["why"], _hold.current()) == ("", "a GPU", None)
    assert node.run("unquarantine", who="ops")["changed"]
    assert (do("quarantine", why="a GPU"), _quarantine.current()) == ("", None)


def test_a_lent_node_takes_a_change_but_no_other_job_and_keeps_no_secret_afterwards(node):
    assert (start(1), do("lend", failure=None), passes(Purpose.SWITCH)) == ("", "", False)
    assert (do("pause", ending=ENDING), do("keep")) == ("", "")
    assert (passes(Purpose.SWITCH), passes(Purpose.DRIVER), passes(Purpose.JOB)) == (True, True, False)
    assert (_state.STATE_DIR / "proofs/lent-a.json").stat().st_mode & 0o777 == 0o600
    assert (start(2, on_loan=True), do("settle", 2)) == ("", "")
    assert "HF_TOKEN=s3cret" in _jobs.processes("a")[0].read("environ")
    assert [path for path in _state.STATE_DIR.rglob("*.json") if "s3cret" in path.read_text()] == []
