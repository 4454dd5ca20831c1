"""Two operators, and plays that are not in step."""

import os
import subprocess

import pytest
import yaml

from plugins.plugin_utils._rollout import _rivals
from tests.support.modules import ROOT

FIRST = {"subject": "container swift", "goal": "release a", "run": "here/1", "lease": {"owner": "day shift"}}
SECOND = FIRST | {"goal": "release b", "run": "there/2", "lease": {"owner": "night shift"}}


@pytest.fixture
def claimed(memory):
    memory.converge()
    assert memory.run("claim", **FIRST)["outcome"] == "passed"
    return memory


def test_a_second_operator_is_told_of_the_first_and_switches_nothing(claimed):
    claimed.create("b"), claimed.create("a")
    for done in (claimed.run("claim", **SECOND), claimed.switch("b"), claimed.run("unstage", release="b")):
        assert (done["outcome"], done["msg"][:40]) == ("deferred", "day shift has been rolling out release a")
    assert claimed.switch("a")["outcome"] == "passed"


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        ({"goal": "release a"}, "passed"),
        ({"subject": "container serve"}, "passed"),
        ({"over": "here/1"}, "passed"),
        ({"over": "day shift"}, "passed"),
        ({"over": "somebody else"}, "deferred"),
    ],
)
def test_a_claim_yields_only_to_its_own_goal_or_to_consent_that_names_it(claimed, change, outcome):
    assert claimed.run("claim", **SECOND | change)["outcome"] == outcome


def test_a_claim_is_lifted_only_for_its_own_goal_and_expires(claimed):
    claimed.run("unclaim", subject=FIRST["subject"], goal=SECOND["goal"])
    assert claimed.run("claim", **SECOND)["outcome"] == "deferred"
    claimed.run("unclaim", subject=FIRST["subject"], goal=FIRST["goal"])
    assert claimed.run("claim", **SECOND)["outcome"] == "passed"
    claimed.clock.sleep(7201)
    assert claimed.run("claim", **FIRST)["outcome"] == "passed"


def test_no_claim_holds_up_a_rollback(memory):
    memory.converge(), memory.create("new")
    memory.switch("new"), memory.run("mark", reject=["new"]), memory.run("claim", **FIRST)
    assert (memory.run("rollback")["outcome"], memory.release) == ("passed", "old")


def test_only_a_run_on_this_controller_is_seen_to_have_ended():
    with subprocess.Popen(["true"]) as ended:
        pass
    runs = [_rivals.run_of(ended.pid), _rivals.run_of(os.getpid()), f"elsewhere/{ended.pid}", ""]
    assert list(map(_rivals.has_ended, runs)) == [True, False, False, False]


@pytest.mark.parametrize("path", sorted(ROOT.glob("playbooks/*.yml")), ids=lambda path: path.name)
def test_every_play_names_its_strategy(path):
    assert {play.get("strategy") for play in yaml.safe_load(path.read_text())} == {"linear"}
