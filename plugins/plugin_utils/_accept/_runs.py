"""What one run of the test says by itself, without any peer."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...module_utils._base._errors import tail
from ...module_utils._gpu._findings import Finding, finding
from ._dossier import Run, Trouble

REBOOTED = "rebooted"
STAGES = {
    **dict.fromkeys(("import", "count", "start"), "the start of torch"),
    **dict.fromkeys(("prepare", "product"), "the matrix product"),
    "memory": "the memory copy",
    "host_copy": "the copy to and from the host",
    "join": "the start of the all-reduce",
    "all_reduce": "the all-reduce",
}
CHECKS = {
    "exact": "its product differs from the CPU's",
    "repeat": "its product differs between repeats",
    "memory": "a copy in its memory differs from the original",
    "host_copy": "a copy to or from the host differs from the original",
    "all_reduce": "the all-reduce gave a wrong sum",
}
# The size, then out of place and in place: time, algbw, busbw and the count of wrong values.
PERF_ROW = re.compile(r"^ *(\d+) +\d+ +[a-z]\w+ .*?" + r" +[\d.]+ +[\d.]+ +([\d.]+) +(\d+|N/A)" * 2 + r"\s*?$", re.M)


def silent(kind: str, said: str) -> Run:
    return Run(trouble=Trouble(kind=kind, stage="", ranks=[], said=said), figures={}, wrong={})


def with_vendor_figure(run: Run) -> Run:
    """At the largest size, since the tool's own average includes the tiny ones."""
    vendor = run.get("vendor")
    rows = PERF_ROW.findall(vendor["output"]) if vendor and vendor["code"] == 0 else []
    value = float(max(rows, key=lambda row: int(row[0]))[1]) if rows else 0
    return run | Run(figures=run["figures"] | {"mccl": [value]}) if value else run


def on_gpus(code: str, message: str, run: Run, ranks: list[int], count: int) -> Iterator[Finding]:
    """What all of a node's devices have is said once."""
    if not ranks or len(ranks) == count > 1:
        yield finding(code, f"all {count} GPUs: {message}" if ranks else message)
        return
    for rank in ranks:
        bus_id = dict(enumerate(run.get("bus_ids", []))).get(rank)
        yield finding(code, f"cuda:{rank}: {message}", bus_id) | {"gpu": rank}


def _trouble(run: Run, trouble: Trouble, count: int) -> Iterator[Finding]:
    kind, stage, said = trouble["kind"], STAGES.get(trouble["stage"], "the test"), trouble["said"][:300]
    # All ranks wait for one that has failed, and each may fail with it.
    ranks = [] if trouble["stage"] in ("join", "all_reduce") else trouble["ranks"]
    if kind == "hang":
        yield from on_gpus("accept_hang", f"{stage} hung", run, ranks, count)
    elif kind == "devices":
        yield finding("active_device_missing", said)
    elif kind == "crash" and trouble["stage"] != "join" and (len(ranks) < count or count == 1):
        yield from on_gpus("accept_crash", f"{stage} failed: {said}", run, ranks, count)
    else:
        yield finding("accept_not_run", f"{stage} could not run: {said}")


def _vendor(run: Run) -> Iterator[Finding]:
    vendor = run.get("vendor")
    if not vendor:
        return
    counts = [count for row in PERF_ROW.findall(vendor["output"]) for count in (row[2], row[4])]
    counts += re.findall(r"Out of bounds values *: *(\d+)", vendor["output"])
    if set(counts) - {"0", "N/A"}:
        yield finding("accept_wrong_result", "all_reduce_perf found wrong values")
    elif vendor["code"] is None:
        yield finding("accept_hang", "all_reduce_perf hung")
    elif "mccl" not in run["figures"]:
        said = f"all_reduce_perf gave no figure (exit code {vendor['code']}): {tail(vendor['output'], 1)}"
        yield finding("accept_perf_not_run", said)


def repeats(run: Run, count: int) -> bool:
    """If most devices differ from themselves, the library may never repeat a result bit for bit."""
    return 2 * len(run["wrong"].get("repeat", [])) <= count


def of_the_node(run: Run) -> Iterator[Finding]:
    """What is the node's own fault, also in a pair."""
    if run["trouble"] and run["trouble"]["kind"] == REBOOTED:
        yield finding("accept_crash", run["trouble"]["said"])
    if run.get("stuck"):
        yield finding("accept_hang", "a process of the test is stuck in the driver, and survives SIGKILL")


def findings(run: Run, count: int) -> Iterator[Finding]:
    for check, ranks in run["wrong"].items():
        if check == "repeat" and not repeats(run, count):
            yield finding("accept_not_repeatable", f"{len(ranks)} of {count} GPUs differ between repeats")
        else:
            alone = check != "all_reduce" or len(ranks) == 1
            yield from on_gpus("accept_wrong_result", CHECKS[check], run, ranks if alone else [], count)
    if run["trouble"] and run["trouble"]["kind"] != REBOOTED:
        yield from _trouble(run, run["trouble"], count)
    yield from of_the_node(run)
    yield from _vendor(run)
