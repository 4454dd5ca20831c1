"""What the timer makes of a series of samples."""

import json
import os
import random
import shutil
import subprocess
import sys
from dataclasses import asdict

import pytest

from lab.sim.faults import FAULTS
from plugins.module_utils._base import _state
from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._base._processes import Process
from plugins.module_utils._gpu import _health, _unattended
from plugins.module_utils._job import _job_look
from plugins.module_utils._monitor import _bytecode, _history, _store
from plugins.module_utils._safety import _gate, _journal
from plugins.module_utils._service import _hold, _quarantine
from plugins.plugin_utils._core._run import Run
from plugins.plugin_utils._watch import _program
from tests.support import plans, pythons
from tests.support.modules import ROOT, program
from tests.support.monitor import series
from tests.support.reports import converged, status_of
from tests.support.watched_node import WatchedNode

ON = {"metax_monitor_enabled": True}


@pytest.fixture
def node(memory, monkeypatch):
    memory.converge()
    return WatchedNode(memory, monkeypatch)


def test_a_finding_counts_from_its_third_sample_until_the_first_without_it(node):
    statuses = [node.status("link-down") for _sample in range(4)] + [node.status()]
    assert statuses == ["healthy", "healthy", "unhealthy", "unhealthy", "healthy"]
    assert [text.partition(":")[0] for text in node.changes()] == ["began", "quarantined", "ended"]


def test_the_alerts_see_a_finding_at_once(node):
    labels = '{code="link_down",severity="fault",bus_id="0000:5b:00.0"}'
    found = node.tick("link-down")
    assert (found[f"metax_monitor_findings{labels}"], f"metax_node_findings{labels}" in found) == (1, False)


def test_a_finding_that_comes_and_goes_never_counts(node):
    assert {node.status(*faults) for faults in [["hot"], ["hot"], []] * 5} == {"healthy"}
    assert (_quarantine.current(), node.changes()) == (None, [])


def test_a_gpu_that_hovers_about_the_fault_level_is_at_least_warm(node):
    assert [node.status(fault) for fault in ("hot", "warm", "hot", "warm")][-1] == "degraded"


def test_the_nodes_own_thresholds_and_ignored_codes_hold(node):
    node.configure(metax_health_thresholds={"temperature_fault": 30}, metax_health_ignore=["link_down"])
    counted = [key for key in node.tick("link-down", times=3) if key.startswith("metax_node_findings")]
    assert (len(counted), all("temperature_critical" in key for key in counted)) == (8, True)


@pytest.mark.parametrize("fault", ["smi-empty", "smi-foreign", "query-fails"])
def test_a_probe_that_fails_is_unknown_at_once_and_never_quarantines(node, fault):
    assert ({node.status(fault) for _sample in range(10)}, _quarantine.current()) == ({"unknown"}, None)


def test_a_probe_that_raises_is_unknown_and_the_rest_is_still_written(node, monkeypatch):
    monkeypatch.setattr(_health, "look", lambda _standard: 1 / 0)
    found = node.tick(times=4)
    assert (found['metax_node_health{status="unknown"}'], found["metax_node_busy"]) == (1, 0)
    assert (any("monitor_failed" in text for text in node.changes()), _quarantine.current()) == (True, None)


def test_a_blind_sample_does_not_end_a_fault(node):
    node.tick("link-down", times=3)
    assert (node.status("smi-empty"), node.status("link-down")) == ("unknown", "unhealthy")
    assert [text for text in node.changes() if text.startswith("ended") and "link_down" in text] == []


@pytest.mark.parametrize("counter", ["ecc_correctable", "retired_pages"])
def test_a_counter_counts_for_an_hour_after_it_has_grown(node, counter):
    assert node.status(times=5, **{counter: 40}) == "healthy"
    assert node.status(times=3, **{counter: 42}) == "degraded"
    assert (": 2 " in node.changes()[0], "in the last hour" in node.changes()[0]) == (True, True)
    assert (node.status(times=45, **{counter: 42}), node.status(times=15, **{counter: 42})) == ("degraded", "healthy")


