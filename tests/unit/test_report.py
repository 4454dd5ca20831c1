import json
import re
import shutil
import subprocess

import pytest

from plugins.plugin_utils._core._plan import notice
from plugins.plugin_utils._report import _exports, _report, _table
from tests.support.reports import converged, document_of, failed, rack, status_of

PENDING = {"_docker_host_plan": {"notices": [notice("pending", "restart", "site.yml"), notice("ok", "fine")]}}


def test_the_worst_state_leads():
    assert _report.row("a", PENDING) == _report.Row("a", "pending", "restart", "site.yml")
    assert _report.row("a", PENDING | failed(msg="Cause. Remedy.\nlog")).reason == "Cause. Remedy."


@pytest.mark.parametrize(
    ("result", "state", "reason"),
    [
        ({"msg": "One or more items failed", "results": [{}, {"failed": True, "msg": "No room"}]}, "failed", "No room"),
        ({"censored": "no_log"}, "failed", "Fetch it failed"),
        ({"lost": True, "msg": "No route\r\nto host"}, "unreachable", "No route to host"),
        ({"msg": "already in the plan", "notices": []}, "pending", "restart"),
    ],
)
def test_a_rescued_failure_is_told_once(result, state, reason):
    row = _report.row("a", PENDING | failed(**result))
    assert (row.state, row.reason) == (state, reason)


def test_a_node_that_nothing_reported_on_is_not_ok():
    assert _report.row("a", {}).state == "skipped"


def test_text_from_a_node_cannot_steer_the_terminal():
    assert "\x1b" not in _table.render([_report.Row("a", "failed", "x\x1b[2Jy", "", ("\x1b",))])


def test_64_nodes_fit_a_terminal():
    lines = _table.render(*status_of(rack()), grouped=True).splitlines()
    assert len(lines) <= 50
    assert max(map(len, lines)) <= 160
    assert lines[1].split()[:3] == ["gpu[01:11],", "gpu[13:40]", "ok"]
    assert any(
        line.startswith("Skew in driver: 3.8.0.10 on gpu[01:57], gpu[59:63]; 3.7.0.23 on gpu58") for line in lines
    )


def test_status_shows_versions_work_and_holds():
    node = converged(driver={"installed_version": "3.10.14"}, gate={"state": "busy", "reason": "held by ops"})
    (row,), _ = status_of({"a": node | {"container": None}})
    assert (row.state, row.next) == ("pending", "site.yml")
    assert row.details[:3] == (
        "driver: wanted any, installed 3.8.0.10 (module 3.10.14), loaded 3.9.10",
        "release: none",
        "busy: held by ops",
    )
    assert "pending: create swift" in row.details


@pytest.mark.parametrize(
    ("nodes", "shown"),
    [("a1 a2 a3", "a1, a2, a3"), ("a1.x a2.x a3.x a4.x b", "a[1:4].x, b"), ("a1 a2 a4 a5", "a1, a2, a4, a5")],
)
def test_names(nodes, shown):
    assert _table.names(nodes.split()) == shown


@pytest.fixture(scope="module")
def report():
    odd = converged("odd-process", "link-down")
    odd["health"]["processes"] *= 2
    return document_of({"a": odd, "b": converged("lost-gpu"), "c": None})


def test_text_from_nodes_stays_text_in_every_export(report):
    assert json.loads(_exports.as_json(report))["nodes"][0]["health"]["processes"][0]["name"] == '{{7*7}}<b>"\\'
    assert r'process="{{7*7}}<b>\"\\"} 268435456' in _exports.as_prometheus(report)
    page = _exports.as_html(report)
    assert "{{7*7}}&lt;b&gt;&#34;" in page
    assert not re.search(r"<b>|<script|src=|https?:", page)


def test_an_unreachable_node_is_not_exported_as_healthy(report):
    text = _exports.as_prometheus(report)
    assert 'metax_node_up{node="c"} 0' in text
    assert 'metax_node_health{node="c",status="unknown"} 1' in text


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_promtool_accepts_the_textfile(report):
    text = _exports.as_prometheus(report)
    done = subprocess.run(
        ["promtool", "check", "metrics"], input=text, capture_output=True, text=True, timeout=60, check=False
    )
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_the_grid_marks_the_sick_gpu_and_the_lost_one(report):
    verdicts = [[cell["verdict"] for cell in _exports.gpu_cells(node["health"])] for node in report["nodes"][:2]]
    assert verdicts == [["healthy"] * 6 + ["unhealthy", "healthy"], ["healthy"] * 7 + ["unhealthy"]]
