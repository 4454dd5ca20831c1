"""The supervisor's use of acceptance, on the fleet on paper."""

from dataclasses import replace

import pytest

from plugins.module_utils._base._errors import Refusal
from plugins.plugin_utils._core._outcome import State
from plugins.plugin_utils._healing._replacing import MOST_QUARANTINES
from tests.support.paper_fleet import Fleet, Supervisor


def healed(faults, results, spares=2, **terms):
    """Each fault strikes some steps into an attempt."""
    fleet = Fleet(3, spares)
    supervisor = Supervisor(fleet, replace(fleet.terms, **{"accept_on_trouble": True} | terms))
    for name, result in results.items():
        fleet.nodes[name].result = result
    for number, fault in enumerate(faults, 1):
        supervisor.until(lambda number=number: len(fleet.claims) == number and fleet.step > 20 * number)
        fleet.strike(*fault.split())
    supervisor.until(lambda: fleet.now > 9000)
    assert fleet.wrongs == []
    return fleet, supervisor


@pytest.mark.parametrize(
    ("faults", "results", "hosts", "barred", "trials"),
    [
        (["kill n0"], {"n1": "faulty"}, "n0 n1 n2", "", 0),
        (["kill n0", "kill n2"], {}, "n0 n1 n2", "", 1),
        (["hang n0", "hang n0"], {"n1": "faulty"}, "n0 s0 n2", "n1", 2),
        (["kill n0", "kill n0"], {"n1": "faulty"}, "n0 s0 n2", "n1", 2),
        (["kill n0", "kill n0"], {}, "s0 n1 n2", "n0", 2),
        (["kill n0", "hang n0"], {"n1": "slow"}, "n0 s0 n2", "", 2),
        (["kill n0", "hang n0"], {"n1": "unproven"}, "n0 n1 n2", "", 1),
        (["kill n0", "hang n0"], dict.fromkeys(("n0", "n1", "n2"), "faulty"), "n0 n1 n2", "", 1),
        (["gpu n1"], {"s0": "faulty"}, "n0 s1 n2", "n1 s0", 2),
        (["gpu n1"], {"s0": "slow"}, "n0 s1 n2", "n1", 2),
        (["gpu n1"], {"s0": "slow", "s1": "slow"}, "n0 s0 n2", "n1", 2),
        (["gpu n1"], {"s0": "unproven"}, "n0 s1 n2", "n1", 2),
        (["gpu n1"], {"s0": "slow", "s1": "unproven"}, "n0 s1 n2", "n1", 2),
    ],
)
def test_a_culprit_is_found_and_a_spare_is_proven(faults, results, hosts, barred, trials):
    fleet, supervisor = healed(faults, results)
    assert (supervisor.end.state, fleet.claims[-1]["hosts"], supervisor.trials) == (State.OK, hosts.split(), trials)
    assert [name for name, node in fleet.nodes.items() if node.quarantine] == barred.split()
    assert [name for name, node in fleet.nodes.items() if node.reserved] == []


def test_the_job_waits_rather_than_run_on_a_wrong_spare_and_the_cap_holds():
    fleet, supervisor = healed(["gpu n1"], {f"s{number}": "faulty" for number in range(5)}, spares=5)
    assert (supervisor.end, len(fleet.claims), supervisor.trials) == (None, 1, 5)
    Supervisor(fleet, supervisor.terms).until(lambda: fleet.now > 12000)
    assert sum(bool(node.quarantine) for node in fleet.nodes.values()) == MOST_QUARANTINES


@pytest.mark.parametrize("anew", [False, True])
def test_without_a_spare_the_job_goes_on_once_the_culprit_is_mended_and_cleared(anew):
    fleet, supervisor = healed(["kill n0", "kill n0"], {"n1": "faulty"}, spares=0)
    supervisor = Supervisor(fleet, supervisor.terms) if anew else supervisor
    assert supervisor.until(lambda: fleet.now > 10000) is None
    assert [name for name, node in fleet.nodes.items() if node.quarantine] == ["n1"]
    fleet.strike("mend", "n1")
    assert (supervisor.until().state, fleet.claims[-1]["hosts"]) == (State.OK, ["n0", "n1", "n2"])


def test_it_can_be_turned_off():
    assert healed(["gpu n1"], {"s0": "faulty"}, accept_on_trouble=False)[1].trials == 0


@pytest.mark.parametrize("result", ["faulty", "slow", "unproven"])
def test_a_first_start_can_ask_for_a_pass(result):
    assert healed([], {}, accept_first=True)[1].trials == 1
    with pytest.raises(Refusal, match="n1 did not pass acceptance"):
        healed([], {"n1": result}, accept_first=True)
