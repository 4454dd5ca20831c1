"""For the scenarios that switch containers."""

import shlex
from contextlib import contextmanager
from itertools import count

from lab.waiting import wait_for
from tests.support.fleet import ROOT, inspect, node, sh

# Neither is of any use to a hold, a rollback or the stop of a job.
BAD_SETTINGS = {"swift_image_line": "9.9", "docker_host_shm_size": "big"}
_numbers = count(1)


def new_release():
    return {"swift_container_env": {"RELEASE": next(_numbers)}}


def runs(name, release, container="swift"):
    found = inspect(name, container)
    wanted = f"RELEASE={release['swift_container_env']['RELEASE']}"
    return found["State"]["Running"] and wanted in found["Config"]["Env"]


def identity(name, container="swift"):
    found = inspect(name, container)
    return found["Id"], found["State"]["Running"], found["State"]["StartedAt"]


def running(name):
    return sh(name, "docker ps --format '{{.Names}}' | sort").split()


def unlocked(name):
    wait_for("the work on the node", lambda: not node(name).file("/var/lib/metax-fleet/lock.json").exists, 60)


def sprung(name):
    wait_for(f"the trap on {name}", lambda: node(name).file("/run/sprung").exists, 90)


@contextmanager
def trap(name, number, moment, mode):
    program = shlex.quote((ROOT / "tests/support/trap.py").read_text())
    start = f"systemd-run --quiet --collect --unit=trap python3 -c {program} {number} {moment} {mode}"
    sh(name, f"rm -f /run/sprung /run/go; {start}; timeout 20 sh -c 'until [ -e /run/docker.real.sock ]; do :; done'")
    try:
        yield
    finally:
        sh(name, "systemctl stop trap")
