"""The shipped rules and dashboard, with their real delays, on real node exporters, Prometheus and Alertmanager."""

import json
import time

from lab.waiting import wait_for
from tests.support import cluster
from tests.support.fleet import ROOT, faults, play, sh
from tests.support.jobs import train
from tests.support.monitor import wait_for_metric

ONE, TWO, THREE = (f"m{number}.lab.example" for number in (1, 2, 3))
INTERVAL, DELAY, SMI_TIMEOUT, GRACE = 5, 120, 8, 5
# One scrape, one evaluation, and our own polling.
PROMETHEUS = 5


def test_a_fault_a_stopped_timer_and_a_hung_mx_smi_each_fire_in_time_and_clear():
    cluster.start_prometheus()
    limits = {
        ("MetaxLinkDown", ONE): INTERVAL + DELAY,
        ("MetaxMonitorStale", TWO): INTERVAL + GRACE + DELAY,
        ("MetaxSmiTimeout", THREE): INTERVAL + SMI_TIMEOUT + DELAY,
    }
    fired = {}

    def all_have_fired():
        fired.update({alert: time.monotonic() - began for alert in cluster.alerts() if alert not in fired})
        return limits.keys() <= fired.keys()

    assert cluster.alerts() == set()
    with faults(ONE, "link-down"), faults(THREE, "smi-hang"):
        sh(TWO, "systemctl stop metax-monitor.timer")
        began = time.monotonic()
        wait_for("the alerts", all_have_fired, 300)
    print(fired)
    assert [alert for alert, limit in limits.items() if fired[alert] > limit + PROMETHEUS] == []
    assert fired.keys() - limits.keys() == {("MetaxQuarantined", ONE)}
    sh(TWO, "systemctl start metax-monitor.timer")
    wait_for("the end of the alerts", lambda: cluster.alerts() == {("MetaxQuarantined", ONE)}, 60)
    assert play("unquarantine").code == 0
    wait_for("the end of the last one", lambda: not cluster.alerts(), 60)


def test_every_query_of_the_dashboard_returns_data():
    cluster.start_prometheus()
    assert train("run", f"--limit={TWO}", wait=False, args={"max_steps": 9000, "lab_step_seconds": 0.5}).code == 0
    wait_for_metric(TWO, 'metax_job_max_steps{name="run"}', 9000)
    wait_for("the scrape", lambda: cluster.query("metax_job_step"), 30)
    panels = json.loads((ROOT / "monitoring/dashboard.json").read_text())["panels"]
    queries = [target["expr"].replace("$node", ".+") for panel in panels for target in panel["targets"]]
    assert (len(queries), [query for query in queries if not cluster.query(query)]) == (len(panels), [])
    assert cluster.query("node_textfile_scrape_error > 0") == []
    (age,) = cluster.query("time() - metax_job_progress_timestamp_seconds")
    assert 0 <= float(age["value"][1]) < 30

    findings = next(query for query in queries if "metax_node_findings" in query)
    with faults(ONE, "warm"):
        wait_for("the finding", lambda: cluster.query(findings)[0]["metric"]["code"] == "temperature_high", 60)
