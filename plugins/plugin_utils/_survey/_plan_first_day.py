"""Which of the vendor's facts hold on a node, and the files that show it."""

from __future__ import annotations

import json
from dataclasses import dataclass

from ...module_utils._support._evidence import smi_file
from .._core._answers import Node, Probes
from .._core._outcome import State
from .._core._plan import Plan
from .._core._run import Run
from .._core._settings import Variables
from ._vendor_checks import Assumed
from ._vendor_facts import DIFFERS, FACTS, HOLDS, NOT_CHECKED, judge


@dataclass(frozen=True)
class Settings:
    assumed: Assumed
    timeout: int

    @classmethod
    def read(cls, given: Variables) -> Settings:
        return cls(given.read(Assumed), given["metax_smi_timeout"])


def probes(settings: Settings, _run: Run) -> Probes:
    assumed = settings.assumed
    programs = [*assumed.perf_paths, assumed.launcher]
    return {"first_day": {"timeout": settings.timeout, "packages": assumed.packages, "programs": programs}}


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    seen, result = node["first_day"], Plan("first day")
    verdicts = [judge(fact, seen, settings.assumed) for fact in FACTS]
    by_kind = {kind: [item for item in verdicts if item.kind == kind] for kind in (DIFFERS, HOLDS, NOT_CHECKED)}
    counts = ", ".join(f"{kind}: {len(by_kind[kind])}" for kind in (HOLDS, DIFFERS, NOT_CHECKED))
    result.tell(State.DEGRADED if by_kind[DIFFERS] else State.OK, counts)
    if run.check_mode:
        result.detail("check mode saves nothing")
    # The table prints a note once, for all the nodes that have it.
    result.note(*(str(item) for items in by_kind.values() for item in items))
    result.arguments["files"] = {
        "first-day/verdicts.txt": "".join(
            f"{fact.claim}\n  {item}\n" for fact, item in zip(FACTS, verdicts, strict=True)
        ),
        "first-day/seen.json": json.dumps({key: value for key, value in seen.items() if key != "smi"}, indent=2),
        **(seen["smi"] or {smi_file(()): "[not asked, since the module is not loaded]\n"}),
    }
    return result
