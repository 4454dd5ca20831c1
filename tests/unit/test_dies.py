"""Boards with two dies. No capture of one exists, so each layout that mx-smi could have is simulated."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from lab.sim.faults import server_with
from lab.sim.model import Process
from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._base._process import Completed
from plugins.module_utils._container import _active_test, _verify
from plugins.module_utils._container._verification import Verification
from plugins.module_utils._docker import _engine
from plugins.module_utils._gpu import _dies, _hardware, _smi
from plugins.module_utils._workspace import _mounts
from plugins.plugin_utils._definition import _gpu_choice
from tests.support.modules import asker, codes, health_of

BOARD = "0000:5b:00.0"
BUSES = [gpu.bus_id for gpu in server_with().gpus]


def two_dies(*faults, **second):
    server = server_with("two-dies", *faults)
    vars(server.gpus[6].other_dies[0]).update(second)
    return server


def boards_attached(_args, text):
    return re.sub(r"(Attached GPUs +: )16", r"\g<1>8", text)


def one_block(args, text):
    return text if args == ("-L",) else re.sub(r"(?m)^GPU#\d*[13579]  MXC588.*\n", "", text)


def only_first_dies(wanted):
    """Some commands know only boards."""
    server = server_with("two-dies")
    for board in server.gpus:
        board.other_dies = []
    return lambda args, text: asker(server)(*args).stdout if wanted(args) else text


TABLE_OF_BOARDS = only_first_dies(lambda args: not args)
LAYOUTS = [lambda _, text: text, boards_attached, one_block, TABLE_OF_BOARDS]


def found(result):
    return [(item["code"], item["bus_id"]) for item in result["findings"]]


@pytest.mark.parametrize("expected", [8, 16, None])
@pytest.mark.parametrize("layout", [*LAYOUTS, only_first_dies(bool), only_first_dies(lambda _: True)])
def test_health_counts_boards(layout, expected):
    result = health_of(two_dies(), asker(two_dies(), layout), expected=expected)
    assert (result["findings"], result["skipped_checks"]) == ([], [])
    assert result["counts"] == {"expected": expected and 8, "pci": 8, "mx_smi": 8}
    assert _dies.of_boards(result["gpus"]) == dict.fromkeys(BUSES, 2)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("values", "code"),
    [
        ({"temperature": 113}, "temperature_critical"),
        ({"state": "Not Available"}, "gpu_unavailable"),
        ({"ecc_uncorrectable": 1}, "ecc_uncorrectable"),
        ({"pcie_width": 8}, "pcie_narrow"),
        ({"throttle": "Over Power"}, "throttled"),
        ({"failing_flag": "--count-ecc"}, "smi_query_failed"),
    ],
)
def test_a_fault_of_the_second_die_alone_is_found(layout, values, code):
    server = two_dies(**values)
    assert set(found(health_of(server, asker(server, layout)))) == {(code, BOARD)}


def test_a_finding_names_its_die_unless_both_have_it():
    assert health_of(two_dies(ecc_uncorrectable=1))["findings"][0]["message"] == "die 1: 1 uncorrectable DRAM errors"
    both = health_of(two_dies("pcie-narrow", pcie_width=8))
    assert [item["message"] for item in both["findings"]] == ["PCIe runs at x8 of x16"]


def test_each_die_keeps_its_memory_and_its_processes():
    server = two_dies(memory_used=5000)
    server.processes = [Process("12", 7, "a", 1), Process("13", 8, "b", 4000), Process("6-d1", 9, "c", 2)]
    result = health_of(server)
    assert [(gpu["die"], gpu["memory_used_mib"]) for gpu in result["gpus"][12:14]] == [(0, 860), (1, 5000)]
    assert [item["pid"] for item in result["processes"]] == [7, 8, 9]


def test_a_sick_die_in_the_list_is_not_hidden_by_its_twin():
    sick = f"GPU#6    MXC588      {BOARD}   Not Available(Die Lost)\n"
    for change in (lambda text: sick + text, lambda text: text + sick):
        ask = asker(two_dies(), lambda args, text, change=change: change(text) if args == ("-L",) else text)
        assert found(health_of(two_dies(), ask)) == [("gpu_unavailable", BOARD)]


def test_a_die_that_is_gone_is_a_fault():
    server = two_dies()
    server.gpus[6].other_dies = []
    assert found(health_of(server)) == [("gpu_missing_from_driver", BOARD)]


@pytest.mark.parametrize("header", ["Die#1", "GPU#13  MXC588  0000:5b:00.0  Die#1"])
def test_a_second_die_that_is_not_understood_is_unknown(header):
    ask = asker(two_dies(), lambda args, text: re.sub(r"(?m)^GPU#\d*[13579]  MXC588.*", header, text))
    assert health_of(two_dies(), ask)["status"] == "unknown"


@pytest.mark.parametrize(
    ("faults", "boards", "expected"), [("two-dies", 7, 8), ("two-dies", 7, 16), ("two-dies", 4, 8), ("", 8, 16)]
)
def test_dies_do_not_make_up_for_lost_boards(faults, boards, expected):
    assert codes(health_of(server_with(*faults.split(), gpus=boards), expected=expected)) == ["gpu_missing_from_pci"]


@pytest.mark.parametrize(
    ("model", "dies"), [("MXC588", 2), ("C588", 2), ("MetaX C588", 2), ("MXC600-A", 1), ("MXC588 VF", 1), (None, 1)]
)
def test_which_models_have_two_dies(model, dies):
    assert _dies.of_boards([{"name": model, "bus_id": BOARD, "index": 0}]) == {BOARD: dies}


def test_dies_with_addresses_of_their_own_are_not_doubled():
    gpus = [{"name": "MXC588", "bus_id": f"0000:{index:02}:00.0", "index": index} for index in range(16)]
    assert sum(_dies.of_boards(gpus).values()) == 16


@pytest.fixture
def verify(monkeypatch):
    """Verifies a container whose torch has `devices`, and returns how many were asked of it."""

    def run(faults, devices, expected=8, own=0, env=None, nodes_each=1, unseen=0):
        pci = [
            {"bus_id": bus, "nodes": [f"/dev/dri/renderD{128 + at * nodes_each + n}" for n in range(nodes_each)]}
            for at, bus in enumerate(BUSES)
        ]
        nodes = [node for gpu in pci for node in gpu["nodes"]]
        given, asked = nodes[unseen : (own or 8) * nodes_each], []

        def execute(_id, argv, _timeout, variables=None):
            if argv[0] == "sh":
                return Completed(0, " ".join(["1 1 /dev/mxcd", *given]))
            asked.append(int(variables["METAX_EXPECTED_GPUS"]))
            return Completed(int(devices < asked[0]), "".join(f"testing GPU {index}\n" for index in range(devices)))

        monkeypatch.setattr(_engine, "execute", execute)
        monkeypatch.setattr(_mounts, "require_sound", lambda _container: None)
        monkeypatch.setattr(_hardware, "pci_gpus", lambda: pci)
        monkeypatch.setattr(_hardware, "device_nodes", lambda: list(map(Path, nodes)))
        monkeypatch.setattr(
            _smi, "read", lambda *_, details: _smi.collect(asker(server_with(*faults.split())), details)
        )
        box = SimpleNamespace(
            id="a", gpus=BUSES[:own], environment=env or {}, inspected={"HostConfig": {"Ulimits": []}}
        )
        check = Verification(["test"], 5, expected, _dies.chosen(env or {}) or expected, 0)
        _verify.check_surroundings(box, check)
        _verify.check_computation(box, check, check.command)
        return asked[0]

    return run


@pytest.mark.parametrize("nodes_each", [1, 2])
@pytest.mark.parametrize("expected", [8, 16])
@pytest.mark.parametrize(
    ("settings", "devices"),
    [
        ({}, 16),
        ({"own": 3}, 6),
        ({"env": {"CUDA_VISIBLE_DEVICES": "0,1,2"}}, 3),
        ({"env": {"MACA_VISIBLE_DEVICES": "0,1,2,3,4,5,6,7"}}, 8),
        ({"own": 2, "env": {"CUDA_VISIBLE_DEVICES": "0,1,2"}}, 3),
    ],
)
def test_verification_asks_for_every_die(verify, settings, devices, expected, nodes_each):
    assert verify("two-dies", devices, expected, nodes_each=nodes_each, **settings) == devices
    with pytest.raises(Refusal, match="GPU test in the container failed"):
        verify("two-dies", devices - 1, expected, nodes_each=nodes_each, **settings)


@pytest.mark.parametrize(
    ("faults", "devices", "settings", "cause"),
    [
        ("", 7, {}, "test in the container failed"),
        ("", 8, {"expected": 16}, "sees 8 of 16"),
        ("two-dies", 16, {"nodes_each": 2, "unseen": 1}, "sees 7 of 8"),
        ("two-dies", 16, {"expected": 16, "unseen": 1}, "sees 7 of 8"),
        ("two-dies smi-empty", 15, {}, "15 devices on 8 boards"),
    ],
)
def test_verification_refuses_too_few(verify, faults, devices, settings, cause):
    with pytest.raises(Refusal, match=cause):
        verify(faults, devices, **settings)


def test_verification_does_without_mx_smi(verify):
    assert verify("smi-empty", 8) == 8


@pytest.mark.parametrize(("count", "wanted"), [(16, []), (15, ["active_device_missing"])])
def test_the_active_test_must_reach_every_device(count, wanted):
    done = Completed(0, "".join(f"gpu {index} tflops 9.0\n" for index in range(count)))
    assert [item["code"] for item in _active_test.judge_compute(done, 0.8, 16)[1]] == wanted


def test_a_choice_by_number_asks_for_a_count_of_boards():
    with pytest.raises(Refusal, match="set metax_expected_gpus to 8"):
        _gpu_choice.resolve([0], 16, [{"bus_id": bus} for bus in BUSES])
