"""Slurm and Prometheus on nodes that have `cluster: true`. The first node runs the servers."""

import json
import shlex
import urllib.parse
import urllib.request

from lab.waiting import wait_for
from tests.support import fleet
from tests.support.fleet import ROOT, sh

SLURM = """ClusterName=lab
SlurmctldHost={head}({address})
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
{nodes}
PartitionName=gpu Nodes=ALL Default=YES State=UP
"""


def head():
    return next(iter(fleet.nodes().values()))


def put(name, path, text):
    sh(name, f"printf %s {shlex.quote(text)} >{path}")


def slurm_names():
    """Slurm knows the first node by its short name, the second by an alias of that, and the third by its full name."""
    first, second, third = fleet.nodes()
    return {first: first.partition(".")[0], second: "rack1-b", third: third}


def start_slurm():
    lines = []
    for name, own in slurm_names().items():
        host = name if own == name else name.partition(".")[0]
        lines.append(f"NodeName={own} NodeHostname={host} NodeAddr={fleet.nodes()[name].address} CPUs=2")
    text = SLURM.format(head=head().name.partition(".")[0], address=head().address, nodes="\n".join(lines))
    for name, own in slurm_names().items():
        put(name, "/etc/slurm/slurm.conf", text)
        put(name, "/etc/slurm/cgroup.conf", "CgroupPlugin=disabled\n")
        put(name, "/etc/default/slurmd", f'SLURMD_OPTIONS="-N {own}"\n')
        sh(name, "systemctl enable --now munge" + " slurmctld" * (name == head().name) + " slurmd")
    wait_for("Slurm's nodes", lambda: {state for state, _reason in slurm().values()} == {"idle"}, 120)


def slurm():
    """Each host's state and reason, as an administrator sees them."""
    rows = [line.split("|", 2) for line in sh(head().name, "sinfo -h -N -o '%N|%T|%E'").splitlines()]
    found = {own: (state.rstrip("*"), reason) for own, state, reason in rows}
    return {name: found[own] for name, own in slurm_names().items()}


def update(name, words):
    sh(head().name, f"scontrol update nodename={slurm_names()[name]} {words}")


def submit(name):
    """Gives the id of a job that runs on the node."""
    options = f"--parsable -w {slurm_names()[name]} -D /tmp -o /dev/null"
    number = sh(head().name, f"sbatch {options} --wrap 'sleep 3000'")
    wait_for("the job", lambda: job_state(number) == "RUNNING", 120)
    return number


def job_state(number):
    return sh(head().name, f"squeue -h -j {number} -o %T")


def start_prometheus():
    targets = [f"{item.address}:9100" for item in fleet.nodes().values()]
    settings = {
        "global": {"scrape_interval": "2s", "evaluation_interval": "2s"},
        "rule_files": ["metax.yml"],
        "alerting": {"alertmanagers": [{"static_configs": [{"targets": ["127.0.0.1:9093"]}]}]},
        "scrape_configs": [{"job_name": "hosts", "static_configs": [{"targets": targets}]}],
    }
    routing = {"route": {"receiver": "nobody"}, "receivers": [{"name": "nobody"}]}
    for name in fleet.nodes():
        put(name, "/etc/default/prometheus-node-exporter", 'ARGS="--no-collector.systemd"\n')
        sh(name, "systemctl restart prometheus-node-exporter")
    put(head().name, "/etc/prometheus/prometheus.yml", json.dumps(settings))
    put(head().name, "/etc/prometheus/metax.yml", (ROOT / "monitoring/alerts.yml").read_text())
    put(head().name, "/etc/prometheus/alertmanager.yml", json.dumps(routing))
    put(head().name, "/etc/default/prometheus-alertmanager", 'ARGS="--cluster.listen-address="\n')
    sh(head().name, "systemctl stop prometheus; rm -rf /var/lib/prometheus/metrics2/*")
    sh(head().name, "systemctl restart prometheus-alertmanager prometheus")
    wait_for("the first scrapes", lambda: len(query("metax_monitor_timestamp_seconds") or []) == len(targets), 120)


def _get(port, path):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        return json.load(direct.open(f"http://{head().address}:{port}/{path}", timeout=30))
    except OSError:
        return None


def query(expression):
    """None while Prometheus does not answer, or refuses the expression."""
    answer = _get(9090, "api/v1/query?" + urllib.parse.urlencode({"query": expression}))
    return answer and answer["data"]["result"]


def alerts():
    """What Alertmanager has, as pairs of a name and a node."""
    return {(item["labels"]["alertname"], item["labels"].get("node")) for item in _get(9093, "api/v2/alerts")}
