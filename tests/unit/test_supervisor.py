"""The supervisor's decision, on a fleet on paper."""

import random
from contextlib import suppress
from dataclasses import replace

import pytest

from plugins.module_utils._base._errors import Refusal
from plugins.plugin_utils._core._outcome import State
from plugins.plugin_utils._core._settings import Variables
from plugins.plugin_utils._healing._replacing import MOST_QUARANTINES
from plugins.plugin_utils._healing._terms import Terms
from tests.support.offers import request
from tests.support.paper_fleet import LAST_STEP, Fleet, Supervisor

FAULTS = "kill kill gpu off cut dark hang on on mend busy idle".split()
FIRST_WITH_TESTS = 1200


def at_step(step, **shape):
    fleet = Fleet(**shape)
    supervisor = Supervisor(fleet)
    assert supervisor.until(lambda: fleet.step >= step) is None
    return fleet, supervisor


def quarantined(fleet):
    return [name for name, node in fleet.nodes.items() if node.quarantine]


def stormy(seed):
    """Faults come between any two acts of up to two supervisors, which are killed and started at random."""
    dice, tests = random.Random(seed), seed >= FIRST_WITH_TESTS
    fleet = Fleet(
        dice.choice([1, 2, 2, 3, 5]), dice.choice([1, 2, 5] if tests else [0, 1, 2, 5]), dice.choice([1, 2, 3, 3, 4])
    )
    fleet.fatal_step = dice.choice([None, None, None, 25])
    fleet.terms = replace(fleet.terms, accept_on_trouble=tests)
    for node in fleet.nodes.values() if tests else ():
        node.result = dice.choice([*["passed"] * 4, "faulty", "slow", "unproven"])
    supervisors, rate = [Supervisor(fleet) for _count in range(dice.choice([1, 2]))], dice.choice([0.03, 0.1, 0.2])
    for _act in range(250):
        place = dice.randrange(len(supervisors))
        if supervisors[place].end or dice.random() < 0.02:
            supervisors[place] = Supervisor(fleet, replace(fleet.terms, wait=dice.random() < 0.7))
        try:
            supervisors[place].act(dice.choice)
        except Refusal:
            supervisors[place] = Supervisor(fleet)
        if supervisors[place].seconds or dice.random() < 0.1:
            fleet.pass_time(supervisors[place].seconds, dice.random() < 0.7)
            supervisors[place].seconds = 0
        if fleet.claims and dice.random() < rate:
            fleet.strike(dice.choice(FAULTS), dice.choice(list(fleet.nodes)))
        if dice.random() < 0.001:
            fleet.stop()
        assert len(quarantined(fleet)) <= MOST_QUARANTINES, seed
    return fleet


@pytest.mark.parametrize("hundred", range(16))
def test_in_any_order_of_faults_there_is_no_second_copy_no_busy_spare_and_no_retry_past_the_cap(hundred):
    attempts = spares = 0
    for seed in range(100 * hundred, 100 * hundred + 100):
        fleet = stormy(seed)
        assert fleet.wrongs == [], seed
        # Once all is mended, a new supervisor sees the job to an end, and gives up only for a reason.
        for name in fleet.nodes:
            for remedy in ("on", "mend", "idle"):
                fleet.strike(remedy, name)
        before, supervisor = len(fleet.claims), Supervisor(fleet)
        with suppress(Refusal):
            supervisor.until(lambda fleet=fleet: [fleet.strike("mend", name) for name in quarantined(fleet)] and False)
        assert (fleet.wrongs, fleet.running()) == ([], []), seed
        reason = supervisor.end.reason
        assert fleet.step == LAST_STEP or any(word in reason for word in ("given up", "stopped", "lost GPU")), seed
        assert not fleet.is_stopped or len(fleet.claims) == before, seed
        attempts += len(fleet.claims)
        spares += any(host.startswith("s") for claim in fleet.claims for host in claim["hosts"])
    assert (attempts > 200, spares > 15) == (True, True)


@pytest.mark.parametrize(
    ("fault", "hosts", "kind", "barred"),
    [
        ("kill", ["n0", "n1"], "crash", []),
        ("hang", ["n0", "n1"], "hang", []),
        ("gpu", ["n0", "s0"], "sick", ["n1"]),
        ("off", ["n0", "s0"], "lost", []),
        ("cut", ["n0", "s0"], "lost", []),
        ("dark", ["n0", "s0"], "lost", []),
    ],
)
def test_each_fault_is_healed_and_accounted_for(fault, hosts, kind, barred):
    fleet, supervisor = at_step(13)
    fleet.strike(fault, "n1")
    lost = fleet.step - fleet.saved
    assert (supervisor.until().state, fleet.step, fleet.wrongs, quarantined(fleet)) == (State.OK, LAST_STEP, [], barred)
    account = fleet.claims[-1]["account"]
    assert (fleet.claims[-1]["hosts"], [past["kind"] for past in account["endings"]]) == (hosts, [kind])
    assert (account["steps_lost"], account["kept_seconds"], lost > 0) == (lost, 50, True)
    assert [node.name for node in fleet.nodes.values() if node.reserved and node.state == "on"] == []


def test_a_node_that_only_the_controller_has_lost_keeps_its_job():
    fleet, supervisor = at_step(13, size=1)
    fleet.strike("cut", "n0")
    assert (supervisor.until().state, len(fleet.claims)) == (State.OK, 1)


def test_without_a_spare_the_job_waits_for_its_node_and_does_not_quarantine_it():
    fleet, supervisor = at_step(13, spares=0)
    fleet.strike("off", "n1")
    supervisor.until(lambda: fleet.now > 5000)
    fleet.strike("on", "n1")
    assert (supervisor.until().state, len(fleet.claims), quarantined(fleet)) == (State.OK, 2, [])


