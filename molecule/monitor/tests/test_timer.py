"""The timer beside jobs, agents and a change of the driver."""

from tests.support import cluster, stages
from tests.support.fleet import job, play, run, sh
from tests.support.monitor import is_quarantined, metrics, tick, wait_for_metric

ONE, TWO = "m1.lab.example", "m2.lab.example"
# For the timer alone, an mx-smi that is slow, has the device open and keeps the module in use meanwhile.
CLINGING = """#!/usr/bin/python3
import os, subprocess, sys, time
timed = "metax-monitor" in open("/proc/self/cgroup").read()
if timed and os.path.exists("/dev/mxcd"):
    os.open("/dev/mxcd", os.O_PATH)
    open("/run/lab/module-in-use", "w").close()
    time.sleep(1.2)
code = subprocess.call(["/opt/mxdriver/bin/mx-smi", *sys.argv[1:]])
if timed:
    subprocess.call(["rm", "-f", "/run/lab/module-in-use"])
sys.exit(code)
"""
RELOADS = "journalctl -b _PID=1 | grep -c '^.*Reloading\\.' || true"


@stages.at_risk(TWO)
def test_the_timer_neither_makes_the_gate_read_busy_nor_stands_in_the_way_of_a_driver_change():
    cluster.put(TWO, "/usr/local/sbin/mx-smi", CLINGING)
    sh(TWO, "chmod 755 /usr/local/sbin/mx-smi")
    own = {"metax_allowed_processes": ["another-agent"], "metax_monitor_interval": 1, "metax_monitor_samples": 1}
    assert run(f"--limit={TWO}", "--tags=monitor", **own).code == 0
    for _look in range(3):
        assert "busy" not in play("status", f"--limit={TWO}", **own).rows[TWO].text
    for version in ("3.9.0", "3.8.0"):
        outcome = play("upgrade_driver", f"--limit={TWO}", metax_driver_version=version, **own)
        assert (outcome.states, f"driver {version}" in outcome.rows[TWO].text) == ({TWO: "ok"}, True)
    wait_for_metric(TWO, 'metax_node_health{status="healthy"}')
    assert (is_quarantined(TWO), "began" in sh(TWO, "cat /var/lib/metax-fleet/monitor/history.json")) == (False, False)
    sh(TWO, "systemctl stop metax-monitor.timer metax-monitor.service; rm /usr/local/sbin/mx-smi")
    assert (run(f"--limit={TWO}").code, cluster.slurm()[TWO][0]) == (0, "idle")


@stages.at_risk(TWO)
def test_beside_a_job_it_is_installed_changed_and_removed_without_a_reload_of_systemd():
    # As after a boot, timers.target now refers to the timer, so systemd keeps what it has read.
    sh(TWO, "systemctl daemon-reload")
    reloads = sh(TWO, RELOADS)
    with job(TWO, "swift"):
        run(f"--limit={TWO}", metax_monitor_interval=7)
        again = run(f"--limit={TWO}", metax_monitor_interval=7)
        assert (again.states, again.changes, "old interval" in again.rows[TWO].text) == ({TWO: "pending"}, 0, True)
        assert (run(f"--limit={TWO}", metax_monitor_enabled=False).code, run(f"--limit={TWO}").code) == (0, 0)
        assert (tick(TWO)['metax_node_gate{state="busy"}'], sh(TWO, RELOADS)) == (1, reloads)
    run(f"--limit={TWO}", metax_monitor_interval=7)
    assert "every 7 s" in sh(TWO, "systemctl show -p Description metax-monitor.timer")
    assert (run(f"--limit={TWO}").states, sh(TWO, RELOADS) != reloads) == ({TWO: "ok"}, True)


def test_it_lives_beside_an_exporter_that_holds_the_gpus():
    holding = "import os, time; os.open('/dev/mxcd', os.O_PATH); time.sleep(3000)"
    image = sh(ONE, "docker inspect -f '{{.Config.Image}}' swift")
    sh(ONE, f'docker run -d --name mx-exporter --network host --device /dev/mxcd {image} python3 -c "{holding}"')
    wait_for_metric(ONE, "metax_node_busy")
    assert run(f"--limit={ONE}", metax_driver_agent_containers=["mx-exporter"]).code == 0
    assert (metrics(ONE)["metax_node_busy"], [key for key in metrics(ONE) if "temperature" in key]) == (0, [])


@stages.at_risk(ONE)
def test_decommissioning_removes_it(tmp_path):
    named = {"metax_decommission_hosts": [ONE], "metax_bundle_folder": str(tmp_path)}
    assert play("decommission", f"--limit={ONE}", **named).code == 0
    assert sh(ONE, "find /etc /var/lib/prometheus /var/lib/metax-fleet -name '*monitor*'") == ""
    assert run(f"--limit={ONE}").code == 0
