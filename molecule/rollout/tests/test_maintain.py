"""The site's own command. The scenario `vm` has the reboots."""

import pytest

from tests.support.fleet import job, node, play, sh
from tests.support.releases import running

pytestmark = pytest.mark.usefixtures("converged")
NODES = ["n1", "n2", "n3"]


def maintained():
    """The nodes on which the command has run since the last look."""
    found = [name for name in NODES if node(name).file("/run/maintained").exists]
    return {name: sh(name, "cat /run/maintained; rm /run/maintained") for name in found}


def test_a_failing_command_stops_at_the_canary_and_a_good_one_reaches_the_idle_nodes():
    command = "echo $METAX_NODE $(docker ps -q) >>/run/maintained"
    failed = play("maintain", metax_maintain_command=["sh", "-c", f"{command}; echo no such firmware; exit 4"])
    assert (failed.code, failed.states) == (2, {"n1": "failed", "n2": "halted", "n3": "halted"})
    assert ("failed (4): no such firmware" in failed.rows["n1"].text, maintained()) == (True, {"n1": "n1"})

    with job("n2", "swift"):
        outcome = play("maintain", metax_maintain_command=["sh", "-c", command])
    assert (outcome.code, outcome.states) == (0, {"n1": "ok", "n2": "deferred", "n3": "ok"})
    assert (maintained(), [running(name) for name in NODES]) == ({"n1": "n1", "n3": "n3"}, [["swift"]] * 3)


@pytest.mark.full
def test_check_mode_and_a_run_without_a_command_change_nothing():
    checked = play("maintain", "--check", metax_maintain_command="touch /run/maintained")
    assert (set(checked.states.values()), maintained()) == ({"planned"}, {})
    idle = play("maintain")
    assert (idle.code, idle.changes, "set metax_maintain_command" in idle.output) == (0, 0, True)
