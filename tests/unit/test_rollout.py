import random

import pytest

from plugins.module_utils._base._errors import Refusal
from plugins.plugin_utils._core._run import Run
from plugins.plugin_utils._core._settings import Variables
from plugins.plugin_utils._rollout import _plan_turn, _returning, _rollout
from plugins.plugin_utils._rollout._rollout import Member, Policy
from plugins.plugin_utils._rollout._turn import Pace, Patience
from tests.support import plans
from tests.support.reports import converged


def roll(members, policy, outcome_of, busy_pools=lambda: {}):
    """Yields each batch with the outcomes that were known when it was chosen."""
    history, outcomes = [], {}
    for _ in range(_rollout.rounds_needed(members, policy)):
        pools = busy_pools()
        batch, left = _rollout.next_batch(members, policy, history, outcomes, pools)
        history.append(batch)
        assert sorted([*left, *(name for item in history for name in item["hosts"])]) == sorted(m.name for m in members)
        if not batch["hosts"]:
            return
        yield batch, dict(outcomes), pools
        outcomes |= {name: outcome_of(name) for name in batch["hosts"]}


@pytest.mark.parametrize("seed", range(300))
def test_for_any_fleet_and_any_failures(seed):
    dice = random.Random(seed)
    members = {
        f"n{number}": Member(
            f"n{number}", dice.choice([None, None, "busy"]), dice.choice("aab"), dice.choice([None, "p", "q"])
        )
        for number in range(dice.randint(1, 60))
    }
    policy = Policy([dice.randint(1, 9) for _ in range(dice.randint(1, 4))], dice.randint(0, 4))
    # None is a node that was lost during its turn.
    ends = ["passed"] * dice.randint(1, 40) + ["deferred", "failed", "reverted", None]
    canaries = set()
    for batch, before, pools in roll(
        list(members.values()), policy, lambda _: dice.choice(ends), lambda: dice.choice([{}, {}, {"p": "busy"}])
    ):
        failed = {name for name, end in before.items() if end not in ("passed", "deferred")}
        assert len(failed) <= policy.budget
        assert not failed & canaries
        assert len(batch["hosts"]) <= (1 if batch["canary"] else max(policy.sizes))
        for member in map(members.get, batch["hosts"]):
            assert (member.obstacle, member.pool in pools, member.name in before) == (None, False, False)
            assert batch["canary"] or any(
                members[name].kind == member.kind and before[name] == "passed" for name in before
            )
        canaries |= set(batch["hosts"] if batch["canary"] else [])


@pytest.mark.parametrize(("count", "sizes"), [(1, [1]), (20, [1, 2, 5, 5, 5, 2])])
def test_a_sound_fleet_is_finished_in_growing_batches(count, sizes):
    members = [Member(f"n{number}", kind="a") for number in range(count)]
    policy = _rollout.policy_of([Pace(["2", "25%"], "0")] * count)
    assert [len(batch["hosts"]) for batch, _, _ in roll(members, policy, lambda _: "passed")] == sizes


@pytest.mark.parametrize(("state", "advice"), [("idle", "when healthy"), ("busy", "when idle")])
def test_a_sick_node_is_told_what_it_waits_for(state, advice):
    node = converged("lost-gpu") | {"gate": {"state": state, "reason": "a job"}}
    run = Run(turn={"kind": "a", "needs_health": True})
    member = _plan_turn.member(plans.settings("turn", run), node, run)
    batch, left = _rollout.next_batch([member], Policy([1], 0), [], {}, {})
    assert (batch["hosts"], left["node"].next.when) == ([], advice)


@pytest.mark.parametrize(
    ("first", "second", "sizes"),
    [("2 16", "4 4", [2, 4]), ("8", "1 2 16", [1, 2, 8]), ("1 100%", "2 1 2", [1, 1, 2])],
)
def test_where_hosts_disagree_each_batch_has_the_smallest_size(first, second, sizes):
    assert _rollout.policy_of([Pace(first.split(), "3"), Pace(second.split(), "1")]) == Policy(sizes, 1)


def test_every_peer_of_a_pool_is_asked_and_silence_is_busy():
    peers = {"p": ["a", "b", "outside"]}
    asks = _rollout.pool_questions([Member("a", pool="p"), Member("b", pool="p"), Member("c")], peers)
    assert asks == {"a": ["a", "outside"], "b": ["b"]}
    assert _rollout.busy_pools(peers, dict.fromkeys(peers["p"])) == {}
    assert "outside (did not answer)" in _rollout.busy_pools(peers, {"a": None, "b": None})["p"]


def test_a_rollback_is_about_the_newest_rollout_and_those_it_completed():
    lasts = [("1", "old"), ("2", "fast"), ("2", "full"), ("3", "fast")]
    records = [None, *({"when": when, "releases": [release]} for when, release in lasts)]
    assert _rollout.releases_to_reject(records) == ["fast", "full"]
    assert _rollout.releases_to_reject([None]) == []


def test_a_later_pass_follows_the_canary_of_an_earlier_one_and_shares_its_budget():
    members, policy = [Member("a", kind="old"), Member("b", kind="new")], Policy([5], 1)
    assert _rollout.next_batch(members, policy, [], {}, {}, {}, ["old"])[0] == {"hosts": ["b"], "canary": True}
    assert _rollout.next_batch(members, policy, [], {}, {}, {}, ["old", "new"])[0]["hosts"] == ["a", "b"]
    campaign = {"budget": 1, "batches": [{"hosts": ["c"], "canary": True}, {"hosts": ["d", "e"], "canary": False}]}
    for failed, stopped in [("", False), ("d", False), ("de", True), ("c", True)]:
        outcomes = dict.fromkeys("cde", "passed") | dict.fromkeys(failed, "reverted")
        assert _returning.has_stopped(campaign, outcomes) is stopped


@pytest.mark.parametrize(
    ("before", "gate", "seconds", "due"),
    [
        ({}, "busy: a job", 0, False),
        ({}, None, 0, True),
        ({"a": "busy: a job"}, None, 15, True),
        ({"a": "busy: two jobs"}, "busy: a job", 15, True),
        ({"a": None}, None, 15, False),
        ({"a": None}, None, 601, True),
    ],
)
def test_a_deferred_node_is_tried_again_when_its_gate_changes_or_after_a_while(before, gate, seconds, due):
    assert _returning.is_worth_a_pass(before, {"a": gate}, seconds) is due


@pytest.mark.parametrize(
    "given", [{"metax_rollout_wait": -1}, {"metax_rollout_wait": "2h"}, {"metax_interrupt_jobs": "*"}]
)
def test_bad_patience_is_refused_before_the_first_pass(given):
    with pytest.raises(Refusal, match=next(iter(given))):
        Variables.of(given).read(Pace)
    assert Variables.of({"metax_interrupt_jobs": "a, b,a"}).read(Patience).jobs == ["a", "b"]
