"""A site's own health checks: JMESPath over one GPU's facts. They run here, as nodes have only the standard library."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from ...module_utils._gpu._findings import CODES, Finding, finding
from ...module_utils._gpu._smi_queries import DETAIL_KEYS, LINK_KEYS
from ...module_utils._gpu._smi_table import GPU_KEYS

KEYS = ("code", "when", "severity", "message", "action")
FIELDS = {
    *GPU_KEYS,
    *DETAIL_KEYS,
    *LINK_KEYS,
    "port",
    "max_width",
    "max_speed_gts",
    *(f"{memory}_{kind}" for memory in ("sram", "dram") for kind in ("correctable", "uncorrectable")),
}


@dataclass(frozen=True)
class Rule:
    code: str
    when: Any
    severity: str
    message: str
    action: str


def _compile(rule: dict[str, Any]) -> Rule:
    try:
        import jmespath
    except ImportError:
        raise Refusal("metax_health_rules needs jmespath", "Install it with pip where Ansible runs.") from None
    for key in rule:
        _values.choice("A key in metax_health_rules", key, KEYS)
    code = _values.matching("A code in metax_health_rules", rule.get("code", ""), r"[a-z][a-z0-9_]*", "fan_slow")
    if code in CODES:
        raise Refusal(f"metax_health_rules uses the built-in code {code}", "Give the rule another code.")
    try:
        when = jmespath.compile(str(rule.get("when", "")))
    except ValueError as error:
        cause = f"'when' of {code} in metax_health_rules is not JMESPath ({str(error).splitlines()[0].rstrip(':')})"
        raise Refusal(cause, "Write it like: power_w > `300`") from error
    severity = _values.choice("A severity in metax_health_rules", rule.get("severity", "warning"), ["warning", "fault"])
    return Rule(code, when, severity, str(rule.get("message", rule["when"])), str(rule.get("action", "Ask the site.")))


def compile_rules(rules: list[dict[str, Any]]) -> list[Rule]:
    return [_compile(rule) for rule in rules]


def _fields(tree: dict[str, Any]) -> Iterator[str]:
    if tree["type"] == "field":
        yield tree["value"]
    for child in tree["children"]:
        yield from _fields(child) if isinstance(child, dict) else ()


def apply(rules: list[Rule], gpus: list[dict[str, Any]]) -> Iterator[Finding]:
    for rule in rules:
        # JMESPath reads a misspelt name as null, which would make a rule that can never fire.
        unknown = sorted(set(_fields(rule.when.parsed)) - FIELDS)
        if unknown:
            yield finding("rule_failed", f"rule {rule.code} names {unknown[0]}, which is not a fact about a GPU")
            continue
        for gpu in gpus:
            try:
                result = rule.when.search(gpu)
            except (ValueError, TypeError) as error:
                yield finding("rule_failed", f"rule {rule.code} failed: {error}", gpu["bus_id"])
                continue
            if result:
                yield {key: getattr(rule, key) for key in KEYS if key != "when"} | {"bus_id": gpu["bus_id"]}
