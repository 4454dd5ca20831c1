"""What a run prints on the way: the decision by itself, and the callback under real Ansible."""

import os
import subprocess

import pytest

from plugins.plugin_utils._report._progress import CHANGED, FAILED, Progress
from tests.support.fleet import PROGRAMS, ROOT
from tests.unit.test_inventories import switched_off  # noqa: F401 (a fixture)

NODES = [f"gpu{number:02}" for number in range(1, 65)]


def working(task="Pull", nodes=NODES):
    progress = Progress()
    progress.begin(task, 0)
    progress.working |= set(nodes)
    return progress


def texts(lines):
    return [text for _kind, text in lines]


def test_a_quick_task_that_changes_nothing_is_silent():
    progress = working()
    assert progress.meanwhile(4) == []
    for node in NODES:
        progress.end(node)
    assert (progress.meanwhile(60), progress.finished(60)) == ([], [])


def test_equal_results_share_a_line_and_are_told_once():
    progress = working()
    for node in reversed(NODES):
        progress.end(node, CHANGED)
    assert (texts(progress.finished(3725)), progress.finished(3726)) == (["1:02:05 Pull: changed on gpu[01:64]"], [])


def test_a_slow_task_names_the_nodes_that_are_left_and_tells_of_a_failure_before_it_ends():
    progress = working()
    for node in NODES[2:]:
        progress.end(node)
    progress.end("gpu01", FAILED, "The disk is full.")
    assert texts(progress.meanwhile(5)) == [
        "0:00:05 Pull: failed on gpu01: The disk is full.",
        "0:00:05 Pull: working on gpu02",
    ]


def test_a_delegated_task_does_not_name_the_node_that_only_lends_it_a_fork():
    progress = Progress()
    progress.begin("Tend", 0, is_delegated=True)
    progress.working.add("gpu01")
    assert texts(progress.meanwhile(5)) == ["0:00:05 Tend: working"]


@pytest.mark.parametrize("repeats_after", [20, 10**9])
def test_a_week_of_one_task_or_of_its_repeats_is_a_line_every_half_hour(repeats_after):
    progress, said = working(), []
    for now in range(0, 7 * 86400, 5):
        if now % repeats_after == 0:
            progress.begin("Watch", now)
            progress.working.add("gpu01")
        said += [now] * len(progress.meanwhile(now))
    assert (said[:2], 7 * 47 < len(said) < 7 * 50) == ([5, 35], True)


def test_one_failure_shows_the_end_of_its_evidence_without_control_characters():
    progress = working()
    progress.end("gpu01", FAILED, "No route.")
    for node in NODES[1:]:
        progress.end(node, FAILED, f"Step {int(node == 'gpu64')} failed.\n" + f"\x1b[2J{node}\n" * 100)
    lines = texts(progress.finished(0))
    assert [line.partition(": ")[2] for line in lines if not line.startswith(" ")] == [
        "failed on gpu01: No route.",
        "failed on gpu[02:63]: Step 0 failed.",
        "failed on gpu64: Step 1 failed.",
    ]
    assert ([line.endswith("gpu02") for line in lines[2:-1]], "\x1b" in "".join(lines)) == ([True] * 20, False)


@pytest.fixture
def playbook(switched_off):  # noqa: F811
    """Runs on six nodes that are switched off, and keeps the lines of the output."""
    switched_off.write_text(switched_off.read_text().replace("gpu[1:2]", "gpu[1:6]"))

    def run(*args, delay=0):
        command = [PROGRAMS / "ansible-playbook", "-i", switched_off, *args]
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 120}
        return subprocess.run(command, cwd=ROOT, env=os.environ | {"SSH_DELAY": str(delay)}, **options).stdout

    return run


def test_a_run_shows_slow_work_and_ends_with_the_table_after_the_recap(playbook):
    lines = playbook("playbooks/health.yml", delay=7).splitlines()
    assert [line.partition(" ")[2] for line in lines if line.startswith("0:")] == [
        "Check the GPUs: working on gpu[1:6]",
        "Check the GPUs: failed on gpu[1:6]: Failed to connect to the host via ssh: no route",
    ]
    assert [line.split()[0] for line in lines[-4:] if line] == ["gpu6", "NODE", "gpu[1:6]"]
    assert len(lines) < 20


def test_verbose_runs_and_other_plays_look_as_usual_and_each_table_is_printed_once(playbook, tmp_path):
    own = "- {hosts: gpu1, gather_facts: false, tags: [always], tasks: [{name: Own task, debug: {msg: own words}}]}\n"
    (tmp_path / "own.yml").write_text(f"- import_playbook: gpufleet.metax.site\n{own}")
    chained, verbose = playbook(tmp_path / "own.yml", "--tags=always"), playbook("playbooks/health.yml", "-v")
    assert (chained.count("TASK ["), chained.count("NODE  "), verbose.count("\nNODE  ")) == (1, 1, 1)
    assert chained.index("NODE  ") < chained.index("own words")
    assert "TASK [gpufleet.metax.metax_health : Check the GPUs]" in verbose


def test_a_report_that_cannot_be_written_is_named_and_does_not_cost_the_table(playbook, tmp_path):
    output = playbook("playbooks/health.yml", "-e", f"metax_report_json={tmp_path}/ssh/report.json")
    assert ("Print the table: failed" in output, f"{tmp_path}/ssh" in output, "\nNODE  " in output) == (True,) * 3
