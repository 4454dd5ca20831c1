"""Completes a node's health with the site's rules and the active test, and says what the table shows."""

from __future__ import annotations

from dataclasses import asdict, dataclass

from ...module_utils._gpu import _dies, _findings
from .._core._answers import Health, Node, Probes
from .._core._outcome import WHEN_IDLE, NextStep, State
from .._core._plan import Plan
from .._core._run import Run
from .._core._safety import Gate, Lease
from .._core._settings import ROOT, Variables
from ._judging import Judging

READS_HEALTH = True
ACTIVE_TEST = ROOT / "roles" / "metax_health" / "files" / "active_test.py"


@dataclass(frozen=True)
class ActiveTest:
    gate: Gate
    lease: Lease
    timeout: int
    least_share: float

    @classmethod
    def read(cls, given: Variables) -> ActiveTest:
        return given.fill(cls, "metax_health_active_", gate=given.read(Gate), lease=given.read(Lease))


@dataclass(frozen=True)
class Settings:
    judging: Judging
    fail_on: str
    active: ActiveTest | None

    @classmethod
    def passive(cls, given: Variables) -> Settings:
        return cls(given.read(Judging), given["metax_health_fail_on"], None)

    @classmethod
    def read(cls, given: Variables) -> Settings:
        active = given.read(ActiveTest) if given["metax_health_level"] == "active" else None
        return cls(given.read(Judging), given["metax_health_fail_on"], active)


def probes(settings: Settings, run: Run) -> Probes:
    wanted = settings.judging.probes()
    if settings.active and not run.check_mode:
        wanted["active"] = {**asdict(settings.active), "program": ACTIVE_TEST.read_text(encoding="utf-8")}
    return wanted


def _tell(health: Health, fails: bool, result: Plan) -> None:
    findings = health["findings"]
    if not findings:
        dies = _dies.of_boards(health["gpus"])
        in_all = f", with {sum(dies.values())} dies" if sum(dies.values()) > len(dies) else ""
        result.tell(State.OK, f"{len(dies)} GPUs healthy{in_all}")
    elif fails:
        result.arguments["failure"] = _findings.summary(health)
        result.tell(State.FAILED, f"health is {health['status']}", NextStep(playbook="support_bundle"))
    else:
        result.tell(State.DEGRADED, f"health is {health['status']}")
    result.detail(*map(_findings.describe, findings))
    result.note(*(f"{item['code']}: {item['action']}" for item in findings))
    if health["skipped_checks"] and health["gpus"]:
        result.note(f"Skipped for want of a reading: {', '.join(health['skipped_checks'])}.")
    if health["counts"]["expected"] is None:
        result.note("metax_expected_gpus is unset, so the PCI count was used and a lost card would go unseen.")


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    health, active, result = settings.judging.judge(node), node.get("active"), Plan("health")
    _tell(health, _findings.fails(health["status"], settings.fail_on), result)
    if active and active["deferred"]:
        result.tell(State.DEFERRED, f"the active test was left out; {active['deferred']}", WHEN_IDLE)
    if active and active["tflops"]:
        result.detail(f"matrix product: {min(active['tflops']):.0f} to {max(active['tflops']):.0f} TFLOPS")
    result.export(health=health)
    result.arguments |= {"status": health["status"], "findings": health["findings"], "report": {"health": health}}
    return result
