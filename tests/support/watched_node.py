"""The monitor's own tick on a node in memory, with the simulator's mx-smi."""

from dataclasses import asdict

from lab.sim.faults import server_with
from plugins.module_utils._agent import _tick
from plugins.module_utils._base import _state
from plugins.module_utils._gpu import _health
from plugins.module_utils._gpu._smi import collect
from plugins.module_utils._monitor import _store
from tests.support import plans
from tests.support.modules import asker, host_of
from tests.support.monitor import series


class WatchedNode:
    def __init__(self, memory, patch, **variables):
        self.memory, self.server, self.textfile = memory, server_with(), memory.folder / "metax.prom"
        patch.setattr(_health, "look", lambda _standard: (collect(asker(self.server)), host_of(self.server)))
        self.configure(**variables)

    def configure(self, **variables):
        given = {"metax_monitor_enabled": True, "metax_monitor_quarantine": True, "metax_expected_gpus": 8}
        policy = asdict(plans.settings("metax_monitor", **given | variables).policy)
        _state.replace(_store.POLICY, policy | {"textfile": str(self.textfile)})

    def tick(self, *faults, times=1, **gpu):
        """One sample a minute. `gpu` has readings of the first GPU."""
        self.server = server_with(*faults)
        vars(self.server.gpus[0]).update(gpu)
        for _sample in range(times):
            self.memory.clock.sleep(60)
            _tick.main()
        return series(self.textfile.read_text())

    def status(self, *faults, **more):
        (key,) = (key for key, value in self.tick(*faults, **more).items() if value and "node_health" in key)
        return key.split('"')[1]

    def changes(self):
        return [text for _when, text in _store.load_history().changes]
