"""Completes a node's health with the site's rules and the active test, and says what the table shows."""

from __future__ import annotations

from typing import Any

from ...module_utils._base import _values
from ...module_utils._gpu import _findings
from ...module_utils._gpu._gpu_checks import THRESHOLDS
from .._core._plan import Node, Plan, Run, gate_policy
from .._core._settings import ROOT, Settings
from . import _health_rules

ACTIVE_TEST = ROOT / "roles" / "metax_health" / "files" / "active_test.py"


def _fail_on(settings: Settings) -> str:
    return _values.choice("metax_health_fail_on", settings["metax_health_fail_on"], _findings.FAIL_ON)


def _thresholds(settings: Settings) -> dict[str, float]:
    limits = dict(THRESHOLDS)
    for name, value in settings["metax_health_thresholds"].items():
        name = _values.choice("A key of metax_health_thresholds", name, THRESHOLDS)
        limits[name] = float(_values.matching(f"metax_health_thresholds.{name}", value, r"\d+(\.\d+)?", "100"))
    return limits


def passive(settings: Settings) -> dict[str, Any]:
    """The options of the probe `health`."""
    _fail_on(settings)
    rules = _health_rules.compile_rules(settings["metax_health_rules"])
    _findings.check_codes("metax_health_ignore", settings["metax_health_ignore"], [rule.code for rule in rules])
    return {
        "timeout": settings["metax_smi_timeout"],
        "expected_gpus": settings["metax_expected_gpus"],
        "thresholds": _thresholds(settings),
    }


def probes(settings: Settings, run: Run) -> dict[str, Any]:
    wanted = {"health": passive(settings)}
    level = _values.choice("metax_health_level", settings["metax_health_level"], ["passive", "active"])
    if level == "active" and not run.check_mode:
        wanted["active"] = {
            "gate": gate_policy(settings, run),
            "program": ACTIVE_TEST.read_text(encoding="utf-8"),
            "timeout": settings["metax_health_active_timeout"],
            "least_share": settings["metax_health_active_least_share"],
        }
    return wanted


def _tell(health: dict[str, Any], fails: bool, result: Plan) -> None:
    findings = health["findings"]
    if not findings:
        result.tell("ok", f"{len(health['gpus'])} GPUs healthy")
    elif fails:
        result.failure = _findings.summary(health)
        result.tell("failed", f"health is {health['status']}", "playbooks/support_bundle.yml")
    else:
        result.tell("degraded", f"health is {health['status']}")
    for item in findings:
        result.tell("detail", _findings.describe(item))
    for code, action in {item["code"]: item["action"] for item in findings}.items():
        result.tell("note", f"{code}: {action}")
    if health["skipped_checks"] and health["gpus"]:
        result.tell("note", f"Skipped for want of a reading: {', '.join(health['skipped_checks'])}.")
    if health["counts"]["expected"] is None:
        result.tell("note", "metax_expected_gpus is unset, so the PCI count was used and a lost card would go unseen.")


def judged(settings: Settings, node: Node) -> dict[str, Any]:
    health, active = node["health"], node.get("active", {})
    own = _health_rules.apply(_health_rules.compile_rules(settings["metax_health_rules"]), health["gpus"])
    findings = [*health["findings"], *active.get("findings", []), *own]
    return {**health, **_findings.verdict(findings, settings["metax_health_ignore"]), "tflops": active.get("tflops")}


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    health, active, result = judged(settings, node), node.get("active", {}), Plan()
    _tell(health, _findings.fails(health["status"], _fail_on(settings)), result)
    if active.get("deferred"):
        result.tell(
            "deferred", f"the active test was left out; {active['deferred']}", "when idle: playbooks/health.yml"
        )
    if active.get("tflops"):
        result.tell("detail", f"matrix product: {min(active['tflops']):.0f} to {max(active['tflops']):.0f} TFLOPS")
    result.arguments = {"status": health["status"], "findings": health["findings"], "report": {"health": health}}
    return result
