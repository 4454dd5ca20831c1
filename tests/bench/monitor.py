"""The monitor's tick on a node that is at work, and a converged site.yml with it."""

import json
import shlex
import statistics
import sys

from tests.bench.measure import Row
from tests.bench.on_the_lab import call, play
from tests.support.fleet import ROOT, sh, use

INVENTORY = ROOT / "molecule/healing/inventory"
ON = {"metax_monitor_enabled": True, "metax_monitor_quarantine": True}
# A server has about so many, most of them the kernel's.
PROCESSES = 1500
# The CPU time of a tick with all that it starts, less that of its calls of mx-smi; and its largest process.
MEASURE = """
import json, os, subprocess
def cost(*argv):
    _pid, status, used = os.wait4(subprocess.Popen(argv, stdout=subprocess.DEVNULL).pid, 0)
    assert not status
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1000
tick = ["/usr/bin/python3", "-IS", "/var/lib/metax-fleet/monitor/monitor.pyz"]
os.makedirs("/run/noting", exist_ok=True)
open("/run/noting/mx-smi", "w").write('#!/bin/sh\\necho "$*" >>/run/noting/calls\\nexec /opt/mxdriver/bin/mx-smi "$@"')
os.chmod("/run/noting/mx-smi", 0o755)
open("/run/noting/calls", "w").close()
cost("env", "PATH=/run/noting", *tick)
calls = [line.split() for line in open("/run/noting/calls")]
assert calls
rounds = [(cost(*tick), sum(cost("/opt/mxdriver/bin/mx-smi", *words)[0] for words in calls)) for _ in range(11)]
print(json.dumps([(seconds - smi, megabytes) for (seconds, megabytes), smi in rounds]))
"""


def tick(what):
    seconds, megabytes = zip(*json.loads(sh("h1", f"python3 -c {shlex.quote(MEASURE)}")), strict=True)
    yield Row(f"One tick {what}, CPU beyond mx-smi's, against 0.3 s", statistics.median(seconds), 0.3, 1)
    yield Row("The same, its largest process against 50 MB", max(megabytes), 50, 1, "MB")


def rows():
    use(INVENTORY)
    call(sys.executable, "-m", "lab", "up", INVENTORY)
    play("site", "--limit=h1", **ON)
    calls = play("site", "--limit=h1", "-vvv", **ON).count("\nUsing module file")
    yield Row("Converged `site.yml` with the monitor, against 2 calls per node", calls, 2, 1, "calls")
    sh("h1", "systemctl stop metax-monitor.timer")
    yield from tick("on an idle node")
    job = {"swift_train_name": "run", "swift_train_wait": False, "swift_train_args": {"max_steps": 100000}}
    play("train", "--limit=h1", **job)
    sh("h1", f"for _ in $(seq {PROCESSES}); do setsid -f sleep 600; done </dev/null >/dev/null 2>&1")
    yield from tick(f"beside a job and {PROCESSES:,} processes")
