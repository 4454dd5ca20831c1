"""The shipped rules, as Prometheus's own engine evaluates them."""

import json
import random
import re
import shutil
import subprocess
from collections import defaultdict

import pytest
import yaml

from plugins.module_utils._agent._tick import HELP
from plugins.module_utils._gpu._findings import CODES
from scripts import alerts
from tests.support.modules import ROOT
from tests.support.watched_node import WatchedNode

RULES = [rule for group in yaml.safe_load(alerts.ALERTS.read_text())["groups"] for rule in group["rules"]]
needs_promtool = pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")


def promtool(path):
    done = subprocess.run(["promtool", "test", "rules", path], capture_output=True, text=True, timeout=300, check=False)
    return done.stdout + done.stderr if done.returncode else ""


def firing(node, samples, folder, expected):
    """Feeds what the monitor writes for each sample, one a minute, and gives promtool's complaint."""
    values, start = defaultdict(lambda: ["stale"] * len(samples)), node.memory.clock.now + 60
    for minute, (faults, gpu) in enumerate(samples):
        for key, value in node.tick(*faults, **gpu).items():
            values[key][minute] = f"{value - start * ('timestamp' in key):.15g}"
    ever = f'group by (alertname) (count_over_time(ALERTS{{alertstate="firing"}}[{len(samples)}m]))'
    wanted = [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in expected]
    test = {
        "interval": "1m",
        "input_series": [{"series": key, "values": " ".join(row)} for key, row in values.items()],
        "promql_expr_test": [{"expr": ever, "eval_time": f"{len(samples) - 1}m", "exp_samples": wanted}],
    }
    (folder / "test.json").write_text(json.dumps({"rule_files": [str(alerts.ALERTS)], "tests": [test]}))
    return promtool(folder / "test.json")


def test_the_rules_for_findings_are_current():
    assert alerts.files()[alerts.ALERTS] == alerts.ALERTS.read_text(), "run make docs"


@needs_promtool
def test_the_shipped_tests_pass():
    assert promtool(ROOT / "monitoring/alerts.test.yml") == ""


@needs_promtool
def test_a_day_of_healthy_samples_fires_nothing(memory, monkeypatch, tmp_path):
    """With changing load and heat, old errors that stand still, and once an hour a sample that is off."""
    rng = random.Random(1)
    day = [
        (
            [rng.choice(["hot", "smi-empty", "pcie-narrow"])] * (minute % 60 == 30),
            {"temperature": rng.randint(35, 99), "utilization": rng.randint(0, 100), "ecc_correctable": 7},
        )
        for minute in range(24 * 60)
    ]
    memory.converge()
    assert firing(WatchedNode(memory, monkeypatch), day, tmp_path, []) == ""


@needs_promtool
def test_what_the_monitor_writes_of_a_fault_fires_its_alert(memory, monkeypatch, tmp_path):
    samples = [([], {}), *[(["lost-gpu"], {})] * 3]
    fired = ["MetaxGpuMissingFromPci", "MetaxQuarantined"]
    assert firing(WatchedNode(memory, monkeypatch), samples, tmp_path, fired) == ""


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule["alert"])
def test_each_alert_links_to_a_section_that_has_its_remedy(rule):
    page, _sign, anchor = rule["annotations"]["runbook_url"].partition("#")
    sections = {
        part.partition("\n")[0].lower().replace(" ", "-"): part for part in (ROOT / page).read_text().split("## ")
    }
    for code in re.findall(r'code="(\w+)"', rule["expr"]):
        assert (f"`{code}`" in sections[anchor], rule["annotations"]["remedy"]) == (True, CODES[code][1])
    assert anchor in sections


def test_the_rules_the_dashboard_and_the_manual_name_only_metrics_that_the_monitor_writes():
    text = " ".join(rule["expr"] for rule in RULES) + (ROOT / "monitoring/dashboard.json").read_text()
    assert set(re.findall(r"metax_\w+", text)) <= set(HELP)
    assert [name for name in HELP if f"`{name}`" not in (ROOT / "docs/monitoring.md").read_text()] == []