def test_a_links_counter_too_and_a_reset_is_no_growth(node):
    assert (node.status("link-correctable", times=4), node.status(times=4)) == ("healthy", "healthy")
    assert node.status("link-correctable", times=3) == "degraded"


def test_growth_during_blind_samples_is_not_lost(node):
    node.tick(ecc_correctable=1)
    node.tick("smi-empty", times=2)
    assert node.status(times=3, ecc_correctable=2) == "degraded"


@pytest.mark.parametrize("fault", ["ecc-uncorrectable", "link-uncorrectable", "worn-out"])
def test_lost_data_and_a_worn_card_stay_faults_as_they_do_for_the_playbooks(node, fault):
    assert node.status(fault, times=70) == "unhealthy"


def test_the_history_is_bounded_whatever_happens(node):
    node.configure(metax_monitor_samples=1, metax_monitor_quarantine=False)
    rng, faults = random.Random(1), sorted(set(FAULTS) - {"two-dies"})
    for count in range(300):
        node.tick(*rng.sample(faults, 3), ecc_correctable=count)
    assert len(node.changes()) == _history.MOST_CHANGES
    assert (_store.folder() / "history.json").stat().st_size < 80_000
    for _week in range(2):
        node.memory.clock.sleep(_history.CHANGE_SECONDS)
        node.tick()
    assert node.changes() == []


@pytest.mark.parametrize("text", ["{", '{"format": 2, "data": {}}', '{"format": 1, "data": {"streaks": []}}'])
def test_without_its_history_one_sample_decides_and_no_other_work_is_held_up(node, text):
    (_store.folder() / "history.json").write_text(text)
    found = node.tick("link-down", times=4)
    assert (found['metax_node_health{status="unhealthy"}'], found['metax_monitor_failed{part="history"}']) == (1, 1)
    assert ((_store.folder() / "history.json").read_text(), _quarantine.current()) == (text, None)
    node.memory.create("new")
    assert node.memory.switch("new")["outcome"] == "passed"


def test_only_a_fault_quarantines_and_only_by_choice(node):
    node.tick("warm", times=5)
    node.configure(metax_monitor_quarantine=False)
    assert (node.status("hot", times=5), _quarantine.current()) == ("unhealthy", None)


def test_a_quarantine_touches_no_job_and_outlasts_its_fault(node):
    node.memory.start_job()
    node.memory.effects.clear()
    node.tick("hot", times=3)
    assert (node.tick(times=5)["metax_node_quarantined"], node.memory.dead_jobs()) == (1, [])
    assert [effect for effect in node.memory.effects if not effect.startswith("write ")] == []


def test_an_unfinished_change_of_the_driver_quarantines_nothing(node):
    _journal.of_driver().note(installed=False)
    assert (node.status("unbound-gpu", times=5), _quarantine.current()) == ("unhealthy", None)


@pytest.mark.parametrize("work", ["change_driver", "maintain"])
def test_no_gpu_is_read_during_work_on_the_driver(node, monkeypatch, work):
    seen = []

    def tick_meanwhile(moment, effect):
        if (moment, effect) == ("after", "docker stop"):
            monkeypatch.setattr(_health, "look", lambda _standard: pytest.fail("mx-smi was run"))
            seen.append(node.tick())

    node.memory.trap = tick_meanwhile
    assert getattr(node.memory, work)()["outcome"] == "passed"
    assert (seen[0]["metax_monitor_paused"], seen[0]['metax_node_health{status="unknown"}']) == (1, 1)
    assert [key for key in seen[0] if "findings" in key] == []


def test_a_sweep_gives_way_too(memory):
    with _unattended.paused(1):
        assert memory.probe("unattended_health", timeout=5, thresholds={}, expected_gpus=8) is None


