import json
import re
import shutil
import subprocess

import pytest

from plugins.plugin_utils._core._ledger import PLAN, Board, Ledger
from plugins.plugin_utils._core._outcome import Entry, NextStep, State, entry_of, rescued, summary
from plugins.plugin_utils._report import _exports, _table
from tests.support.reports import COMMAND, converged, document_of, rack, status_of

PENDING = Entry(State.PENDING, "restart", NextStep("later", "site", (("a", "b"),), ("builder",)))
FINE, MINOR = Entry(State.OK, "fine", details=("d",), facts={"held": True}), Entry(State.OK, "has it", minor=True)


def test_the_worst_state_leads():
    row = summary([FINE, PENDING])
    assert (row.state, row.reason, row.next, row.details) == (State.PENDING, "restart", PENDING.next, ("d",))
    assert summary([PENDING, rescued("Fetch it", {"msg": "Cause. Remedy.\nlog"})]).reason == "Cause. Remedy."


def test_a_minor_reason_shows_only_where_there_is_no_other():
    assert [summary(entries).reason for entries in ([MINOR], [MINOR, FINE])] == ["has it", "fine"]


def test_a_new_plan_replaces_what_was_said_of_its_subject_and_a_table_closes_the_ledger(tmp_path):
    ledger = Ledger(tmp_path / "ledger")
    ledger.write("a/b", "image", PLAN, [MINOR])
    ledger.write("a/b", "container", "switch", [PENDING])
    assert (ledger.read("a/b"), ledger.read("a/b", "image"), ledger.read("c")) == ([MINOR, PENDING], [MINOR], [])
    ledger.write("a/b", "container", PLAN, [FINE])
    assert ledger.read("a/b") == [MINOR, FINE]
    ledger.close("a/b")
    assert (ledger.read("a/b"), ledger.read("a/b", closed_too=True)) == ([], [MINOR, FINE])


def test_what_is_taken_from_the_board_is_gone(tmp_path):
    board = Board(tmp_path / "board")
    board.pin("a", "place", [1])
    assert [board.look("b", "place"), board.take("a", "place"), board.take("a", "place")] == [None, [1], None]


@pytest.mark.parametrize("outcome", ["planned", "deferred", "unverified", "failed", "reverted"])
def test_an_operation_that_has_not_passed_is_to_be_repeated_and_gives_no_facts(outcome):
    entry = entry_of({"outcome": outcome, "msg": "why\nevidence"}, {"held": True})
    assert (entry.state.value, entry.reason, entry.next.playbook, entry.facts) == (outcome, "why", "", {})


@pytest.mark.parametrize(
    ("result", "state", "reason"),
    [
        ({"msg": "One or more items failed", "results": [{}, {"failed": True, "msg": "No room"}]}, "failed", "No room"),
        ({"censored": "no_log"}, "failed", "Fetch it failed"),
        ({"lost": True, "msg": "No route\r\nto host"}, "unreachable", "No route to host"),
    ],
)
def test_a_rescued_failure_is_told_with_its_cause(result, state, reason):
    row = summary([PENDING, rescued("Fetch it", result)])
    assert (row.state.value, row.reason, row.next.playbook) == (state, reason, "")


def test_a_node_that_nothing_reported_on_is_not_ok():
    assert summary([Entry(notes=("a note",))]).state is State.SKIPPED


def test_text_from_a_node_cannot_steer_the_terminal():
    assert "\x1b" not in _table.render({"a": Entry(State.FAILED, "x\x1b[2Jy", notes=("\x1b",))}, COMMAND)


def test_64_nodes_fit_a_terminal_but_for_their_commands():
    lines = _table.render(status_of(rack()), COMMAND, grouped=True).splitlines()
    assert len(lines) <= 50
    assert max(len(line.partition("ansible-playbook")[0]) for line in lines) <= 135
    assert lines[1].split()[:3] == ["gpu[01:11],", "gpu[13:40]", "ok"]
    assert any(
        line.startswith("Skew in driver: 3.8.0.10 on gpu[01:57], gpu[59:63]; 3.7.0.23 on gpu58") for line in lines
    )


