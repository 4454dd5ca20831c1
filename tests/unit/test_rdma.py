"""RDMA in health, read from the simulator's sysfs."""

import os
import time

import pytest

from lab.sim import adapters
from lab.sim.faults import server_with
from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._gpu import _hardware, _health, _rdma, _smi
from plugins.module_utils._gpu._gpu_checks import THRESHOLDS
from plugins.plugin_utils._core._settings import Variables
from plugins.plugin_utils._job import _wiring
from plugins.plugin_utils._report._table import skew
from tests.support.modules import asker, health_of, host_of
from tests.support.reports import converged, status_of
from tests.support.watched_node import WatchedNode

ALL = ["mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3"]


@pytest.fixture
def sysfs(tmp_path, monkeypatch):
    monkeypatch.setattr(_rdma, "ADAPTERS", tmp_path / "infiniband")
    monkeypatch.setattr(_rdma, "INTERFACES", tmp_path / "net")
    for name, mtu in (("eth0", 4200), ("lo", 1500)):
        (tmp_path / "net" / name).mkdir(parents=True)
        (tmp_path / "net" / name / "mtu").write_text(f"{mtu}\n")

    def read(*faults):
        adapters.write(_rdma.ADAPTERS, server_with("rdma", *faults).adapters)
        return _rdma.read(5)

    return read


def health(reading, names=()):
    return health_of(server_with(), host=host_of(server_with(), rdma=reading), adapters=names)


@pytest.mark.parametrize(
    ("fault", "names", "status", "code"),
    [
        ("rdma-down", ALL, "unhealthy", "rdma_port_down"),
        ("rdma-down", ["=mlx5_0,mlx5_1:1"], "unhealthy", "rdma_port_down"),
        ("rdma-down", [], "degraded", "rdma_port_inactive"),
        ("rdma-gone", ALL, "unhealthy", "rdma_adapter_missing"),
        ("rdma-slow", [], "degraded", "rdma_rate_low"),
        ("rdma-slow", ALL[:2], "degraded", "rdma_rate_low"),
        ("rdma-mtu", [], "degraded", "rdma_mtu_differs"),
    ],
)
def test_each_fault_is_named_on_its_adapter_alone(sysfs, fault, names, status, code):
    result = health(sysfs(fault), names)
    assert (result["status"], [(item["code"], item["message"][:6]) for item in result["findings"]]) == (
        status,
        [(code, "mlx5_1")],
    )


@pytest.mark.parametrize("names", [["^mlx5_1"], ["^mlx5_0", "mlx5_1"], ["^=mlx5_1:1"], ["mlx5_0"], [*ALL, "^mlx5_1"]])
@pytest.mark.parametrize("fault", ["rdma-down", "rdma-gone", "rdma-slow", "rdma-errors"])
def test_an_adapter_that_is_left_out_gives_no_finding(sysfs, fault, names):
    assert health(sysfs(fault), names)["findings"] == []


def test_errors_count_only_while_they_grow(sysfs, monkeypatch):
    def smi(*_given, **_more):
        sysfs("rdma-errors")
        return _smi.collect(asker(server_with()))

    monkeypatch.setattr(_smi, "read", smi)
    sysfs()
    first, second = (_health.examine(_health.Standard(30, THRESHOLDS))["findings"] for _look in range(2))
    assert ([(item["code"], item["message"][-18:]) for item in first], second) == (
        [("rdma_errors", "symbol_error by 40")],
        [],
    )


def test_files_that_hang_give_unknown_in_time(sysfs):
    sysfs()
    os.mkfifo(_rdma.ADAPTERS / "mlx5_1/ports/1/counters/port_rcv_errors")
    began, result = time.monotonic(), health(_rdma.read(0.3), ALL)
    assert ([item["code"] for item in result["findings"]], time.monotonic() - began < 20) == (["rdma_unreadable"], True)