@pytest.mark.parametrize(
    ("cgroup", "state"),
    [
        ("0::/system.slice/metax-monitor.service", "idle"),
        ("3:cpu:/\n1:name=systemd:/system.slice/metax-monitor.service\n0::/", "idle"),
        ("0::/user.slice/user-1000.slice/user@1000.service/app.slice/metax-monitor.service", "busy"),
        ("0::/user.slice/user-1000.slice/user@1000.service/system.slice/metax-monitor.service", "busy"),
        ("0::/system.slice/metax-monitor.service2", "busy"),
    ],
)
def test_the_gate_knows_the_timers_mx_smi_by_its_unit(memory, monkeypatch, cgroup, state):
    memory.engine.spawn("mx-smi", holds_gpu=True)
    monkeypatch.setattr(Process, "read", lambda _process, _file: cgroup + "\n")
    assert _gate.ask(_gate.Policy(_gate.Scope("swift")), _gate.Purpose.SWITCH).state == state


def test_the_hold_the_gate_and_the_release_are_exported(node):
    _hold.place("ops", "a riser", dry=False)
    found = node.tick()
    assert (found["metax_node_held"], found["metax_node_busy"], found['metax_node_gate{state="busy"}']) == (1, 1, 1)
    assert [key for key in found if key.startswith("metax_node_info") and 'release="old"' in key]


def test_a_frozen_docker_hides_no_health(node):
    node.memory.docker = "frozen"
    found = node.tick()
    assert (found['metax_node_gate{state="unknown"}'], found['metax_node_health{status="healthy"}']) == (1, 1)


def test_a_running_job_is_read_each_time_and_one_that_has_ended_once(node, monkeypatch):
    steps = iter(range(1, 100))
    monkeypatch.setattr(_job_look, "progress", lambda *_: {"step": next(steps), "max_steps": 9, "progress": 7})
    box = node.memory.box("swift")
    _state.update("jobs/a", container_id=box.id, started=node.memory.clock.now, hosts=["node"], output="/out")

    def step():
        return node.tick()['metax_job_step{name="a"}']

    assert step() == 1
    rank = node.memory.engine.spawn("python", container=box.id, environ="METAX_JOB=a")
    assert [step(), step()] == [2, 3]
    node.memory.clock.sleep(3600)
    del node.memory.engine.tasks[rank.pid]
    assert [step(), step()] == [4, 4]
    (_state.STATE_DIR / "jobs/0.json").write_text("{")
    assert (step(), node.tick()['metax_monitor_failed{part="jobs"}']) == (4, 1)


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_promtool_accepts_the_textfile(node):
    node.tick("two-dies", "hot", "link-down", times=3)
    done = subprocess.run(["promtool", "check", "metrics"], input=node.textfile.read_bytes(), timeout=60, check=False)
    assert done.returncode == 0


@pytest.mark.parametrize("version", [None, pytest.param("3.7", marks=pytest.mark.full)])
def test_the_archive_runs_without_ansible(tmp_path, version):
    python = pythons.python(version, "requests") / "bin/python" if version else sys.executable
    program(tmp_path, f"cd {ROOT}; exec {sys.executable} -c 'from lab.sim.mx_smi import main; main()' \"$@\"")
    # The bytecode is this Python's, so another has to fall back on the sources.
    (tmp_path / "monitor.pyz").write_bytes(_bytecode.added_to(_program.packed()))
    policy = asdict(plans.settings("metax_monitor", **ON).policy) | {"textfile": str(tmp_path / "out.prom")}
    (tmp_path / "monitor").mkdir()
    (tmp_path / "monitor/policy.json").write_text(json.dumps({"format": 1, "data": policy}))
    (tmp_path / "jobs").mkdir()
    record = {"container_id": "f" * 64, "container": "swift", "started": 1, "hosts": ["a"], "output": "/out", "rank": 0}
    record |= {"kind": "sft", "on_host": str(tmp_path), "offsets": {"log": 0, "steps": 0}}
    (tmp_path / "jobs/a.json").write_text(json.dumps({"format": 1, "data": record}))
    (tmp_path / "logging.jsonl").write_text('{"loss": 1.0, "global_step/max_steps": "3/9"}\n')
    start = """import pathlib, runpy, sys
sys.path.insert(0, "monitor.pyz")
from metax_fleet._base import _state
_state.STATE_DIR = _state.LOCK_DIR = pathlib.Path.cwd()
runpy.run_path("monitor.pyz")"""
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "DOCKER_HOST": f"unix://{tmp_path}/none"}
    subprocess.run([python, "-IS", "-c", start], cwd=tmp_path, env=env, timeout=60, check=True)
    found = series((tmp_path / "out.prom").read_text())
    assert (found['metax_job_step{name="a"}'], found['metax_monitor_failed{part="health"}']) == (3, 0)
    assert (tmp_path / "out.prom").stat().st_mode & 0o777 == 0o644


