import json

import pytest

from lab.sim.faults import server_with
from lab.sim.model import Process
from lab.sim.mx_smi import answer
from plugins.module_utils._gpu._smi_table import parse_table
from tests.support.modules import CAPTURES, needs_captures

LAYOUTS = ["2.1.9", "2.1.12", "2.2.4", "2.2.6", "2.3.4"]


def generated(version="2.3.4", **values):
    server = server_with()
    vars(server).update(smi_version=version, **values)
    return server


@needs_captures
def test_every_real_table_gives_its_expected_values():
    expectations = sorted(CAPTURES.glob("table-*.json"))
    assert len(expectations) >= 13
    for path in expectations:
        facts, strange = parse_table(path.with_suffix(".txt").read_text())
        assert (facts, strange) == (json.loads(path.read_text()), []), path.name


@pytest.mark.parametrize("version", LAYOUTS)
def test_every_generated_layout(version):
    facts, strange = parse_table(answer(generated(version), [])[1])
    assert (strange, facts["smi_version"], facts["attached"], facts["maca_version"]) == ([], version, 8, None)
    assert facts["gpus"][6] == {
        "index": 6,
        "name": "MXC500" if version == "2.1.9" else "MetaX C500",
        "bus_id": "0000:5b:00.0",
        "temperature_c": 35,
        "power_w": 57,
        "power_cap_w": None if version == "2.1.9" else 350,
        "utilization_pct": 0,
        "memory_used_mib": 860,
        "memory_total_mib": 65536,
        "state": None if version.startswith("2.1.") else "Available",
    }


@pytest.mark.parametrize("version", LAYOUTS)
def test_missing_readings_are_null_not_zero(version):
    server = generated(version)
    vars(server.gpus[0]).update(name="MXC500 VF", temperature=None, power=None, power_cap=None, bios="1.27.5.0")
    facts, strange = parse_table(answer(server, [])[1])
    first = facts["gpus"][0]
    assert [first[key] for key in ("name", "temperature_c", "power_w", "power_cap_w")] == [
        "MXC500 VF",
        None,
        None,
        None,
    ]
    assert (strange, facts["bios_version"]) == ([], "1.27.5.0")


def test_slices_are_not_gpus_and_process_names_are_only_text():
    processes = [Process("4-s0", 77, "a | Bus-id b", 2324), Process("5", 77, "Process: 1", 9)]
    facts, _ = parse_table(answer(generated(sliced_gpus=[4], processes=processes), [])[1])
    assert len(facts["gpus"]) == 8
    assert facts["processes"] == [
        {"gpu": 4, "pid": 77, "name": "a | Bus-id b", "memory_mib": 2324},
        {"gpu": 5, "pid": 77, "name": "Process: 1", "memory_mib": 9},
    ]


def test_a_container_that_hides_the_gpu_box():
    facts, _ = parse_table(answer(generated(sliced_gpus=[0], hides_gpu_table=True), [])[1])
    assert (facts["gpus"], facts["driver_version"], facts["attached"]) == ([], None, 8)


def test_columns_are_found_by_heading_not_by_position():
    text = answer(generated(), [])[1]
    rows = [line.split("|") for line in text.splitlines()]
    swapped = "\n".join("|".join([*row[:1], *row[1:5][::-1], *row[5:]] if len(row) == 6 else row) for row in rows)
    assert swapped != text.strip()
    assert parse_table(swapped) == parse_table(text)


def test_a_cell_that_is_not_understood_is_reported():
    facts, strange = parse_table(answer(generated(), [])[1].replace("35C", "95F", 1))
    assert facts["gpus"][0]["temperature_c"] is None
    assert "95F" in strange[0]


@pytest.mark.parametrize("version", LAYOUTS)
def test_without_its_first_line_the_version_is_the_headers(version):
    text = answer(generated(version), [])[1]
    assert parse_table(text.partition("\n")[2]) == parse_table(text)
    assert parse_table(text.partition("\n")[2])[0]["smi_version"] == version