def test_the_monitor_remembers_adapters_and_an_hour_of_errors(sysfs, memory, monkeypatch):
    memory.converge()
    node = WatchedNode(memory, monkeypatch)

    def found(*faults, times=3):
        looked = _smi.collect(asker(server_with())), host_of(server_with(), rdma=sysfs(*faults))
        monkeypatch.setattr(_health, "look", lambda _standard: looked)
        return [key.split('"')[1] for key in node.tick(times=times) if key.startswith("metax_node_findings")]

    assert [found(), found("rdma-errors"), found("rdma-errors", times=70)] == [[], ["rdma_errors"], []]
    assert found("rdma-gone") == ["rdma_adapter_gone"]
    node.configure(metax_rdma_adapters="^mlx5_1")
    assert found("rdma-gone") == []


def test_a_node_whose_ports_are_unlike_the_fleets_is_skew(sysfs):
    fleet = {name: converged() | {"health": health(sysfs(name))} for name in ("rdma", "rdma-gone")}
    assert skew(status_of(fleet)) == {
        "RDMA ports": {"4 x 200 Gb/s with MTU 4200": ["rdma"], "3 x 200 Gb/s with MTU 4200": ["rdma-gone"]}
    }


def test_the_adapters_on_a_gpus_switch_are_told_from_the_others(sysfs, tmp_path, monkeypatch):
    sysfs()
    places = {
        "0000:03:00.0": "pci0000:00/0000:00:01.0/0000:01:00.0/0000:02:00.0/0000:03:00.0",
        "infiniband/mlx5_1/device": "pci0000:00/0000:00:01.0/0000:01:00.0/0000:02:01.0/0000:04:00.0",
        "infiniband/mlx5_2/device": "pci0000:00/0000:00:02.0/0000:09:00.0",
    }
    for link, place in places.items():
        (tmp_path / link).symlink_to(tmp_path / place)
    monkeypatch.setattr(_hardware, "PCI_DEVICES", tmp_path)
    monkeypatch.setattr(_hardware, "pci_gpus", lambda: [{"bus_id": "0000:03:00.0"}])
    assert [port["adapter"] for port in health(_rdma.read(5))["rdma"]] == ["mlx5_1"]


def route(ports=(), env=None, **variables):
    addresses = {"lo": "127.0.0.1", "docker0": "172.17.0.1", "eth0": "10.0.0.1", "ib0": "10.1.0.1"}
    network = {"addresses": addresses, "interface": "eth0", "port": 29500, "rdma": ports}
    return _wiring.route(Variables.of(variables).read(_wiring.Wiring), env or {}, network)


@pytest.mark.parametrize(
    ("names", "given"),
    [
        ([], {"MCCL_IB_HCA": "=mlx5_0,mlx5_2,mlx5_3"}),
        ("=mlx5_0, mlx5_1:1", {"MCCL_IB_HCA": "=mlx5_0,mlx5_1:1"}),
        ("^mlx5_2,mlx5_3", {"MCCL_IB_HCA": "=mlx5_0"}),
        ("^mlx5_0 mlx5_2 mlx5_3", {"MCCL_IB_DISABLE": "1"}),
    ],
)
def test_a_job_gets_the_sites_adapters_by_their_whole_names(sysfs, names, given):
    env = route(sysfs("rdma-down").ports, metax_rdma_adapters=names).env
    assert {name: value for name, value in env.items() if "_IB_" in name} == given


@pytest.mark.parametrize(
    ("pattern", "interface"),
    [("ib", "ib0"), ("=ib0", "ib0"), ("bond0,ib0", "ib0"), ("^docker,lo", "eth0"), ("=ib", "=ib")],
)
def test_an_interface_in_mccls_spelling_is_found_for_gloo_and_the_address(pattern, interface):
    found = route(env={"MCCL_SOCKET_IFNAME": pattern})
    assert (found.env, bool(found.address)) == ({"GLOO_SOCKET_IFNAME": interface}, interface != "=ib")


def test_a_name_that_is_no_adapters_is_refused():
    with pytest.raises(Refusal, match="metax_rdma_adapters cannot hold 'mlx5_\\*'"):
        route(metax_rdma_adapters="mlx5_*")
