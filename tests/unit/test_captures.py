"""Against output of real hosts, which is not part of the project."""

import re

import pytest

from lab.sim.faults import server_with
from lab.sim.model import Process
from lab.sim.mx_smi import answer
from plugins.module_utils._base._process import Completed
from plugins.module_utils._gpu._health import Host
from plugins.module_utils._gpu._kernel_log import driver_errors
from plugins.module_utils._gpu._smi import collect
from plugins.module_utils._gpu._smi_blocks import parse_blocks, parse_list
from plugins.module_utils._gpu._smi_queries import DETAILS, LINKS
from tests.support.modules import CAPTURES, codes, health_of, needs_captures

pytestmark = needs_captures
GPU = "0000:5b:00.0"


def capture(name):
    return (CAPTURES / f"{name}.txt").read_text()


def replay(table, **others):
    """An mx-smi that knows only these words: `L` is -L, and count_ecc is --count-ecc."""

    def ask(*args):
        words = [word.lstrip("-").replace("-", "_") for word in (args[:1] if "mxlk" in args else args)]
        if not all(word in others for word in words):
            return Completed(1, capture("error-2.2.12-unknown-option"))
        return Completed(0, capture(others[words[0]])) if words else Completed(4, capture(table))

    return ask


def test_every_block_capture_is_read_to_its_last_value():
    rows = [line.split("\t") for line in (CAPTURES / "INDEX.tsv").read_text().splitlines()]
    names = [row[0] for row in rows if row[3] == "block"]
    assert len(names) > 20
    for name in names:
        text = capture(name)
        blocks = parse_blocks(text)
        assert (blocks.strange, blocks.errors) == ([], []), name
        assert list(blocks.gpus) == re.findall(r"^GPU#\d+ +\S+ +(\S+)$", text, re.MULTILINE), name
        values = [value for [gpu] in blocks.gpus.values() for section in gpu.values() for value in section.values()]
        assert sorted(values) == sorted(map(str.strip, re.findall(r"^ +[^:\n]+:(.*)", text, re.MULTILINE))), name
        for [sections] in blocks.gpus.values():
            for query in DETAILS + LINKS:
                query.read(sections)


@pytest.mark.parametrize(
    ("name", "flag", "facts"),
    [
        ("temperature-2.2.12-c500", "--show-temperature", {"hotspot_c": 38.5, "board_core_c": 29}),
        ("temp-mem-usage-2.2.6-n260", "--show-temperature", {"hotspot_c": 44, "board_core_c": 35}),
        ("ecc-count-2.2.12-c500", "--count-ecc", {"retired_pages": 0}),
        (
            "pcie-2.2.12-c500",
            "--show-pcie",
            {"pcie": {"width": 16, "max_width": 16, "speed_gts": 32, "max_speed_gts": 32}},
        ),
        ("throttle-2.2.12-c500", "--show-clk-tr", {"throttle_reasons": []}),
        ("version-3.100.0-c550x8", "--show-version", {"bios_version": "1.38.4.0"}),
        ("sn-2.2.12-c500", "--show-sn", {"serial": "XXXX0000000001"}),
        (
            "reason-2.3.4-unavailable",
            "--show-unavailable-reason",
            {"unavailable_reason": "Metaxlink AER UE on port : 4"},
        ),
    ],
)
def test_values(name, flag, facts):
    query = next(query for query in DETAILS if query.flag == flag)
    assert facts.items() <= query.read(next(iter(parse_blocks(capture(name)).gpus.values()))[0]).items()


def test_an_error_line_is_no_gpu():
    blocks = parse_blocks(capture("error-2.2.12-pcie-slot-sysfs"))
    assert (list(blocks.gpus), [bus_id for bus_id, _ in blocks.errors]) == (["0000:37:00.0"], ["0000:37:00.0"])


@pytest.mark.parametrize(
    ("name", "count", "available", "uuids"),
    [
        ("list-2.2.6-c500-truncated", 4, 4, 0),
        ("list-2.2.12-c500-sgpu-container", 8, 1, 1),
        ("list-3.100.0-c550x8", 8, 8, 8),
    ],
)
def test_lists(name, count, available, uuids):
    gpus, strange = parse_list(capture(name))
    states = [gpu["state"] for gpu in gpus.values()]
    assert (strange, len(states), states.count("Available")) == ([], count, available)
    assert sum(bool(gpu["uuid"]) for gpu in gpus.values()) == uuids


