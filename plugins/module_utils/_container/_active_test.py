"""The active level of health: real work on each GPU and across them, in the container, on an idle node."""

from __future__ import annotations

import re
import statistics
from typing import Iterator, NamedTuple

from .._base._errors import Deferred, Refusal, tail
from .._base._process import Completed
from .._docker import _engine
from .._docker._inspected import Container
from .._gpu import _dies, _hardware
from .._gpu._findings import Finding, finding
from .._safety import _gate, _lease
from . import _verify

_RESULT = re.compile(r"^gpu (\d+) (started|wrong|tflops)(?: (\d+\.\d+))?$", re.MULTILINE)


def _why(done: Completed) -> str:
    return "it did not end in time" if done.trouble else tail(done.stderr, 1) or f"exit code {done.code}"


def judge_compute(done: Completed, least_share: float, devices: int = 0) -> tuple[dict[int, float], list[Finding]]:
    """GPUs go by torch's numbers here: nothing documents that they are mx-smi's."""
    latest = {int(index): (word, value) for index, word, value in _RESULT.findall(done.stdout)}
    speeds = {index: float(value) for index, (word, value) in latest.items() if word == "tflops" and value}
    findings = []
    if not latest or (not done.ok and len(speeds) == len(latest)):
        findings.append(finding("active_not_run", f"the matrix test failed outside any GPU's turn: {_why(done)}"))
    elif done.ok and len(latest) < devices:
        findings.append(finding("active_device_missing", f"torch finds {len(latest)} of {devices} devices"))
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


class ActiveTest(NamedTuple):
    gate: _gate.Policy
    lease: _lease.Lease
    program: str
    timeout: int
    least_share: float


def _run_part(test: ActiveTest, container: Container, *part: str) -> Completed:
    _gate.require(test.gate, _gate.Purpose.TEST, _gate.scope_of(container))
    return _engine.execute(container.id, ["python", "-u", "-c", test.program, *part], test.timeout)


def _devices(container: Container) -> int:
    boards = container.gpus or [gpu["bus_id"] for gpu in _hardware.pci_gpus()]
    own = _dies.devices(boards, _verify.dies_of_boards())
    return min(own, _dies.chosen(container.environment) or own)


def run(test: ActiveTest) -> dict[str, object]:
    name, deferred = test.gate.scope.container, None
    speeds: dict[int, float] = {}
    findings: list[Finding] = []
    try:
        with _lease.held(test.lease, "the active test"):
            container = _engine.container(name)
            if not container or not container.running or not container.is_ours_as(name):
                raise Refusal(f"no managed container {name} is running", "Run site.yml.")
            computed = _run_part(test, container, "compute")
            speeds, findings = judge_compute(computed, test.least_share, _devices(container))
            if computed.ok and len(speeds) > 1:
                findings += judge_all_reduce(_run_part(test, container, "all-reduce", str(len(speeds))))
    except Deferred as reason:
        deferred = str(reason)
    except (Refusal, OSError) as error:
        findings.append(finding("active_not_run", f"the active test could not run: {getattr(error, 'cause', error)}"))
    return {"deferred": deferred, "tflops": [speeds[index] for index in sorted(speeds)], "findings": findings}