def test_status_shows_versions_work_and_holds():
    node = converged(driver={"installed_version": "3.10.14"}, gate={"state": "busy", "reason": "held by ops"})
    row = status_of({"a": node | {"container": None}})["a"]
    assert (row.state, row.next) == (State.PENDING, NextStep(playbook="site"))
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
    return document_of(status_of({"a": odd, "b": converged("lost-gpu"), "c": None}))


def test_text_from_nodes_stays_text_in_every_export(report):
    assert json.loads(_exports.as_json(report))["nodes"][0]["health"]["processes"][0]["name"] == '{{7*7}}<b>"\\'
    assert r'process="{{7*7}}<b>\"\\"} 268435456' in _exports.as_prometheus(report, "")
    page = _exports.as_html(report)
    assert "{{7*7}}&lt;b&gt;&#34;" in page
    assert not re.search(r"<b>|<script|src=|https?:", page)


def test_an_unreachable_node_is_not_exported_as_healthy(report):
    text = _exports.as_prometheus(report, "")
    assert 'metax_node_up{node="c"} 0' in text
    assert 'metax_node_health{node="c",status="unknown"} 1' in text


def after(report, inventory="abc", **rows):
    """The textfile after a second run, with these rows."""
    return _exports.as_prometheus(document_of(rows, report.time + 60, inventory), _exports.as_prometheus(report, ""))


def series(text, pattern):
    return sorted(re.findall(rf"^(?:{pattern}).*", text, re.MULTILINE))


def test_a_run_that_reads_no_health_keeps_the_last_with_its_time_also_of_nodes_that_it_left_out(report):
    kept = "metax_gpu_|metax_node_(?:health|findings|gpus|busy|info|reading)"
    first, second = _exports.as_prometheus(report, ""), after(report, a=FINE)
    assert series(second, kept) == series(first, kept) != []
    assert series(second, 'metax_node_(?:state|held){node="a"') == [
        'metax_node_held{node="a"} 1',
        'metax_node_state{node="a",state="ok"} 1',
    ]


def test_a_new_reading_replaces_the_old_one_whole_and_a_node_that_left_the_inventory_goes(report):
    text = after(report, "ab", a=status_of({"a": converged()}, "metax_health")["a"])
    assert series(text, 'metax_node_findings{node="a"|.*node="c"') == []
    assert 'metax_node_health{node="a",status="healthy"} 1' in text
    assert f'metax_node_reading_timestamp_seconds{{node="a",reading="health"}} {report.time + 60}' in text


def test_health_that_was_asked_for_and_not_given_does_not_stay_as_it_was(report):
    row = Entry(State.FAILED, "the module crashed", facts={"health": None})
    assert series(after(report, a=row), 'metax_node_health{node="a".* 1') == [
        'metax_node_health{node="a",status="unknown"} 1'
    ]
    assert "health" not in json.loads(_exports.as_json(document_of({"a": row})))["nodes"][0]


def test_the_page_of_a_run_that_reads_no_health_raises_no_alarm():
    page = _exports.as_html(document_of({"a": FINE}))
    assert ("1 unchecked" in page, "1 unknown" in page, "Findings" in page) == (True, False, False)


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_promtool_accepts_the_textfile(report):
    text = after(report, a=FINE)
    done = subprocess.run(
        ["promtool", "check", "metrics"], input=text, capture_output=True, text=True, timeout=60, check=False
    )
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_the_grid_marks_the_sick_gpu_and_the_lost_one(report):
    verdicts = [[cell["verdict"] for cell in _exports.gpu_cells(node["health"])] for node in report.nodes[:2]]
    assert verdicts == [["healthy"] * 6 + ["unhealthy", "healthy"], ["healthy"] * 7 + ["unhealthy"]]
