"""first_day.yml on nodes that have no driver, one of them without Docker."""

from tests.support import stages
from tests.support.fleet import play, sh

NODES = ["gpu1", "gpu2", "gpu3"]
SNAPSHOT = (
    "find /etc /opt /usr/local /var/cache /var/lib/apt /var/lib/dnf /var/lib/metax-fleet /dev/mxcd"
    " -printf '%p %T@\\n' 2>&1 | cksum"
)


def test_only_the_pci_id_holds_and_the_nodes_stay_bare(tmp_path):
    stages.left_bare()
    with stages.at_risk():
        before = [sh(name, SNAPSHOT) for name in NODES]
        outcome = play("first_day", metax_bundle_folder=str(tmp_path))
        assert [sh(name, SNAPSHOT) for name in NODES] == before
    assert (outcome.code, outcome.changes, outcome.states) == (0, 0, dict.fromkeys(NODES, "ok"))
    assert [name for name in NODES if "holds: 1, differs: 0" not in outcome.rows[name].text] == []
    assert "Note (all): holds [pci] 8 GPUs" in outcome.output
    assert sorted(path.name[:4] for path in tmp_path.iterdir()) == NODES
