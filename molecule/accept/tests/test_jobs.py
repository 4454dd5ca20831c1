"""Acceptance before a job, and in its supervisor's hands."""

import pytest

from lab.waiting import wait_for
from tests.support import fleet
from tests.support.fleet import faults, finish, sh
from tests.support.jobs import failing, steps_of, train, trainers

pytestmark = pytest.mark.usefixtures("converged")
QUARANTINE = "cat /var/lib/metax-fleet/quarantine.json 2>/dev/null || true"


@pytest.mark.parametrize("action", ["start", "supervise"])
def test_a_job_starts_only_on_nodes_that_pass(action):
    settings = {"args": {"max_steps": 5}, "accept_first": True, "action": action}
    with faults("a2", "last-bit"):
        refused = train("first", "--limit=a1,a2", **settings)
    assert (refused.code, "a2 did not pass acceptance" in refused.rows["a1"].text) == (2, True)
    assert sh("a1", "ls /var/lib/metax-fleet/jobs 2>/dev/null || true") == ""
    outcome = train("first", "--limit=a1,a2", **settings)
    assert (outcome.code, "acceptance: passed" in outcome.rows["a1"].text, steps_of("a1", "first")[-1]) == (0, True, 5)
    assert "loading for" not in train("first", "--limit=a1,a2", **settings).output


def test_a_supervisor_finds_the_culprit_and_proves_its_spare():
    """The first node always fails first, the second is the one that computes wrongly, and so does the first spare."""
    arguments = failing("kill", lab_fault_times=2)
    with faults("a2", "last-bit"), faults("a3", "compute-wrong"):
        settings = {"args": arguments, "action": "supervise", "spares": "a3,a4"}
        running = train("hidden", "--limit=a1,a2", launcher=fleet.start, **settings)
        outcome = finish(running)
    assert (outcome.code, "attempt 3 starts on a1, a4" in outcome.output, steps_of("a1", "hidden")[-1]) == (0, True, 20)
    barred = [name for name in fleet.nodes() if "accept_wrong_result" in sh(name, QUARANTINE)]
    assert (barred, sh("a1", QUARANTINE)) == (["a2", "a3"], "")
    wait_for("the job's end", lambda: not trainers("a4"), 30)
