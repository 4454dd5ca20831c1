"""The quarantine, and the drains in Slurm for it and for rolling work."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from plugins.module_utils._base import _state
from plugins.module_utils._safety import _gate, _journal
from plugins.module_utils._service import _hold, _quarantine, _slurm
from plugins.module_utils._service._quarantine import Cap, Terms
from tests.support.memory_node import GATE, Killed
from tests.support.paper_slurm import PaperSlurm

IN_SLURM = {"gate": GATE | {"scheduler": "slurm"}, "hooks": {"scheduler": "slurm"}}
TERMS = Terms("slurm", 30, Cap())
OURS = f"{_quarantine.MARK}a link is down"


@pytest.fixture
def slurm(memory, monkeypatch):
    memory.converge()
    memory.create("new")
    return PaperSlurm(monkeypatch, 20)


def quarantine(why="a link is down", is_faulty=True):
    _quarantine.place("the monitor", why)
    _quarantine.enforce(TERMS, is_faulty)
    return _quarantine.current()["drain"]


def clear(memory):
    return memory.run("unquarantine", who="ops")


WORK = {
    "switch": lambda memory: memory.switch("new", **IN_SLURM),
    "driver": lambda memory: memory.change_driver(**IN_SLURM),
    "maintenance": lambda memory: memory.maintain(command=["patch"], reboot=True, **IN_SLURM),
}


@pytest.mark.parametrize("work", WORK)
def test_all_rolling_work_drains_before_it_stops_anything_and_resumes(memory, slurm, work):
    seen = []
    memory.trap = lambda _moment, effect: effect == "docker stop" and seen.append(slurm.drained())
    assert (WORK[work](memory)["outcome"], seen[0], slurm.drained()) == ("passed", {"n0": _slurm.WORK}, {})


@pytest.mark.parametrize("work", WORK)
@pytest.mark.parametrize(
    ("reason", "flag"),
    [("fan 3", "DRAIN"), ("Not responding", "DOWN"), ("", "FAIL"), (f"{_slurm.WORK}, keep", "DRAIN")],
)
def test_anybody_elses_drain_is_neither_overwritten_nor_lifted(memory, slurm, work, reason, flag):
    slurm.drain(reason, flag=flag)
    done = WORK[work](memory)
    assert (done["outcome"], "Slurm keeps the node out of service" in done["msg"], slurm.updates) == (
        "passed",
        True,
        [],
    )


def test_a_reason_that_has_outlived_its_drain_is_no_drain(memory, slurm):
    slurm.nodes["n0"][0] = "an old reason"
    assert (WORK["switch"](memory)["outcome"], slurm.updates) == ("passed", ["drain", "resume"])


def test_a_job_that_starts_just_before_the_drain_defers_the_work(memory, slurm):
    slurm.trap = lambda argv: "state=drain" in argv and slurm.jobs.append("77")
    done = WORK["switch"](memory)
    assert (done["msg"], memory.release, slurm.drained()) == ("busy: Slurm runs job 77", "old", {})


@pytest.mark.parametrize("purpose", sorted(set(_gate.Purpose) - {_gate.Purpose.STEP, _gate.Purpose.TESTING}, key=str))
def test_slurms_job_is_busy_and_its_silence_unknown(slurm, purpose):
    policy = _gate.Policy.parse(IN_SLURM["gate"])
    slurm.jobs = ["77"]
    assert _gate.ask(policy, purpose).state == "busy"
    slurm.jobs, slurm.answers = [], False
    assert _gate.ask(policy, purpose).state == "unknown"


def test_a_host_that_slurm_does_not_know_is_unknown(slurm):
    slurm.host = lambda: ""
    assert "unknown: Slurm has no nodes" in str(_gate.ask(_gate.Policy.parse(IN_SLURM["gate"]), _gate.Purpose.SWITCH))


def test_a_resume_that_slurm_has_missed_is_made_up_by_the_next_run(memory, slurm):
    memory.trap = lambda _moment, effect: effect == "docker stop" and setattr(slurm, "answers", False)
    assert (WORK["switch"](memory)["outcome"], list(slurm.drained())) == ("failed", ["n0"])
    slurm.answers = True
    assert (memory.run("recover", **IN_SLURM)["outcome"], slurm.drained()) == ("passed", {})


def test_a_sick_node_is_not_resumed(memory, slurm):
    memory.trap = lambda _moment, effect: effect == "docker stop" and setattr(memory, "sick", True)
    WORK["switch"](memory)
    assert slurm.drained() == {"n0": _slurm.WORK}


def test_a_node_that_has_fallen_sick_since_its_drain_is_not_resumed(memory, slurm):
    _journal.of_container("swift").set_drained(True)
    slurm.drain(_slurm.WORK)
    memory.sick = True
    assert (memory.run("recover", **IN_SLURM)["outcome"], slurm.drained()) == ("failed", {"n0": _slurm.WORK})


def test_a_hold_and_a_quarantine_do_not_clear_each_other(memory, slurm):
    quarantine()
    _hold.place("ops", "a riser", dry=False)
    _hold.clear("ops", dry=False)
    assert _quarantine.current()
    _hold.place("ops", "a riser", dry=False)
    assert (clear(memory)["changed"], _quarantine.current(), _hold.current()["why"]) == (True, None, "a riser")


def test_clearing_needs_a_healthy_node_and_a_slurm_that_answers(memory, slurm):
    quarantine()
    for memory.sick, slurm.answers in ((True, True), (False, False)):
        assert (clear(memory)["outcome"], slurm.drained(), bool(_quarantine.current())) == (
            "failed",
            {"n0": OURS},
            True,
        )
    slurm.answers = True
    assert (clear(memory)["outcome"], slurm.drained(), clear(memory)["changed"]) == ("passed", {}, False)


@pytest.mark.parametrize("work", WORK)
def test_work_that_may_mend_the_node_goes_on_and_leaves_the_quarantines_drain(memory, slurm, work):
    quarantine()
    assert (WORK[work](memory)["outcome"], slurm.drained()) == ("passed", {"n0": OURS})


def test_clearing_does_not_hand_back_a_node_that_is_unproven(memory, slurm):
    _journal.of_driver().set_drained(True)
    slurm.drain(_slurm.WORK)
    assert (quarantine(), clear(memory)["outcome"], slurm.drained()) == ("drained", "passed", {"n0": _slurm.WORK})


def test_a_quarantine_waits_for_an_administrators_drain_to_end(memory, slurm):
    slurm.drain("fan 3")
    assert (quarantine(), slurm.updates) == ("foreign", [])
    slurm.nodes["n0"][1] = set()
    assert (quarantine(is_faulty=False), slurm.drained()) == ("drained", {"n0": OURS})
    slurm.drain("mine now")
    assert (clear(memory)["outcome"], slurm.drained()) == ("passed", {"n0": "mine now"})


def test_a_nodes_text_stays_text_in_the_reason(memory, slurm):
    quarantine('job "a"\nstate=down [root@x] 坏 ' + "y" * 300)
    assert slurm.drained()["n0"] == f"{_quarantine.MARK}job a state down root x {'y' * 96}"
    assert (clear(memory)["outcome"], slurm.drained()) == ("passed", {})


@pytest.mark.parametrize(
    ("sizes", "cap", "most"), [([2], Cap(), 1), ([30], Cap(), 3), ([500], Cap(), 4), ([500, 20], Cap(9), 2)]
)
def test_the_cap_is_the_least_of_the_count_and_of_each_partitions_share(sizes, cap, most):
    partitions = [{f"n{number}" for number in range(size)} for size in sizes]
    allowed = [count for count in range(1, 11) if cap.allows([f"n{number}" for number in range(count)], partitions)]
    assert allowed == list(range(1, most + 1))


def test_a_node_that_the_cap_has_spared_takes_a_free_place_only_while_it_is_faulty(slurm):
    slurm.drain(OURS, "n1")
    slurm.drain(OURS, "n2")
    slurm.drain("fan 3", "n3")
    assert (quarantine(), slurm.updates) == ("capped", [])
    slurm.nodes["n1"][1] = set()
    assert (quarantine(is_faulty=False), quarantine()) == ("capped", "drained")


def test_a_drain_that_was_cut_off_before_its_second_count_is_counted_again(slurm):
    def rivals_and_a_kill(_argv):
        if slurm.updates:
            slurm.drain(OURS, "n1")
            slurm.drain(OURS, "n2")
            slurm.trap = lambda argv: None
            raise Killed

    slurm.trap = rivals_and_a_kill
    with pytest.raises(Killed):
        quarantine()
    assert (len(slurm.drained()), quarantine(), list(slurm.drained())) == (3, "capped", ["n1", "n2"])


@pytest.mark.parametrize("seed", range(25))
def test_the_cap_holds_in_any_order_of_the_nodes_commands(slurm, seed):
    """Each node is a thread, and a seeded choice says whose command Slurm takes next."""
    rng, own, asking = random.Random(seed), threading.local(), threading.Semaphore(0)
    turns, going = {name: threading.Semaphore(0) for name in slurm.nodes}, list(slurm.nodes)

    def wait_for_turn(_argv):
        asking.release()
        assert turns[own.name].acquire(timeout=60)

    def fall_sick(name):
        own.name = name
        try:
            return _quarantine._drain(_slurm.Node(30), OURS, None, Cap())
        finally:
            going.remove(name)
            asking.release()

    slurm.host, slurm.trap = lambda: own.name, wait_for_turn
    with ThreadPoolExecutor(len(turns)) as pool:
        drains = pool.map(fall_sick, list(going))
        assert all(asking.acquire(timeout=60) for _node in turns)
        while going:
            turns[rng.choice(going)].release()
            assert asking.acquire(timeout=60)
    assert sum(drains) == len(slurm.drained()) <= 2


def test_decommissioning_keeps_a_quarantine(memory, slurm):
    quarantine()
    assert (memory.run("prune", everything=True)["outcome"], "quarantine" in _state.names()) == ("passed", True)
