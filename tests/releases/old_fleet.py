"""The nodes of the scenario `upgrade`, as some use of 0.1.0 leaves them."""

from functools import partial

from tests.releases import checkout
from tests.support import fleet, stages
from tests.support.jobs import train

FIRST, SECOND = ({"swift_container_env": {"RELEASE": number}} for number in (1, 2))


def live_on_0_1_0(folder):
    """Converges, rolls out, trains twice and holds. Returns what runs a playbook of 0.1.0."""
    old = partial(fleet.run, tree=checkout.export(folder))
    stages.bare()
    assert old(**FIRST).code == 0
    fleet.sh("trains", "docker exec swift sh -c 'echo precious >/root/notes'")
    assert old(playbook="playbooks/rollout.yml", **SECOND).states == {"builds": "ok", "trains": "ok"}
    assert train("finished", "--limit=trains", launcher=old, args={"max_steps": 20}).code == 0
    slow = {"max_steps": 3000, "lab_step_seconds": 1}
    assert train("running", "--limit=trains", launcher=old, args=slow, wait=False).code == 0
    held = old("--limit=trains", playbook="playbooks/hold.yml", metax_hold_reason="new riser", metax_operator="ops")
    assert held.code == 0
    return old
