"""The settings by which health is judged: the limits that a node applies, and the site's rules on top of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ...module_utils._base import _values
from ...module_utils._gpu import _findings, _rdma
from ...module_utils._gpu._gpu_checks import THRESHOLDS
from ...module_utils._gpu._health import objection
from .._core._answers import Health, Node, Probes
from .._core._settings import Variables
from . import _health_rules


def _thresholds(name: str, own: Mapping[str, object]) -> dict[str, float]:
    limits = dict(THRESHOLDS)
    for key, value in own.items():
        key = _values.choice(f"A key of {name}", key, THRESHOLDS)
        limits[key] = float(_values.matching(f"{name}.{key}", value, r"\d+(\.\d+)?", "100"))
    return limits


@dataclass(frozen=True)
class Limits:
    """Has the shape of the modules' option `health`."""

    timeout: int
    expected_gpus: int | None
    thresholds: dict[str, float]
    ignore: list[str]
    adapters: list[str]

    @classmethod
    def read(cls, given: Variables) -> Limits:
        thresholds = given.parsed("metax_health_thresholds", _thresholds)
        given.parsed("metax_rdma_adapters", _rdma.Choice.parse)
        lists = given["metax_health_ignore"], given["metax_rdma_adapters"]
        return cls(given["metax_smi_timeout"], given["metax_expected_gpus"], thresholds, *lists)


@dataclass(frozen=True)
class Judging:
    limits: Limits
    rules: list[_health_rules.Rule]

    @classmethod
    def read(cls, given: Variables) -> Judging:
        limits, rules = given.read(Limits), _health_rules.compile_rules(given["metax_health_rules"])
        _findings.check_codes("metax_health_ignore", limits.ignore, [rule.code for rule in rules])
        return cls(limits, rules)

    def probes(self) -> Probes:
        return {"health": {key: value for key, value in vars(self.limits).items() if key != "ignore"}}

    def judge(self, node: Node) -> Health:
        health, active = node["health"], node.get("active")
        own = _health_rules.apply(self.rules, health["gpus"])
        findings = [*health["findings"], *(active["findings"] if active else []), *own]
        return {**health, **_findings.verdict(findings, self.limits.ignore), "tflops": active and active["tflops"]}

    def objection(self, node: Node) -> str | None:
        """Why the node's health passes no gate, or None."""
        return objection(self.judge(node))
