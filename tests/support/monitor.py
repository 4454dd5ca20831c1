"""For tests of the monitor on the lab."""

import re

from lab.waiting import wait_for
from tests.support.fleet import node, sh

TEXTFILE = "/var/lib/prometheus/node-exporter/metax-monitor.prom"


def series(text):
    """Each value by its name and its labels, without the node's."""
    lines = re.findall(r'^(\w+)\{node="[^"]*",?(.*)\} (\S+)$', text, re.MULTILINE)
    return {f"{name}{{{labels}}}" if labels else name: float(value) for name, labels, value in lines}


def metrics(name):
    return series(sh(name, f"cat {TEXTFILE}"))


def wait_for_metric(name, key, value=1, seconds=120):
    wait_for(f"{key} on {name}", lambda: metrics(name).get(key) == value, seconds)


def tick(name, times=1):
    """Samples without waiting for the timer."""
    sh(name, "; ".join(["systemctl start metax-monitor.service"] * times))
    return metrics(name)


def is_quarantined(name):
    return node(name).file("/var/lib/metax-fleet/quarantine.json").exists
