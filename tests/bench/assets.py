"""Staging an asset of 1 GB to three nodes, against a plain download and a checksum on each."""

import json
import os
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from lab import MIRROR_ADDRESS, engine, fleet, images
from tests.bench.measure import Row, medians, timed
from tests.bench.on_the_lab import INVENTORY, NODES, call, on_all, play
from tests.support.fleet import sh, use

FOLDER = "/srv/swift/assets"
PLAIN = f"curl -sSf -o /srv/plain http://{MIRROR_ADDRESS}/shared/1024/data && sha256sum /srv/plain"
# Runs a command, and prints the largest process among all that it has started, in KiB.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=open("{}", "a"))"""


def asset(scratch, size):
    """Downloaded once, so that only the way to the nodes is left. The mirror also offers the controller's cache."""
    make = f"mkdir /srv/shared/{size}; head -c {size}M /dev/urandom | tee /srv/shared/{size}/data | sha256sum"
    entry = {"name": "big", "url": f"http://{MIRROR_ADDRESS}/shared/{size}/data", "sha256": sh("b1", make).split()[0]}
    variables = {"swift_assets": [entry], "swift_assets_cache_folder": scratch}
    play("assets", "--limit=b1", **variables)
    sh("b1", f"ln -s {size} /srv/shared/$(readlink {FOLDER}/big)")
    clear()
    return variables


def clear():
    on_all(f"rm -rf {FOLDER} /srv/plain; sync")


def fresh(work):
    def sample():
        seconds = timed(work)
        clear()
        return seconds

    return sample


@contextmanager
def links_of(rate):
    """Shapes what each node receives, at the other end of its virtual cable."""

    def shape(change):
        script = "; ".join(f"tc qdisc {change.format(device)}" for device in devices)
        client = engine.connect()
        client.containers.run(
            images.node(client), ["sh", "-ec", script], network_mode="host", cap_add=["NET_ADMIN"], remove=True
        )

    numbers = [sh(name, "cat /sys/class/net/eth0/iflink") for name in NODES]
    devices = [f"$(ip -o link | sed -n 's/^{number}: \\([^@]*\\).*/\\1/p')" for number in numbers]
    shape(f"add dev {{}} root tbf rate {rate} burst 2mb latency 50ms")
    try:
        yield
    finally:
        shape("del dev {} root")


def times(variables, links):
    within_ssh = fresh(lambda: play("assets", **variables))
    by_http = fresh(lambda: play("assets", **variables, swift_assets_url=f"http://{MIRROR_ADDRESS}/shared"))
    baseline, *measured = medians(5, fresh(lambda: on_all(PLAIN)), within_ssh, by_http)
    for way, seconds in zip(("within SSH", "from a web server"), measured, strict=True):
        yield Row(f"Staging a 1 GB asset {way}, {links}", seconds, baseline, 1.3)


def peaks(scratch, variables):
    """Of the controller, which downloads afresh, and of a node."""
    sh("b1", """printf '#!/bin/sh\\nexec python3 /run/peak.py python3 "$@"\\n' >/run/py; chmod 755 /run/py""")
    fleet.container_of("b1").exec_run(["sh", "-c", 'printf %s "$1" >/run/peak.py', "-", PEAK.format("/dev/shm/peak")])
    sh("b1", ": >/dev/shm/peak; chmod 666 /dev/shm/peak")
    with tempfile.TemporaryDirectory(dir=scratch) as cache:
        more = {"swift_assets_cache_folder": cache, "ansible_python_interpreter": "/run/py"}
        command = [
            Path(sys.executable).with_name("ansible-playbook"),
            "-i",
            INVENTORY,
            "playbooks/assets.yml",
            "-l",
            "b1",
        ]
        call(sys.executable, "-c", PEAK.format(f"{cache}/peak"), *command, "-e", json.dumps(variables | more))
        found = (
            Path(cache, "peak").read_text(),
            sh("b1", f"test -e {FOLDER}/big/data && sort -n /dev/shm/peak | tail -1"),
        )
    clear()
    return [int(text) / 1000 for text in found]


def rerun(scratch, variables):
    """A file's time of access shows any read."""
    play("assets", **variables)
    on_all(f"touch -a -d @1 {FOLDER}/big/data")
    cached = max(Path(scratch).glob("big@*/data"), key=lambda path: path.stat().st_size)
    os.utime(cached, (1, cached.stat().st_mtime))
    play("assets", **variables)
    read = [sh(name, f"stat -c %X {FOLDER}/big/data") != "1" for name in NODES] + [cached.stat().st_atime != 1]
    clear()
    return Row("Copies of the weights that a rerun reads, of those that there are", sum(read), len(read), 0, "files")


def rows():
    use(INVENTORY)
    call(sys.executable, "-m", "lab", "up", INVENTORY)
    with tempfile.TemporaryDirectory() as scratch:
        small, large = asset(scratch, 128), asset(scratch, 1024)
        yield from times(large, "links unlimited")
        with links_of("1gbit"):
            yield from times(large, "links of 1 Gb/s")
        for place, *sizes in zip(
            ("the controller", "a node"), peaks(scratch, large), peaks(scratch, small), strict=True
        ):
            yield Row(f"The largest process on {place} for 1 GB, against 128 MB", *sizes, 1.1, "MB")
        yield rerun(scratch, large)