def test_a_node_that_fails_first_twice_is_replaced():
    fleet, supervisor = at_step(13)
    fleet.strike("kill", "n1")
    supervisor.until(lambda: fleet.step > 33)
    fleet.strike("kill", "n1")
    assert (supervisor.until().state, fleet.claims[-1]["hosts"], quarantined(fleet)) == (State.OK, ["n0", "s0"], ["n1"])


def test_a_spare_with_another_revision_of_the_jobs_asset_is_passed_over(monkeypatch):
    usual = Fleet._offer

    def offer(fleet, node, claim):
        made = usual(fleet, node, claim)
        made["offer"]["assets"] = {"/assets/m": "m@2"} if node is fleet.nodes["s0"] else {}
        return made

    monkeypatch.setattr(Fleet, "_offer", offer)
    fleet, supervisor = at_step(13, spares=2)
    fleet.strike("off", "n1")
    assert (supervisor.until().state, fleet.claims[-1]["hosts"]) == (State.OK, ["n0", "s1"])


def test_a_node_whose_health_is_unknown_is_replaced_and_not_quarantined():
    fleet, supervisor = at_step(13)
    fleet.strike("smi", "n1")
    fleet.strike("kill", "n1")
    assert (supervisor.until().state, fleet.claims[-1]["hosts"], quarantined(fleet)) == (State.OK, ["n0", "s0"], [])


def test_a_fault_that_every_node_shows_quarantines_only_a_few():
    fleet, supervisor = at_step(13, size=5, spares=5)
    for name in fleet.terms.hosts:
        fleet.strike("gpu", name)
    assert (supervisor.until().state, len(quarantined(fleet))) == (State.OK, MOST_QUARANTINES)


def test_a_users_error_is_never_retried_even_if_a_node_falls_ill_later():
    fleet, supervisor = at_step(13)
    fleet.strike("bug", "n1")
    assert (supervisor.until().state, "KeyError" in supervisor.end.reason) == (State.FAILED, True)
    fleet.strike("gpu", "n1")
    assert (Supervisor(fleet).until().state, len(fleet.claims), quarantined(fleet)) == (State.FAILED, 1, [])


def test_a_stop_between_two_attempts_is_final():
    fleet, supervisor = at_step(13)
    fleet.strike("kill", "n1")
    supervisor.until(
        lambda: any(item["deed"] == "start" for errand in supervisor.errands.values() for item in errand.deeds)
    )
    fleet.stop()
    assert ("stopped by ops" in supervisor.until().reason, len(fleet.claims)) == (True, 1)


@pytest.mark.parametrize("cap", [1, 3])
def test_a_job_that_always_dies_at_one_step_has_its_attempts_and_then_ends(cap):
    fleet = Fleet(max_attempts=cap)
    fleet.fatal_step = 25
    assert (Supervisor(fleet).until().state, len(fleet.claims), quarantined(fleet)) == (State.FAILED, 1 + cap, [])


def test_one_step_without_waiting_starts_what_can_start_and_returns():
    fleet, _killed = at_step(13)
    fleet.strike("gpu", "n1")
    fleet.strike("busy", "s0")
    fleet.pass_time(60)
    timer = replace(fleet.terms, wait=False, request=None)
    assert ("no spare can replace n1" in Supervisor(fleet, timer).until().reason, quarantined(fleet)) == (True, ["n1"])
    fleet.strike("idle", "s0")
    now = fleet.now
    assert (Supervisor(fleet, timer).until().state, len(fleet.running()), fleet.now) == (State.OK, 2, now)


def test_a_lost_rank_of_release_0_1_0_is_waited_for_since_it_knows_no_fence():
    fleet, supervisor = at_step(13)
    for claim in (fleet.claims[0], supervisor.claim, *(node.claim for node in fleet.running())):
        claim.pop("at", None)
    fleet.strike("dark", "n1")
    supervisor.until(lambda: fleet.now > 9000)
    assert (len(fleet.claims), fleet.sealed) == (1, {})


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"request": request(args="--model /other")}, "--model was /m and is now /other"),
        ({"variables": []}, "HF_TOKEN in swift_train_env"),
    ],
)
def test_a_supervisor_with_other_settings_is_refused(changes, said):
    fleet, _other = at_step(13)
    for claim in (fleet.claims[0], *(node.claim for node in fleet.running())):
        claim["variables"] = ["HF_TOKEN"]
    with pytest.raises(Refusal, match=said):
        Supervisor(fleet, replace(fleet.terms, **{"variables": ["HF_TOKEN"], **changes})).until()


@pytest.mark.parametrize("job", [request(script="/a.sh"), request(kind="rlhf", args="--rlhf_type ppo")])
def test_what_cannot_be_resumed_is_not_started(job):
    fleet = Fleet()
    with pytest.raises(Refusal, match="cannot be resumed"):
        Supervisor(fleet, replace(fleet.terms, request=job)).until()
    assert fleet.claims == []


def test_spares_are_hosts_or_groups_and_a_new_job_does_not_start_on_them():
    def terms(spares, **more):
        given = Variables.of({"swift_train_name": "a", "swift_train_spares": spares, **more})
        return Terms.read(given, ["a", "b", "c"], {"all": ["a", "b", "c", "d"], "rest": ["c", "d"]}, "")

    assert (terms("d, rest").hosts, terms(["d", "rest"]).spares) == (["a", "b"], ["d", "c"])
    with pytest.raises(Refusal, match="names e, which is neither"):
        terms("e")
    with pytest.raises(Refusal, match="swift_train_max_attempts"):
        terms([], swift_train_max_attempts=0)