@pytest.mark.parametrize("table", ["table-2.3.4-c500x8-unavailable", "table-2.3.4-c500x8-rc4-all-available"])
def test_the_failing_host_is_unhealthy_even_when_every_gpu_reads_available(table):
    result = health_of(None, replay(table, mxlk="mxlk-2.3.4-c500x4-link-down"), Host())
    own = {item["code"] for item in result["findings"] if item["bus_id"] == GPU}
    assert result["status"] == "unhealthy"
    assert {"link_down", "link_narrow", "link_uncorrectable", "link_correctable"} <= own
    assert ("gpu_unavailable" in own) == table.endswith("unavailable")


def test_its_links_after_the_reset():
    gpus = collect(replay("table-2.3.4-c500x8-rc4-all-available", mxlk="mxlk-2.3.4-c500x4-healthy")).facts["gpus"]
    assert [(link["port"], link["width"]) for link in gpus[6]["links"] if link["state"] == "up"] == [
        (4, 16),
        (5, 16),
        (6, 16),
    ]


def test_its_kernel_log():
    errors = driver_errors(capture("kernlog-kmd3.10.14-link-failure"), 0)
    assert [(entry["bus_id"], entry["count"]) for entry in errors] == [(GPU, 2)]


def test_a_rented_slice_is_healthy():
    details = {
        "count_ecc": "ecc-count",
        "show_pcie": "pcie",
        "show_clk_tr": "throttle",
        "show_temperature": "temperature",
    }
    others = {word: f"{name}-2.2.12-c500" for word, name in details.items()}
    ask = replay("table-2.2.12-c500-sgpu", L="list-2.2.12-c500-sgpu-container", **others)
    result = health_of(None, ask, Host(), expected=1)
    assert (codes(result), result["gpus"][0]["hotspot_c"], len(result["other_gpus"])) == ([], 38.5, 7)


def shapes(text):
    """The lines with their numbers and settings masked, so that only the layout is compared."""
    text = re.sub(r"0000:\w\w:\w\w\.\w", "BUS", text)
    text = re.sub(r"(?m)^(Timestamp +|\s+\w+ serial +):.*", r"\1", text)
    text = re.sub(r" Enabled", "Disabled", text)
    # Padded to the width of what they replace, so that columns still have to line up.
    text = re.sub(r"(?<=[ |])\d[\d./]*(?:[%CW]| MiB)?(?: / \d+W)? +", lambda found: "#".ljust(len(found[0])), text)
    return {re.sub(r"\d[\d.a-f-]*", "#", line) for line in text.splitlines()}


@pytest.mark.parametrize(
    ("name", "version", "args"),
    [
        ("table-2.1.6-c550x8", "2.1.6", []),
        ("table-2.2.4-c500", "2.2.4", []),
        ("table-2.2.6-c500-proc", "2.2.6", []),
        ("table-2.2.9-c500", "2.2.9", []),
        ("table-2.3.4-c550x8", "2.3.4", []),
        ("list-2.2.6-c500-truncated", "2.2.6", ["-L"]),
        ("list-3.100.0-c550x8", "3.100.0", ["-L"]),
        ("ecc-pcie-2.3.4-c500x2", "2.3.4", ["--count-ecc", "--show-pcie"]),
        ("temperature-2.2.12-c500", "2.2.12", ["--show-temperature"]),
        ("throttle-2.2.12-c500", "2.2.12", ["--show-clk-tr"]),
        ("version-2.3.4-c500x4", "2.3.4", ["--show-version"]),
        ("sn-2.2.12-c500", "2.2.12", ["--show-sn"]),
        ("reason-2.3.4-available", "2.3.4", ["--show-unavailable-reason"]),
        ("mxlk-2.3.4-c500x4-healthy", "2.3.4", ["mxlk", "--show-state", "--show", "--show-peer", "--show-aer"]),
    ],
)
def test_the_simulator_prints_every_kind_of_line_that_the_capture_has(name, version, args):
    server = server_with()
    vars(server).update(smi_version=version, maca_version="3.8.0.23", driver_version="3.10.14")
    server.gpus[0].utilization = 50
    server.processes = [Process("0", 2477, "python", 128)] if "proc" in name else []
    assert shapes(capture(name)) <= shapes(answer(server, args)[1])
