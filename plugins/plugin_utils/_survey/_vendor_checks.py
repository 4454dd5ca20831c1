"""Judges the vendor's facts by what a node has shown. A check says what it found, or raises Differs or Unseen."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...module_utils._base import _values
from ...module_utils._base._versions import driver_for, numbers
from ...module_utils._gpu import _dies, _rdma
from ...module_utils._gpu._gpu_checks import Gpu
from ...module_utils._gpu._smi import NO_DEVICES, NOT_OFFERED
from ...module_utils._gpu._smi_blocks import parse_blocks, parse_list
from ...module_utils._gpu._smi_queries import DETAILS, LINKS, Query
from ...module_utils._gpu._smi_table import has_banner, parse_table
from ...module_utils._support._evidence import smi_file, smi_output
from .._core._answers import FirstDay
from .._core._settings import Variables
from .._host._driver import PACKAGE
from .._image._recipe import maca_in_name

# A node has one of the two.
MODULE_PACKAGES = {"metax-linux", "metax-linux-dkms"}


class Differs(Exception):
    """The text says what was found."""


class Unseen(Exception):
    """The text says why there is no evidence."""


@dataclass(frozen=True)
class Assumed:
    """The variables that correct a fact. One that has been corrected holds."""

    packages: list[str]
    repository_url: str | None
    rpm_key_url: str | None
    adapters: _rdma.Choice
    perf_paths: list[str]
    launcher: str

    @classmethod
    def read(cls, given: Variables) -> Assumed:
        return cls(
            given["metax_driver_packages"],
            given["metax_driver_repository_url"],
            given["metax_rpm_key_url"],
            given.parsed("metax_rdma_adapters", _rdma.Choice.parse),
            given["metax_accept_perf_paths"],
            "".join(given.parsed("metax_accept_perf_launcher", _values.command)[:1]),
        )


def _need(evidence: object, why: str) -> None:
    if not evidence:
        raise Unseen(why)


def _unless(wrong: object, found: str) -> str:
    if wrong:
        raise Differs(found)
    return found


def _loaded(seen: FirstDay) -> None:
    _need(seen["module"]["loaded"], "the module is not loaded")


def _package_version(seen: FirstDay) -> str:
    _need(PACKAGE in seen["packages"], f"no package {PACKAGE} was found")
    return seen["packages"][PACKAGE]


def _said(seen: FirstDay, *args: str) -> str:
    _loaded(seen)
    text = smi_output(seen["smi"].get(smi_file(args), ""))
    if text is None:
        raise Unseen("mx-smi gave no answer")
    _need(NO_DEVICES not in text, "mx-smi finds no GPU")
    return text


def _rows(seen: FirstDay) -> list[Gpu]:
    text = _said(seen)
    rows: list[Gpu] = parse_table(text)[0]["gpus"] if has_banner(text) else []
    _need(rows, "mx-smi's table has no GPU that can be read")
    return rows


def pci(seen: FirstDay, _assumed: Assumed) -> str:
    _need(seen["pci_vendors"], "sysfs shows no PCI device")
    return _unless(not seen["gpus"], f"{len(seen['gpus'])} GPUs have that id")


def packages(seen: FirstDay, assumed: Assumed) -> str:
    listed = set(assumed.packages)
    found = {name for name in seen["packages"] if name in listed or re.match("metax-(driver|linux)|mxfw|mxsmt", name)}
    _need(found, "no package of the driver was found")
    absent = listed - found - (MODULE_PACKAGES if found & MODULE_PACKAGES else set())
    lacking = f", but no {', '.join(sorted(absent))}" * bool(absent)
    return _unless(absent or found - listed, ", ".join(sorted(found)) + lacking)


def package_version(seen: FirstDay, _assumed: Assumed) -> str:
    version = _package_version(seen)
    return _unless(not re.match(r"(\d+:)?\d+(\.\d+){3}($|[-+~])", version), version)


def repository(seen: FirstDay, assumed: Assumed) -> str:
    _package_version(seen)
    if seen["manager"] == "apt":
        installed = re.search(r"^ \*\*\* .*\n((?: {6,}.*\n?)*)", seen["about_package"], re.MULTILINE)
        origins = re.findall(r"(\w+:/\S+?)/? (\S+) .*Packages", installed[1] if installed else "")
        path, suite = "/r/metax-driver-ubuntu", " stable/main"
    else:
        origins = [(seen["dnf_origin"].rstrip("/"), "")] if seen["dnf_origin"] else []
        path, suite = f"/r/metax-driver-centos-{seen['machine']}", ""
    _need(origins, "the node does not tell where the package came from")
    places = [" ".join(origin).strip().replace("[removed]@", "") for origin in origins]
    fitting = [place for place in places if place.endswith((assumed.repository_url or path) + suite)]
    return _unless(not fitting, (fitting or places)[0])


def rpm_signature(seen: FirstDay, assumed: Assumed) -> str:
    _need(seen["manager"] == "dnf", "this node uses apt")
    _package_version(seen)
    found = re.search(r"^Signature *:\s*(?:\(none\)|.*(Key ID \w+))", seen["about_package"], re.MULTILINE)
    if not found:
        raise Unseen("rpm's answer was not understood")
    return _unless(bool(found[1]) != bool(assumed.rpm_key_url), f"signed with {found[1]}" if found[1] else "unsigned")


def dkms(seen: FirstDay, _assumed: Assumed) -> str:
    _need(seen["module"]["installed"], "modinfo finds no module")
    _unless(not seen["dkms_sources"], "there is a module, but no /usr/src/metax*/dkms.conf")
    _need(seen["dkms_built"], "DKMS has sources, but no build for this kernel")
    return f"built from {', '.join(seen['dkms_sources'])}"


def module_name(seen: FirstDay, _assumed: Assumed) -> str:
    _unless(seen["bound_to"] and not seen["module"]["loaded"], f"the GPUs' driver is {', '.join(seen['bound_to'])}")
    _loaded(seen)
    return "it is loaded"


def module_version(seen: FirstDay, _assumed: Assumed) -> str:
    _loaded(seen)
    _need(seen["module"]["installed"], "modinfo finds no module")
    versions = {"sysfs": seen["module"]["loaded_version"], "modinfo": seen["module"]["installed_version"]}
    if all(versions.values()):
        _rows(seen)
        versions["mx-smi"] = parse_table(_said(seen))[0]["driver_version"]
    distinct = {tuple(numbers(version or "")) for version in versions.values()}
    found = ", ".join(f"{version or 'none'} in {place}" for place, version in versions.items())
    return _unless(len(distinct) > 1 or () in distinct, found)


def device_nodes(seen: FirstDay, _assumed: Assumed) -> str:
    _loaded(seen)
    _need(seen["gpus"], "sysfs shows no GPU")
    present = [path for path, device in seen["devices"].items() if device["mode"].startswith("c")]
    lacking = ["/dev/mxcd"] * (not any(path.endswith("/mxcd") for path in present)) + [
        f"{kind} node for {gpu['bus_id']}"
        for gpu in seen["gpus"]
        for kind in ("card", "renderD")
        if not any(f"/{kind}" in path and path in present for path in gpu["nodes"])
    ]
    _unless(lacking, f"there is no {''.join(lacking[:1])}" + f", and {len(lacking) - 1} more lack" * (len(lacking) > 1))
    return f"{len(present)} nodes"


def device_group(seen: FirstDay, _assumed: Assumed) -> str:
    _need(seen["devices"], "there is no device node")
    for path, device in seen["devices"].items():
        is_open = (device["group"] and device["mode"][4:6] == "rw") or device["mode"][7:9] == "rw"
        _unless(not is_open, f"{path} is {device['mode']} with group {device['group']}")
    return "group " + ", ".join(map(str, sorted({device["group"] for device in seen["devices"].values()})))


def smi_path(seen: FirstDay, _assumed: Assumed) -> str:
    _need(seen["smi_path"] or seen["module"]["loaded"] or seen["module"]["installed"], "there is no driver")
    return _unless(not seen["smi_path"], seen["smi_path"] or "there is a driver, but no mx-smi")


def smi_table(seen: FirstDay, _assumed: Assumed) -> str:
    text = _said(seen)
    facts, strange = parse_table(text)
    whole = has_banner(text) and facts["gpus"] and facts["attached"]
    _unless(strange or not whole, f"not understood: {(strange or [*text.strip().splitlines(), 'no output'])[0][:80]}")
    return f"mx-smi {facts['smi_version']} shows {', '.join(sorted({str(gpu['name']) for gpu in facts['gpus']}))}"


def smi_list(seen: FirstDay, _assumed: Assumed) -> str:
    boards = _dies.rows_by_board(_rows(seen))
    listed, strange = parse_list(_said(seen, "-L"))
    _unless(strange, f"not understood: {''.join(strange[:1])[:80]}")
    return _unless(set(boards) - set(listed), f"it has {len(set(boards) & set(listed))} of {len(boards)} boards")


def _trouble(query: Query, text: str, boards: Sequence[str]) -> str | None:
    blocks = parse_blocks(text)
    try:
        answers = [[query.read(die) for die in blocks.gpus.get(bus_id, [])] for bus_id in boards]
    except ValueError:
        return "not understood"
    if all(any(die is not None for die in board) for board in answers):
        return None
    if NOT_OFFERED.search(text):
        return "not offered"
    if (
        query.subcommand
        and blocks.gpus
        and not (blocks.errors or blocks.strange or any(map(any, blocks.gpus.values())))
    ):
        raise Unseen("these cards show no MetaXLink")
    return "failed" if blocks.errors else "not understood"


def _queries(seen: FirstDay, queries: Sequence[Query]) -> str:
    boards, troubles, unseen = list(_dies.rows_by_board(_rows(seen))), dict[str, list[str]](), ""
    for query in queries:
        try:
            if trouble := _trouble(query, _said(seen, *query.subcommand, query.flag), boards):
                troubles.setdefault(trouble, []).append(query.flag)
        except Unseen as why:
            unseen = str(why)
    _unless(troubles, "; ".join(f"{trouble}: {', '.join(flags)}" for trouble, flags in troubles.items()))
    _need(not unseen, unseen)
    return f"all {len(queries)} queries are understood"


def smi_details(seen: FirstDay, _assumed: Assumed) -> str:
    return _queries(seen, DETAILS)


def smi_links(seen: FirstDay, _assumed: Assumed) -> str:
    return _queries(seen, LINKS)


def gpu_order(seen: FirstDay, _assumed: Assumed) -> str:
    shown, on_bus = list(_dies.rows_by_board(_rows(seen))), [gpu["bus_id"] for gpu in seen["gpus"]]
    _need(sorted(shown) == on_bus, "mx-smi and sysfs show different GPUs")
    _need(len(shown) > 1, "there is only one GPU")
    _unless(shown != on_bus, f"mx-smi's order is {', '.join(shown)}")
    return f"all {len(shown)} are in that order"


def dies(seen: FirstDay, _assumed: Assumed) -> str:
    boards = _dies.rows_by_board([gpu for gpu in _rows(seen) if "C588" in (gpu["name"] or "")])
    _need(boards, "there is no C588")
    most, names = max(map(len, boards.values())), {rows[0]["name"] for rows in boards.values()}
    found = f"{', '.join(sorted(names))} has {len(boards)} addresses, with up to {most} rows at each"
    _unless(most > 2 or len(boards) > _dies.MOST_BOARDS or not all(map(_dies.TWO_DIES.fullmatch, names)), found)
    _need(most == 2, "mx-smi shows one row for each address")
    return found


def _ports(seen: FirstDay) -> list[_rdma.Port]:
    _need(seen["rdma"], seen["rdma_failure"] or "there is no RDMA adapter")
    return seen["rdma"]


def rdma_files(seen: FirstDay, _assumed: Assumed) -> str:
    active = [port for port in _ports(seen) if port["state"] in (_rdma.ACTIVE, "unreadable")]
    _need(active, "no port is active")
    for port in active:
        lacking = [key for key in ("rate_gbps", "link_layer", "counters") if not port[key]]
        lacking += ["state"] * (port["state"] != _rdma.ACTIVE)
        _unless(lacking, f"{_rdma.name_of(port)} shows no {', '.join(lacking)}")
    return f"{len(active)} active ports"


def rdma_place(seen: FirstDay, assumed: Assumed) -> str:
    beside = sorted({port["adapter"] for port in _ports(seen) if port["beside_gpu"]})
    _need(seen["gpus"], "sysfs shows no GPU")
    _need(beside or not any(assumed.adapters), "metax_rdma_adapters chooses them")
    return _unless(not beside, ", ".join(beside) or "none does, so all count as for training")


def image_driver(seen: FirstDay, _assumed: Assumed) -> str:
    _need(seen["containers"], seen["docker_failure"] or "there is no managed container")
    _need(seen["driver"], "the driver's version is unknown")
    versions = {item["maca"] or maca_in_name(item["image"]) or "" for item in seen["containers"]}
    known, driver = sorted(versions - {""}), str(seen["driver"])
    found = f"MACA {', '.join(known)} and driver {driver}"
    _unless(any(numbers(driver_for(maca))[:3] != numbers(driver)[:3] for maca in known), found)
    _need("" not in versions, "an image does not name its MACA version")
    return found


def _perf_programs(seen: FirstDay, assumed: Assumed) -> Iterator[str]:
    for programs in filter(None, (item["programs"] for item in seen["containers"])):
        usable = [path for path in assumed.perf_paths if path in programs["usable"]]
        _unless(programs["found"] and not usable, f"it is {''.join(programs['found'][:1])}")
        _unless(
            usable and "/" in assumed.launcher and assumed.launcher not in programs["usable"], "no launcher is there"
        )
        yield from usable[:1]


def perf_path(seen: FirstDay, assumed: Assumed) -> str:
    _need(any(item["programs"] for item in seen["containers"]), "no running managed container could be read")
    _need(assumed.perf_paths, "metax_accept_perf_paths is empty")
    found = sorted(set(_perf_programs(seen, assumed)))
    _need(found, "the image has none under /opt/maca*")
    return ", ".join(found)
