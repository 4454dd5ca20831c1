"""Each fault is named on its node and its GPU, and on no other."""

from contextlib import ExitStack

import pytest

from tests.support.acceptance import accept, changed, firewall, named, slow_network, traces
from tests.support.fleet import ROOT, faults, job, nodes, paste, play, sh

pytestmark = pytest.mark.usefixtures("converged")
FOUR = "--limit=a1,a2,a3,a4"


def test_a_sound_fleet_passes_and_its_baseline_judges_one_node(tmp_path):
    saved = {"metax_accept_baseline": str(tmp_path / "baseline.json")}
    outcome, results = accept(tmp_path, metax_report_html=str(tmp_path / "page.html"), **saved)
    assert (outcome.code, set(outcome.states.values()), named(results)) == (0, {"ok"}, {})
    for name, result in results.items():
        assert (result["compared_with"], traces(name)) == ("the fleet's median", [])
        counts = {key: len(figure["values"]) for key, figure in result["figures"].items()}
        assert counts == {"product": 8, "memory": 8, "host_copy": 8, "all_reduce": 1, "network": 1}
    assert "LAB0000000006" in (tmp_path / "page.html").read_text()
    with faults("a2", "node-slow"):
        row = accept(tmp_path, "--limit=a2")[0].rows["a2"]
        assert (row.state, "not compared" in row.text) == ("ok", True)
        outcome, results = accept(tmp_path, "--limit=a2", **saved)
    assert (named(results), "below the baseline" in outcome.rows["a2"].text) == ({"a2": [("accept_slow", None)]}, True)


def test_a_slow_gpu_and_a_node_that_is_slow_throughout(tmp_path):
    with faults("a1", "compute-slow"), faults("a4", "node-slow"):
        outcome, results = accept(tmp_path)
    assert named(results) == {"a1": [("accept_slow", 6)], "a4": [("accept_slow", None)]}
    assert (outcome.code, results["a1"]["measurements"], results["a4"]["measurements"]) == (2, 3, 3)
    assert "0000:5b:00.0: cuda:6: matrix product" in outcome.rows["a1"].text
    assert "(serial LAB0000000006)" in outcome.rows["a1"].text


def test_a_last_bit_a_hang_and_a_busy_node(tmp_path):
    with faults("a1", "last-bit"), faults("a2", "compute-hang"), job("a3", "swift"):
        outcome, results = accept(tmp_path, metax_force_hosts=["a3"])
    assert named(results) == {"a1": [("accept_wrong_result", 6)], "a2": [("accept_hang", 6)]}
    assert outcome.states == {"a1": "failed", "a2": "failed", "a3": "deferred", "a4": "ok", "a5": "ok"}
    assert [traces(name) for name in nodes()] == [[]] * 5


def test_a_hung_all_reduce_a_lost_device_and_no_torch(tmp_path):
    hidden = changed("a3", "docker exec swift touch /torch.py", "docker exec swift rm /torch.py")
    with faults("a1", "all-reduce-hang"), faults("a2", "lost-device"), faults("a4", "compute-wrong"), hidden:
        sh("a3", "docker exec swift sh -c 'echo import absent >/torch.py'")
        outcome, results = accept(tmp_path, swift_train_env={"PYTHONPATH": "/"})
    assert named(results) == {
        "a1": [("accept_hang", None)],
        "a2": [("active_device_missing", None)],
        "a3": [("accept_not_run", None)],
        "a4": [("accept_wrong_result", 6)],
    }
    assert (outcome.states["a3"], "for want of a partner" in outcome.rows["a5"].text) == ("failed", True)


