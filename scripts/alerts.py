"""Writes one alert for each finding at the end of monitoring/alerts.yml."""

import re
from collections.abc import Iterator
from pathlib import Path

from plugins.module_utils._gpu._findings import CODES

ROOT = Path(__file__).resolve().parents[1]
ALERTS = ROOT / "monitoring/alerts.yml"
NOTICE = "  # `make docs` writes the rest from the table of findings."
# By a finding's severity: the alert's, and how long every sample must have had it.
TERMS = {"fault": ("critical", "2m"), "unknown": ("critical", "2m"), "warning": ("warning", "10m")}
# The timer runs no test on the GPUs, nor the site's rules.
NOT_WATCHED = ("active_", "accept_", "rule_")
PLACE = "{{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}"


def _anchors() -> dict[str, str]:
    """Of the section of docs/findings.md that has each code."""
    sections = re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", (ROOT / "docs/findings.md").read_text("utf-8"), re.MULTILINE)
    rows = ((title, code) for title, text in sections for code in re.findall(r"^\| `(\w+)` \|", text, re.MULTILINE))
    return {code: title.lower().replace(" ", "-") for title, code in rows}


def name_of(code: str) -> str:
    return "Metax" + code.title().replace("_", "")


def _rules() -> Iterator[str]:
    yield from (NOTICE, "  - name: metax-findings", "    rules:")
    anchors = _anchors()
    for code, (severity, action) in CODES.items():
        if not code.startswith(NOT_WATCHED):
            level, delay = TERMS[severity]
            yield f"      - alert: {name_of(code)}"
            yield f'        expr: metax_monitor_findings{{code="{code}"}} > 0'
            yield f"        for: {delay}"
            yield f"        labels: {{severity: {level}}}"
            yield "        annotations:"
            yield f"          summary: {code} on {PLACE}"
            yield f"          remedy: >-\n            {action}"
            yield f"          runbook_url: docs/findings.md#{anchors[code]}"


def files() -> dict[Path, str]:
    return {ALERTS: ALERTS.read_text("utf-8").partition(NOTICE)[0] + "".join(f"{line}\n" for line in _rules())}
