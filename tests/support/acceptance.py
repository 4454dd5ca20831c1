"""For the scenarios that run accept.yml."""

import json
from contextlib import contextmanager

from tests.support import fleet


def accept(folder, *args, **variables):
    """Also gives each node's part of the JSON report."""
    outcome = fleet.play("accept", *args, metax_report_json=str(folder / "report.json"), **variables)
    nodes = json.loads((folder / "report.json").read_text())["nodes"]
    return outcome, {node["node"]: node.get("acceptance") for node in nodes}


def named(results):
    """Each node's codes, with the GPU where a finding has one."""
    found = {
        name: sorted({(item["code"], item.get("gpu")) for item in result["findings"]}, key=str)
        for name, result in results.items()
    }
    return {name: codes for name, codes in found.items() if codes}


def traces(name):
    """The test's processes, and the lock."""
    listing = (
        "grep -lz ^METAX_TEST= /proc/[0-9]*/environ; pgrep -f '[m]etax_accept_test'; ls /var/lib/metax-fleet/lock.json"
    )
    return fleet.sh(name, f"({listing}) 2>/dev/null || true").split()


def is_loaded(name):
    return len(traces(name)) > 8


@contextmanager
def changed(name, change, undo):
    fleet.sh(name, change)
    try:
        yield
    finally:
        fleet.sh(name, undo)


def slow_network(name):
    return changed(
        name, "tc qdisc add dev eth0 root tbf rate 10mbit burst 16k latency 400ms", "tc qdisc del dev eth0 root"
    )


def firewall(name, rule):
    return changed(name, f"iptables -I INPUT -i eth0 -p tcp {rule}", "iptables -D INPUT 1")
