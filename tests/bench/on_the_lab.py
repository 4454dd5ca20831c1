"""The rows that need nodes."""

import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab import fleet
from tests.bench.measure import Row, medians, timed
from tests.support.fleet import ROOT, output_of, sh, start, use
from tests.support.releases import new_release

INVENTORY = ROOT / "tests/bench/inventory"
NODES = ["b1", "b2", "b3"]
REGISTRY = "172.29.77.2:5000"
# Swift and what it alone brings along, taken as 1 GB of a 30 GB image.
SWIFT_SHARE = 1 / 30


def call(*argv):
    subprocess.run(argv, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, timeout=1800, check=True)


def play(name, *args, **variables):
    process = start(*args, playbook=f"playbooks/{name}.yml", **variables)
    assert process.wait(1800) == 0, output_of(process)
    return output_of(process)


def on_all(command):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: sh(name, command), NODES))


def against_ping():
    def ping():
        call(Path(sys.executable).with_name("ansible"), "-i", INVENTORY, "metax_gpu", "-m", "ping")

    names = {"site": 3, "health": 1.7, "status": 1.7}
    runs = [lambda name=name: timed(lambda: play(name, "--limit=metax_gpu")) for name in names]
    baseline, *times = medians(5, lambda: timed(ping), *runs)
    for (name, target), seconds in zip(names.items(), times, strict=True):
        calls = play(name, "--limit=b1", "-vvv").count("\nUsing module file")
        yield Row(f"`{name}.yml`, converged, against ping", seconds, baseline, target, remark=f"; {calls} per node")


def switching():
    def events(work):
        """The first time of each kind of event on the node's engine, and the last."""
        since = sh("b1", "date +%s.%N")
        work()
        lines = sh("b1", f"docker events --since {since} --until $(date +%s.%N) --format '{{{{json .}}}}'").splitlines()
        found = [(item["Action"], item["timeNano"] / 1e9) for item in map(json.loads, lines)]
        return dict(reversed(found)), dict(found)

    verifications = []

    def switch():
        first, last = events(lambda: play("rollout", "--limit=b1", **new_release()))
        verifications.append(last["rename"] - first["start"])
        return first["start"] - first["kill"]

    def bare():
        first, _ = events(lambda: sh("b1", "docker stop swift && docker start swift"))
        return first["start"] - first["kill"]

    times = medians(5, switch, bare)
    remark = f"; then {sorted(verifications)[2]:.2g} s of verification"
    yield Row("No container during a switch, against stop and start", *times, 2, remark=remark)


def staging():
    name = f"{REGISTRY}/bench/gigabyte:1"
    make = "mkdir /srv/big; head -c 1G /dev/urandom >/srv/big/data; tar -C /srv/big -c . | docker import -"
    sh("builder", f"{make} {name} && docker push -q {name} && docker rmi {name} && rm -r /srv/big")

    def fresh(work):
        seconds = timed(work)
        on_all(f"docker rmi {name}; sync")
        return seconds

    ours = lambda: fresh(lambda: play("stage", swift_image_ref=name))  # noqa: E731
    yield Row(
        "Staging a 1 GB layer, against `ssh docker pull`",
        *medians(5, ours, lambda: fresh(lambda: on_all(f"docker pull -q {name}"))),
        1.3,
    )


def pulled_bytes():
    log = fleet.container_of("mirror").exec_run(["cat", "/var/log/registry.log"]).output.decode()
    return sum(map(int, re.findall(r'^172\.29\.77\.111 .*"GET /v2/bench/swift/blobs/\S+ \S+" 200 (\d+)', log, re.M)))


def swift_only_change():
    whole = pulled_bytes()
    tag = f"""git clone -q -b v4.4.2 /srv/git/modelscope/ms-swift.git /tmp/swift; cd /tmp/swift
        head -c {int(whole * SWIFT_SHARE)} /dev/urandom >ballast; git add ballast
        git -c user.name=lab -c user.email=lab@lab commit -qm ballast; git tag sized; git push -q origin sized"""
    assert fleet.container_of("mirror").exec_run(["sh", "-ec", tag]).exit_code == 0
    pins = {"swift_image_pins": {"python": "3.13", "swift": "sized"}}
    play("build", **pins)
    play("stage", "--limit=b1", **pins)
    yield Row(
        "Pulled after a Swift-only change, against the image", (pulled_bytes() - whole) / 1e6, whole / 1e6, 0.05, "MB"
    )


def light_fleet(folder, count):
    hosts = {f"n{number:02}": {"ansible_host": f"172.29.77.{130 + number}"} for number in range(1, count + 1)}
    folder.mkdir()
    group = {"hosts": hosts, "vars": {"lab_node": {"family": "light"}}}
    (folder / "hosts.json").write_text(json.dumps({"metax_gpu": group}))
    (folder / "group_vars").symlink_to(INVENTORY / "group_vars")
    return folder


def many_nodes():
    """Each size has an inventory, since a node without a container would ask those that --limit leaves out."""
    with tempfile.TemporaryDirectory() as scratch:
        fleets = [light_fleet(Path(scratch, str(count)), count) for count in (64, 8)]
        call(sys.executable, "-m", "lab", "up", fleets[0])
        runs = [lambda folder=folder: timed(lambda: play("status", inventory=folder)) for folder in fleets]
        yield Row("`status.yml` on 64 nodes, against 8", *medians(3, *runs), 8)


def rows():
    use(INVENTORY)
    call(sys.executable, "-m", "lab", "up", INVENTORY)
    play("site")
    for part in (against_ping, swift_only_change, switching, staging, many_nodes):
        yield from part()