WHOLE = {"is_whole": True, "runs": True, "is_loaded": True, "may_reload": False}


@pytest.mark.parametrize(
    ("enabled", "found", "work", "states"),
    [
        (False, None, [], []),
        (False, {"status": "healthy"}, ["remove the monitor"], []),
        (True, None, ["install the monitor"], []),
        (True, WHOLE, [], []),
        (True, WHOLE | {"is_whole": False}, ["renew the monitor"], []),
        (True, WHOLE | {"runs": False}, ["start the monitor's timer"], []),
        (True, WHOLE | {"is_loaded": False}, [], ["pending"]),
        (True, WHOLE | {"is_loaded": False, "may_reload": True}, ["renew the monitor"], []),
    ],
)
def test_the_plan(enabled, found, work, states):
    plan = plans.plan("metax_monitor", {"monitor": found}, metax_monitor_enabled=enabled)
    assert (plan.work, plans.states(plan)) == (work, states)


def test_status_shows_the_quarantine_the_last_changes_and_a_monitor_that_has_stalled(node):
    for _fault in range(4):
        node.tick("hot", times=3)
        node.tick()

    def row():
        answers = {name: node.memory.probe(name) for name in ("monitor", "quarantine")}
        return status_of({"a": converged() | answers})["a"]

    shown = [line for line in row().details if " began: " in line or " ended: " in line]
    assert (len(shown), len(row().facts["monitor"]["changes"]), "does not work" in row().reason) == (6, 9, False)
    assert [line for line in row().details if line.startswith("quarantined by the monitor")]
    node.memory.clock.sleep(7200)
    assert "its last sample is 2h 0m old" in row().reason


def test_settings_as_people_type_them_give_one_policy_and_force_is_not_stored():
    clean = ON | {"metax_monitor_interval": 30, "metax_scheduler": "slurm", "metax_monitor_textfile_folder": "/a"}
    typed = {"metax_monitor_enabled": "yes", "metax_monitor_interval": "30", "metax_scheduler": " Slurm"}
    typed |= {"metax_monitor_textfile_folder": "/a/ ", "metax_quarantine_max_share": "10 %", "metax_force_hosts": "a"}
    assert plans.probes("metax_monitor", Run("a"), **typed) == plans.probes("metax_monitor", Run("a"), **clean)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("metax_monitor_interval", 0),
        ("metax_monitor_interval", "1m"),
        ("metax_monitor_interval", 86400),
        ("metax_monitor_samples", 0),
        ("metax_monitor_textfile_folder", "textfiles"),
        ("metax_quarantine_max_share", 0.1),
        ("metax_quarantine_max_nodes", -1),
        ("metax_scheduler", "pbs"),
    ],
)
def test_a_bad_setting_is_refused_by_name_but_does_not_keep_the_monitor_on(name, value):
    with pytest.raises(Refusal, match=name):
        plans.settings("metax_monitor", **ON, **{name: value})
    assert plans.plan("metax_monitor", {"monitor": WHOLE}, **{name: value}).work == ["remove the monitor"]
