"""health.yml, status.yml and support_bundle.yml."""

import json
import re
import tarfile

import pytest

from tests.support import stages
from tests.support.fleet import faults, job, play, run, sh

NODES = ["gpu1", "gpu2", "gpu3"]
pytestmark = pytest.mark.usefixtures("converged")


@pytest.fixture
def reported(tmp_path):
    """Runs a playbook, and also gives the nodes of its JSON report."""

    def reported(name, *args, **variables):
        outcome = play(name, *args, metax_report_json=str(tmp_path / "report.json"), **variables)
        return outcome, {node["node"]: node for node in json.loads((tmp_path / "report.json").read_text())["nodes"]}

    return reported


def codes(node):
    return sorted({item["code"] for item in node["health"]["findings"]})


@pytest.mark.parametrize("name", ["health", "status"])
def test_a_healthy_fleet_has_no_findings_after_one_call_per_node(reported, name):
    outcome, nodes = reported(name, "-vvv")
    assert (outcome.code, outcome.changes) == (0, 0)
    assert [(codes(node), node["health"]["skipped_checks"]) for node in nodes.values()] == [([], [])] * 3
    assert outcome.calls == len(NODES)


@pytest.mark.full
def test_seven_gpus_a_hang_and_empty_output_each_fail_their_node(reported):
    with faults("gpu1", "lost-gpu"), faults("gpu2", "smi-hang"):
        first, nodes = reported("health", metax_smi_timeout=4)
    assert (first.code, first.states) == (2, {"gpu1": "failed", "gpu2": "failed", "gpu3": "ok"})
    assert [codes(nodes[name]) for name in NODES] == [["gpu_missing_from_pci"], ["smi_timeout"], []]
    assert sh("gpu2", "pgrep -c mx-smi || true") == "0"
    with faults("gpu3", "smi-empty"):
        assert play("health").states == {"gpu1": "ok", "gpu2": "ok", "gpu3": "failed"}


@pytest.mark.full
@stages.at_risk("gpu3")
def test_what_only_the_host_can_tell(reported):
    module = "/lib/modules/$(uname -r)/extra/metax.ko"
    sh("gpu3", f"echo 3.10.14 >{module}")
    with faults("gpu1", "no-render-node", "link-down"), faults("gpu2", "kernel-errors", "smi-without-mxlk"):
        outcome, nodes = reported("health")
    sh("gpu3", f"echo 3.9.10 >{module}")
    assert outcome.states == {"gpu1": "failed", "gpu2": "degraded", "gpu3": "degraded"}
    expected = [["device_node_missing", "link_down"], ["kernel_errors"], ["driver_reload_pending"]]
    assert [codes(nodes[name]) for name in NODES] == expected
    assert nodes["gpu2"]["health"]["skipped_checks"] == ["link_errors", "link_state", "link_width"]


@pytest.mark.full
def test_the_active_level_finds_what_mx_smi_cannot_and_spares_a_job(reported):
    active = {"metax_health_level": "active", "metax_health_active_timeout": 10}
    with faults("gpu1", "compute-wrong"), job("gpu1", "swift"), faults("gpu2", "compute-wrong"):
        outcome, nodes = reported("health", **active)
    assert outcome.states == {"gpu1": "deferred", "gpu2": "failed", "gpu3": "ok"}
    assert (codes(nodes["gpu2"]), len(nodes["gpu3"]["health"]["tflops"])) == (["active_compute_failed"], 8)

    with faults("gpu1", "all-reduce-hang"), faults("gpu2", "compute-slow"):
        _, nodes = reported("status", **active)
        assert [codes(node) for node in nodes.values()] == [[]] * 3
        _, nodes = reported("health", "--limit=gpu1,gpu2", **active)
    assert [codes(node) for node in nodes.values()] == [["active_all_reduce_failed"], ["active_compute_slow"]]
    assert "python" not in sh("gpu1", "docker top swift")


