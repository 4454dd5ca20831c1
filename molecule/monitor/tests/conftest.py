import pytest

from lab.waiting import wait_for
from tests.support import cluster, fleet, stages


def _prepare(_names):
    cluster.start_slurm()
    assert fleet.run().code == 0


@pytest.fixture(autouse=True)
def watched():
    """Converged nodes whose timers run, and that Slurm has idle."""
    stages.converged(prepare=_prepare, together=True)
    fleet.sh(cluster.head().name, "systemctl start slurmctld; scancel -u root")
    for name, (state, _reason) in cluster.slurm().items():
        if state.startswith(("drain", "down")):
            # Slurm refuses this if the node was resumed meanwhile. The wait below decides.
            cluster.update(name, "state=resume || true")
    wait_for("idle nodes", lambda: {state for state, _reason in cluster.slurm().values()} == {"idle"}, 120)
