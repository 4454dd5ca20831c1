"""One change of the driver. The scenario `driver` has the other cases."""

from tests.support import stages
from tests.support.fleet import job, play, sh
from tests.support.releases import identity


def test_an_idle_node_gets_the_new_driver_and_a_busy_one_keeps_its_job(converged):
    stages.spoil("n3")
    busy, idle = identity("n2"), identity("n3")
    with job("n2", "swift"):
        outcome = play("upgrade_driver", "--limit=n2,n3", metax_driver_version="3.9.0")
    assert (outcome.code, outcome.states) == (0, {"n2": "deferred", "n3": "ok"})
    assert [sh(name, "cat /sys/module/metax/version") for name in ("n2", "n3")] == ["3.9.10", "3.10.14"]
    assert (identity("n2"), identity("n3")[:2]) == (busy, idle[:2])