def test_a_slow_network(tmp_path):
    with slow_network("a3"):
        outcome, results = accept(tmp_path, FOUR)
    assert (named(results), "network" in outcome.rows["a3"].text) == ({"a3": [("accept_slow", None)]}, True)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("--dport 29500 -j DROP", "traffic to its port 29500 is dropped"),
        ("--dport 29500 -j REJECT --reject-with tcp-reset", "its port 29500 is closed"),
        ("! --dport 22 -m length --length 1000: -j DROP", "large ones do not"),
        ("--syn --dport 32768: -j DROP", "a firewall may drop other ports"),
    ],
)
def test_a_network_that_drops_the_tests_traffic(tmp_path, rule, cause):
    with firewall("a2", rule):
        outcome, results = accept(tmp_path, FOUR)
    assert (named(results), cause in outcome.rows["a2"].text) == ({"a2": [("accept_network_failed", None)]}, True)


def test_a_wrong_interface_and_an_mtu_that_differs(tmp_path):
    interface = {"swift_train_interface": "{{ {'a1': 'docker0', 'a2': 'ib0'}.get(inventory_hostname, '') }}"}
    with changed("a5", "ip link set eth0 mtu 1400", "ip link set eth0 mtu 1500"):
        outcome, results = accept(tmp_path, **interface)
    failed = [("accept_network_failed", None)]
    assert named(results) == {"a1": failed, "a2": failed, "a5": [("accept_mtu_differs", None)]}
    assert ["wrong interface" in outcome.rows[name].text for name in ("a1", "a2")] == [True, True]
    assert "leads to another machine" in outcome.rows["a1"].text


def test_an_rdma_port_that_is_down(tmp_path):
    with ExitStack() as stack:
        for name in nodes():
            stack.enter_context(faults(name, "rdma-down" if name == "a4" else "rdma"))
        outcome, results = accept(tmp_path)
        assert (named(results), "mlx5_1:1" in outcome.rows["a4"].text) == ({"a4": [("rdma_port_down", None)]}, True)
        assert results["a1"]["env"]["MCCL_IB_HCA"] == "=mlx5_0,mlx5_1,mlx5_2,mlx5_3"
        outcome = play("health", "--limit=a3,a4")
        assert (outcome.states, "Skew in RDMA ports" in outcome.output) == ({"a3": "ok", "a4": "degraded"}, True)
        outcome = play("health", "--limit=a3,a4", metax_rdma_adapters="mlx5_0,mlx5_1")
        assert (outcome.states, "rdma_port_down" in outcome.rows["a4"].text) == ({"a3": "ok", "a4": "failed"}, True)


def test_the_vendors_own_test_runs_where_the_image_has_it(tmp_path):
    folder = "/opt/maca/tools/communication/mccl/mccl_perf"
    files = {
        f"{folder}/all_reduce_perf": (ROOT / "lab/standins/all_reduce_perf.py").read_text(),
        "/opt/maca/ompi/bin/mpirun": '#!/bin/sh\nwhile [ "$1" != -n ]; do shift; done; shift 2; exec "$@"\n',
    }
    for name in ("a1", "a2"):
        for path, text in files.items():
            sh(name, f"docker exec -i swift install -D /dev/stdin {path} <<'END'\n{text}END")
    with faults("a2", "perf-wrong"):
        _, results = accept(tmp_path, "--limit=a1,a2,a3", metax_accept_network=False)
    assert named(results) == {"a2": [("accept_wrong_result", None)]}
    assert (round(results["a1"]["figures"]["mccl"]["values"][0]), "mccl" in results["a3"]["figures"]) == (63, False)


def test_a_quarantined_node_is_pointed_to_a_pass_and_then_to_its_release():
    record = '{"format": 1, "data": {"who": "ops", "when": "2027-01-01T00:00:00Z", "why": "a test"}}'
    sh("a1", f"echo '{record}' >/var/lib/metax-fleet/quarantine.json")
    assert play("hold", "--limit=a1", metax_hold_reason="a new card").code == 0
    passed = paste(play("sweep", "--limit=a1").rows["a1"].next.partition(": ")[2])
    assert (passed.states, "unquarantine.yml" in passed.rows["a1"].next) == ({"a1": "ok"}, True)
    assert "no longer quarantined" in paste(passed.rows["a1"].next).rows["a1"].text
