"""The active level of health: real work on each GPU and across them, in the container, on an idle node."""

from __future__ import annotations

import re
import statistics
from typing import Any, Iterator

from .._base._errors import Refusal, tail
from .._base._process import Completed
from .._docker import _engine
from .._docker._labels import gpus_of, is_our_container
from .._gpu._findings import Finding, finding
from .._safety import _gate

_RESULT = re.compile(r"^gpu (\d+) (started|wrong|tflops)(?: (\d+\.\d+))?$", re.MULTILINE)


def _why(done: Completed) -> str:
    return "it did not end in time" if done.trouble else tail(done.stderr, 1) or f"exit code {done.code}"


def judge_compute(done: Completed, least_share: float) -> tuple[dict[int, float], list[Finding]]:
    """GPUs go by torch's numbers here: nothing documents that they are mx-smi's."""
    latest = {int(index): (word, value) for index, word, value in _RESULT.findall(done.stdout)}
    speeds = {index: float(value) for index, (word, value) in latest.items() if word == "tflops" and value}
    findings = []
    if not latest or (not done.ok and len(speeds) == len(latest)):
        findings.append(finding("active_not_run", f"the matrix test failed outside any GPU's turn: {_why(done)}"))
    for index in sorted(set(latest) - set(speeds)):
        why = "the result is wrong" if latest[index][0] == "wrong" else _why(done)
        findings.append(finding("active_compute_failed", f"the matrix product on cuda:{index} failed: {why}"))
    for index, speed in speeds.items():
        median = statistics.median(speeds.values())
        if speed < least_share * median:
            message = f"cuda:{index} reached {speed:.1f} TFLOPS; the node's median is {median:.1f}"
            findings.append(finding("active_compute_slow", message))
    return speeds, findings


def judge_all_reduce(done: Completed) -> Iterator[Finding]:
    if not done.ok or "all-reduce passed" not in done.stdout:
        yield finding("active_all_reduce_failed", f"the all-reduce across the GPUs failed: {_why(done)}")


def run(options: dict[str, Any]) -> dict[str, Any]:
    name = options["gate"]["container"]
    result: dict[str, Any] = {"deferred": None, "tflops": [], "findings": []}

    def test(container_id: str, *part: str) -> Completed | None:
        verdict = _gate.ask({**options["gate"], "gpus": gpus_of(container or {})})
        if not verdict.passes:
            result["deferred"] = str(verdict)
            return None
        return _engine.execute(container_id, ["python", "-u", "-c", options["program"], *part], options["timeout"])

    try:
        container = _engine.container(name)
        if not container or not container["State"]["Running"] or not is_our_container(container, name):
            raise Refusal(f"no container {name} of ours is running", "")
        computed = test(container["Id"], "compute")
        speeds, result["findings"] = judge_compute(computed, options["least_share"]) if computed else ({}, [])
        result["tflops"] = [speeds[index] for index in sorted(speeds)]
        reduced = (
            test(container["Id"], "all-reduce", str(len(speeds)))
            if computed and computed.ok and len(speeds) > 1
            else None
        )
        result["findings"] += judge_all_reduce(reduced) if reduced else []
    except Refusal as refusal:
        result["findings"].append(finding("active_not_run", f"the active test could not run: {refusal.cause}"))
    return result