def test_acceptance_names_the_gpu_that_is_wrong_in_its_last_bit(reported):
    assert play("accept", "--limit=gpu2,gpu3").states == {"gpu2": "ok", "gpu3": "ok"}
    with job("gpu1", "swift"), faults("gpu2", "last-bit"):
        outcome, nodes = reported("accept")
    assert outcome.states == {"gpu1": "deferred", "gpu2": "failed", "gpu3": "ok"}
    assert [(item["code"], item["gpu"]) for item in nodes["gpu2"]["acceptance"]["findings"]] == [
        ("accept_wrong_result", 6)
    ]


def test_one_sick_node_is_a_few_lines_and_the_table():
    with faults("gpu2", "link-down"):
        outcome = play("health")
    assert (outcome.code, outcome.states) == (2, {"gpu1": "ok", "gpu2": "failed", "gpu3": "ok"})
    assert len(outcome.output.splitlines()) < 50


@pytest.mark.full
def test_the_active_level_tests_a_held_node_without_force(reported):
    assert play("hold", "--limit=gpu2", metax_hold_reason="new riser").code == 0
    outcome, nodes = reported("health", "--limit=gpu2", metax_health_level="active")
    assert (outcome.code, outcome.states) == (0, {"gpu2": "ok"})
    assert len(nodes["gpu2"]["health"]["tflops"]) == 8
    assert "new riser" in sh("gpu2", "cat /var/lib/metax-fleet/hold.json")


def test_a_playbook_that_reads_no_health_leaves_the_health_series(tmp_path):
    def series():
        return sorted(re.findall(r"^metax_(?:node_health|node_gpus|gpu_).*", textfile.read_text(), re.MULTILINE))

    textfile = tmp_path / "fleet.prom"
    assert play("health", metax_report_prometheus=str(textfile)).code == 0
    before = series()
    assert 'metax_node_health{node="gpu2",status="healthy"} 1' in before
    assert play("hold", "--limit=gpu2", metax_hold_reason="new riser", metax_report_prometheus=str(textfile)).code == 0
    assert series() == before


def test_status_shows_jobs_holds_pending_work_and_skew(reported, tmp_path):
    play("hold", "--limit=gpu2", metax_operator="ops", metax_hold_reason="{{ '{' }}{ 6 * 7 }}")
    files = {f"metax_report_{kind}": str(tmp_path / kind) for kind in ("html", "prometheus")}
    with job("gpu1", "swift", device=None), faults("gpu3", "odd-process"):
        outcome, nodes = reported("status", metax_driver_version="3.9.0", **files)
    assert (outcome.code, set(outcome.states.values())) == (0, {"pending"})
    assert "busy: container swift runs python" in outcome.rows["gpu1"].text
    assert "Z: {{ 6 * 7 }}" in outcome.rows["gpu2"].text
    assert "wanted 3.9.0, installed 3.8.0.10" in outcome.rows["gpu3"].text
    assert "Skew in image" in outcome.output
    assert nodes["gpu3"]["health"]["processes"][0]["name"].startswith("{{7*7}}<b>")
    assert "{{7*7}}&lt;b&gt;" in (tmp_path / "html").read_text()
    assert 'process="{{7*7}}<b>' in (tmp_path / "prometheus").read_text()


def test_a_bundle_has_the_evidence_and_no_secret(tmp_path):
    run("--limit=gpu1", "--tags=container", swift_container_name="keeper", swift_container_env={"HUB_TOKEN": "s3cret"})
    sh("gpu1", "for log in /var/lib/metax-fleet/builds/*/build.log; do echo s3cret https://me:hunter2@x >>$log; done")
    with faults("gpu1", "link-down", "kernel-errors"), faults("gpu2", "smi-hang"):
        outcome = play("support_bundle", metax_bundle_folder=str(tmp_path), metax_smi_timeout=8)
    assert (outcome.code, len(list(tmp_path.iterdir()))) == (0, 3)
    with tarfile.open(next(tmp_path.glob("gpu1-*"))) as archive:
        files = {item.name.partition("/")[2]: archive.extractfile(item).read().decode() for item in archive}
    assert ": down" in files["mx-smi/mxlk_show-state.txt"]
    assert "EID (0000:5b:00.0)" in files["kernel.log"]
    assert "3.8.0.10" in files["versions.json"]
    assert "the launch of keeper" in files["state/audit.log"]
    assert "HUB_TOKEN" in files["docker.json"]
    assert not re.search("s3cret|hunter2", "".join(files.values()))
