"""python -m tests.releases.pin_state: copies the state files that 0.1.0 writes on the lab, which it replaces."""

import shutil
import tempfile

from tests.releases.checkout import PINS, ROOT
from tests.releases.old_fleet import FIRST, SECOND, live_on_0_1_0
from tests.support import stages
from tests.support.fleet import sh
from tests.support.releases import trap

HOOKS = {"metax_rollout_before_command": ["true"], "metax_rollout_after_command": ["true"]}


def copy_state(node, title):
    for name in sh(node, "cd /var/lib/metax-fleet; find *.json containers jobs -name '*.json' || true").split():
        path = PINS / "state" / title / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(sh(node, f"cat /var/lib/metax-fleet/{name}") + "\n")


def main():
    stages.enter(ROOT / "molecule/upgrade/inventory")
    shutil.rmtree(PINS / "state", ignore_errors=True)
    with tempfile.TemporaryDirectory() as folder:
        old = live_on_0_1_0(folder)
        copy_state("trains", "held-with-jobs")

        def play(name, *args, **variables):
            return old("--limit=builds", *args, playbook=f"playbooks/{name}.yml", metax_operator="ops", **variables)

        play("rollback", **SECOND)
        play("site", "--tags=docker", docker_host_daemon_options={"log-level": "warn"})
        copy_state("builds", "rolled-back")
        with trap("builds", 3, "before", "kill"):
            play("rollout", swift_container_env={"RELEASE": 3}, **HOOKS)
        copy_state("builds", "switch-killed")
        play("rollout", **FIRST | HOOKS)
        with trap("builds", 1, "after", "kill"):
            play("upgrade_driver", metax_driver_version="3.9.0", **HOOKS)
        copy_state("builds", "driver-change-killed")


if __name__ == "__main__":
    main()
