"""The decision of a rollout that may interrupt a job, on a fleet on paper."""

from itertools import count

import pytest

from plugins.plugin_utils._core._outcome import State
from tests.support.paper_rollout import LendingFleet, Rollout

OLD, NEW = ({"n0": release, "n1": release} for release in ("old", "new"))


@pytest.fixture
def fleet():
    found = LendingFleet()
    yield found
    assert found.wrongs == []


def trains_on(fleet):
    before = fleet.step
    fleet.pass_time(10)
    return fleet.step > before and not any(node.marks.get("loan") for node in fleet.nodes.values())


def test_the_job_is_saved_and_resumed_from_that_step_on_the_changed_nodes(fleet):
    end = Rollout(fleet).finish()
    resumed_from = fleet.claims[-1]["from_step"]
    assert (end.state, fleet.releases, len(fleet.claims), trains_on(fleet)) == (State.OK, NEW, 2, True)
    assert (resumed_from > 13, end.reason) == (True, f"job a was resumed from step {resumed_from}")


@pytest.mark.parametrize("refusing", [("n1", "check"), ("n0", "save"), ("n0", "lend"), ("n1", "lend")], ids=" ".join)
def test_nothing_is_stopped_if_a_node_refuses_a_step_before_the_stop(fleet, refusing):
    fleet.refusals[refusing] = "the disk is full"
    assert "the disk is full" in Rollout(fleet).finish().details[0]
    assert (fleet.releases, len(fleet.claims), trains_on(fleet)) == (OLD, 1, True)


@pytest.mark.parametrize(
    ("situation", "said"),
    [
        ({"play_hosts": ["n0"]}, "it also has n1, which this run leaves out"),
        ({"troubled": ["n1"]}, "n1 cannot be changed now"),
        ({"halted": True}, "the rollout has stopped"),
    ],
)
def test_a_job_is_not_interrupted_for_a_change_that_cannot_reach_all_its_nodes(fleet, situation, said):
    assert Rollout(fleet, **situation).finish().details == (f"job a was not interrupted: {said}",)
    assert (fleet.releases, len(fleet.claims), trains_on(fleet)) == (OLD, 1, True)


@pytest.mark.parametrize(
    ("fault", "said"),
    [({"rejecting": {"n1"}}, "n1 did not take the change"), ({"breaks_the_job": True}, "made no step after")],
)
def test_after_a_failure_all_nodes_go_back_and_the_job_resumes_there(fleet, fault, said):
    vars(fleet).update(fault)
    end = Rollout(fleet).finish()
    assert (end.state, said in end.reason, fleet.releases, trains_on(fleet)) == (State.REVERTED, True, OLD, True)


def test_a_job_that_maintenance_has_broken_stays_at_its_checkpoint(fleet):
    fleet.breaks_the_job = True
    end = Rollout(fleet, "maintenance").finish()
    assert (end.state, "is saved, but does not run" in end.reason) == (State.FAILED, True)
    assert (fleet.running(), fleet.step, len(fleet.claims)) == ([], fleet.saved, 2)


def test_a_job_that_is_stopped_meanwhile_is_not_resumed(fleet):
    rollout = Rollout(fleet)
    while fleet.releases != NEW:
        rollout.act()
    fleet.stop()
    assert "is not resumed" in rollout.finish().details[0]
    assert (fleet.running(), len(fleet.claims)) == ([], 1)


@pytest.mark.parametrize("breaks_the_job", [False, True])
def test_a_rollout_that_is_killed_after_any_round_loses_no_step(breaks_the_job):
    for rounds in count(1):
        fleet = LendingFleet()
        fleet.breaks_the_job, killed = breaks_the_job, Rollout(fleet)
        for _round in range(rounds):
            killed.act()
        if killed.end:
            break
        # The job waits only for a while for a stop that does not come.
        fleet.waits = False
        fleet.pass_time(15)
        if "run this again" in "".join(Rollout(fleet).finish().details):
            Rollout(fleet).finish()
        assert (fleet.releases, trains_on(fleet), fleet.wrongs) == (OLD if breaks_the_job else NEW, True, []), rounds
    assert rounds > 8
