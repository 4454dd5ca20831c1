"""The detail queries of mx-smi, and how each one's sections become facts about a GPU.

A reader returns None when its section is absent, and raises ValueError for one that it does not understand.
"""

from __future__ import annotations

import re
from typing import Callable, Dict, NamedTuple

from ._smi_blocks import Sections
from ._smi_table import BUS_ID, number

# What one query adds to a GPU's facts, under some of DETAIL_KEYS.
Details = Dict[str, object]


def _quantity(section: dict[str, str], key: str, unit: str = "") -> int | float | None:
    text = section.get(key)
    if text is None:
        raise ValueError(f"no line '{key}'")
    if text.upper() in ("N/A", "NA"):
        return None
    value = number(re.sub(unit, "", text).strip())
    if value is None:
        raise ValueError(f"{key} : {text}")
    return value


def _versions(sections: Sections) -> Details | None:
    section = sections.get("version")
    return None if section is None else {"bios_version": section.get("bios", "").replace("N/A", "") or None}


def _serial(sections: Sections) -> Details | None:
    section = sections.get("serial number")
    return None if section is None else {"serial": section.get("board serial") or None}


def _reason(sections: Sections) -> Details | None:
    section = sections.get("unavailable reason")
    if section is None:
        return {} if "available" in sections else None
    return {
        "state": "Not Available",
        "unavailable_reason": section.get("reason"),
        "unavailable_suggestion": section.get("suggestion"),
    }


def _temperatures(sections: Sections) -> Details | None:
    chip, board = sections.get("chip temperature"), sections.get("board temperature", {})
    if chip is None:
        return None
    # The sensor's number in `hotspot(sensor5)` changes from call to call.
    hotspots = [_quantity(chip, key, "°?C$") for key in chip if key.startswith("hotspot")]
    return {
        "hotspot_c": max((value for value in hotspots if value is not None), default=None),
        "board_core_c": _quantity(board, "drmos_core", "°?C$") if "drmos_core" in board else None,
    }


def _ecc(sections: Sections) -> Details | None:
    errors, pages = sections.get("ecc errors"), sections.get("retired pages")
    if errors is None:
        return None
    kinds = [f"{memory} {kind}" for memory in ("sram", "dram") for kind in ("correctable", "uncorrectable")]
    counts = {kind.replace(" ", "_"): _quantity(errors, kind) for kind in kinds}
    return {
        "ecc": counts if any(count is not None for count in counts.values()) else None,
        "retired_pages": None if pages is None else _quantity(pages, "double bit ecc"),
    }


def _pcie(sections: Sections) -> Details | None:
    section = sections.get("pcie info")
    if section is None:
        return None
    link = {
        "width": _quantity(section, "current width", "^x"),
        "max_width": _quantity(section, "max width", "^x"),
        "speed_gts": _quantity(section, "current speed", "GT/s$"),
        "max_speed_gts": _quantity(section, "max speed", "GT/s$"),
    }
    return {"pcie": None if link["width"] is None else link}


def _throttle(sections: Sections) -> Details | None:
    section = next((section for title, section in sections.items() if "throttle reason" in title), None)
    if section is None:
        return None
    for reason, state in section.items() or [("throttle reasons", "none listed")]:
        if state.lower() not in ("active", "not active", "n/a"):
            raise ValueError(f"{reason} : {state}")
    return {"throttle_reasons": [reason for reason, state in section.items() if state.lower() == "active"]}


def _ports(section: dict[str, str], pattern: str) -> list[int]:
    return sorted({int(match.group(1)) for match in map(re.compile(pattern).fullmatch, section) if match})


def _link_info(sections: Sections) -> Details | None:
    section = sections.get("metaxlink info")
    if section is None:
        return None
    links = {
        port: {
            "width": _quantity(section, f"port{port} width", "^x"),
            "speed_gts": _quantity(section, f"port{port} speed", "GT/s$"),
        }
        for port in _ports(section, r"port(\d{1,3}) .*")
    }
    return {"links": links}


def _link_state(sections: Sections) -> Details | None:
    section = sections.get("metaxlink state")
    if section is None:
        return None
    links = {}
    for port in _ports(section, r"port([1-9]?\d)"):
        # A remark may follow: "down, gpu no use optical module".
        state = re.match(r"(up|down)\b", section[f"port{port}"].lower())
        if not state:
            raise ValueError(f"port{port} : {section[f'port{port}']}")
        links[port] = {"state": state.group(1)}
    return {"links": links}


def _link_errors(sections: Sections) -> Details | None:
    section = sections.get("aer count")
    if section is None:
        return None
    links = {
        port: {
            "correctable": _quantity(section, f"metaxlink{port} ce"),
            "uncorrectable": _quantity(section, f"metaxlink{port} ue"),
        }
        for port in _ports(section, r"metaxlink(\d{1,3}) .*")
    }
    return {"links": links}


def _link_peers(sections: Sections) -> Details | None:
    section = sections.get("metaxlink connected devices")
    if section is None:
        return None
    peers = {port: re.search(BUS_ID, section[f"link{port}"]) for port in _ports(section, r"link([1-9]?\d)")}
    return {"links": {port: {"peer": peer.group().lower()} for port, peer in peers.items() if peer}}


class Query(NamedTuple):
    subcommand: tuple[str, ...]
    flag: str
    read: Callable[[Sections], Details | None]
    # Whether a health check rests on it. The others only add detail, so their failure is no finding.
    essential: bool = True

    def __str__(self) -> str:
        return " ".join((*self.subcommand, self.flag))


DETAILS = [
    Query((), "--show-unavailable-reason", _reason, essential=False),
    Query((), "--show-version", _versions),
    Query((), "--show-sn", _serial, essential=False),
    Query((), "--show-temperature", _temperatures),
    Query((), "--count-ecc", _ecc),
    Query((), "--show-pcie", _pcie),
    Query((), "--show-clk-tr", _throttle),
]
LINKS = [
    Query(("mxlk",), "--show-state", _link_state),
    Query(("mxlk",), "--show", _link_info),
    Query(("mxlk",), "--show-peer", _link_peers, essential=False),
    Query(("mxlk",), "--show-aer", _link_errors),
]
DETAIL_KEYS = (
    *("uuid", "serial", "bios_version", "unavailable_reason", "unavailable_suggestion", "hotspot_c", "board_core_c"),
    *("ecc", "retired_pages", "pcie", "throttle_reasons", "links", "die"),
)
LINK_KEYS = ("state", "width", "speed_gts", "correctable", "uncorrectable", "peer")
