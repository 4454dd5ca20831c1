"""The monitor from its installation to its removal. The scenario `monitor` has it with Prometheus and Slurm."""

import tarfile

from tests.support import chats, stages
from tests.support.fleet import faults, play, run, sh
from tests.support.monitor import is_quarantined, tick

ON = {"metax_monitor_enabled": True, "metax_monitor_quarantine": True}
LEFT = "find /etc /var/lib -xdev -name '*metax-monitor*' -o -path '*/metax-fleet/monitor' -o -name prometheus"


@stages.at_risk("gpu3")
def test_a_lasting_fault_is_quarantined_told_once_and_cleared(converged, tmp_path):
    assert run("--limit=gpu3", "--tags=monitor", **ON).states == {"gpu3": "ok"}
    again = run("--limit=gpu3", "-vvv", **ON)
    assert (again.states, again.changes, again.calls) == ({"gpu3": "ok"}, 0, 1)

    with chats.bots() as bots:
        told = chats.settings(bots, tmp_path)
        with faults("gpu3", "link-down"):
            assert (tick("gpu3", 3)['metax_node_health{status="unhealthy"}'], is_quarantined("gpu3")) == (1, True)
            sweep = play("sweep", "--limit=gpu3", **told)
        assert (sweep.states, "began: 0000:5b:00.0" in sweep.rows["gpu3"].text) == ({"gpu3": "failed"}, True)
        assert (play("unquarantine", "--limit=gpu3").code, is_quarantined("gpu3")) == (0, False)
        assert play("sweep", "--limit=gpu3", **told).states == {"gpu3": "ok"}
    sick = "MetaX fleet\nQuarantined: gpu3\nSick: gpu3 - unhealthy: link_down"
    assert [bot.messages for bot in bots] == [[sick, "MetaX fleet\nOut of quarantine: gpu3\nWell again: gpu3"]] * 4

    play("support_bundle", "--limit=gpu3", metax_bundle_folder=str(tmp_path))
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as bundle:
        (history,) = (item for item in bundle if "/monitor/" in item.name)
        assert b"link_down" in bundle.extractfile(history).read()
    assert (run("--limit=gpu3", "--tags=monitor").code, sh("gpu3", LEFT)) == (0, "")
    assert "metax" not in sh("gpu3", "systemctl list-timers --all")
