"""A node's result, for the table, the reports and a job."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from ...module_utils._gpu import _findings
from ...module_utils._gpu._findings import Finding
from .._core._answers import Health
from .._core._outcome import WHEN_IDLE, WHEN_MENDED, Entry, NextStep, State, Tested
from .._report._acceptance import FIGURES, amount
from . import _kinds
from ._course import Course
from ._kinds import Reference
from ._pairs import NETWORK

NOT_COMPARED = (
    f"A comparison needs {_kinds.FEWEST_NODES} idle nodes with the same GPUs, driver, firmware and image, or a "
    "baseline of such nodes in metax_accept_baseline."
)
NEXT = {State.DEFERRED: WHEN_IDLE, State.UNREACHABLE: NextStep("check SSH, then"), State.FAILED: WHEN_MENDED}


@dataclass(frozen=True)
class Verdict:
    course: Course
    host: str

    @cached_property
    def _judged(self) -> Health:
        return _findings.verdict(self.course.findings(self.host), self.course.dossiers[self.host].get("ignore", []))

    @property
    def findings(self) -> list[Finding]:
        return list(self._judged["findings"])

    @cached_property
    def _figures(self) -> dict[str, tuple[list[float], Reference | None]]:
        peers, fabric, host = self.course.peers.get(self.host), self.course.fabrics.get(self.host), self.host
        found = {}
        for name, devices in peers.measurements(host).items() if peers else ():
            found[name] = list(map(median, devices)), peers.reference(host, name) if peers else None
        return found | (
            {NETWORK: ([fabric.figure(host)], fabric.reference)} if fabric and fabric.meetings[host] else {}
        )

    @property
    def _compared(self) -> str | None:
        reference = self._figures["product"][1] if "product" in self._figures else None
        return reference.source if reference and reference.source != _kinds.OWN else None

    def _gaps(self) -> Iterator[str]:
        """What a pass does not cover."""
        dossier, terms = self.course.dossiers[self.host], self.course.terms
        if not self._compared:
            yield "not compared with other nodes"
        if NETWORK not in self._figures:
            yield "its network was not tested" + ", for want of a partner" * terms.network
        elif self._compared and not self._figures[NETWORK][1]:
            yield "its network was not compared"
        if terms.device == "cpu":
            yield "it ran on the CPU, and tested no GPU"
        elif dossier["ranks"] < len(dossier["before"]["gpus"]):
            yield f"the container has {dossier['ranks']} of its {len(dossier['before']['gpus'])} GPUs"

    @cached_property
    def row(self) -> Entry:
        dossier, status = self.course.dossiers[self.host], self._judged["status"]
        state, reason = dossier.get("out", ("ok", ""))
        if _findings.fails(status, "unknown") and state != State.UNREACHABLE.value:
            said = "was not tested, since health is {}" if "loads" not in dossier else "did not pass"
            said = "could not be accepted" if "loads" in dossier and status == "unknown" else said
            return Entry(State.FAILED, said.format(status), NextStep(playbook="support_bundle"))
        if reason:
            return Entry(State(state), reason, NEXT[State(state)])
        if "loads" not in dossier:
            return Entry(
                State.PLANNED, f"would load {dossier['ranks']} GPUs for {self.course.terms.seconds} s", NextStep()
            )
        if not self._figures or dossier["loads"][-1]["trouble"]:
            return Entry(State.UNVERIFIED, "its test did not come to an end, and the finding is ignored", NextStep())
        if "pairs" in dossier and NETWORK not in self._figures:
            return Entry(State.UNVERIFIED, "its network was not tested, since its partners dropped out", NextStep())
        passed = "passed" + " with warnings" * bool(self.findings) + f" against {self._compared}" * bool(self._compared)
        release = dossier["release"] if self.course.terms.device != "cpu" else None
        state_now = State.DEGRADED if self.findings else State.OK
        return Entry(state_now, "; ".join([passed, *self._gaps()]), NextStep(playbook=release) if release else None)

    @property
    def passes(self) -> bool:
        return self.row.state in (State.OK, State.DEGRADED)

    @property
    def tested(self) -> Tested:
        faults = [item for item in self.findings if item["severity"] == "fault"]
        serious = [item for item in faults if item["code"] != "accept_slow"]
        kind = "passed" if self.passes else "faulty" if serious else "slow" if faults else "unproven"
        worst = [*serious, *faults, *(item for item in self.findings if item["severity"] == "unknown")]
        return Tested(kind=kind, reason=_findings.describe(worst[0]) if worst else self.row.reason)

    def _figure_facts(self, name: str) -> Mapping[str, object]:
        values, reference = self._figures[name]
        named = [item for item in self.findings if item.get("figure") == name]
        severities = [
            next((item["severity"] for item in named if item.get("gpu", rank) == rank), None)
            for rank in range(len(values))
        ]
        return {
            "unit": FIGURES[name].unit,
            "values": values,
            "outliers": severities,
            "reference": reference and reference.value,
            "source": reference and reference.source,
            "limit": reference and reference.value * self.course.terms.fault[name],
        }

    def _facts(self) -> dict[str, object]:
        dossier, fabric = self.course.dossiers[self.host], self.course.fabrics.get(self.host)
        known: dict[str, object] = {
            **self._judged,
            "passed": self.passes,
            "compared_with": self._compared,
            "seconds": self.course.terms.seconds,
            "device": self.course.terms.device,
            "measurements": len(dossier.get("loads", [])),
            "figures": {name: self._figure_facts(name) for name in self._figures},
            "pairs": [
                {"partner": item.partner, "figure": item.figure}
                for item in (fabric.meetings[self.host] if fabric else [])
            ],
        }
        del known["status"]
        if "before" not in dossier:
            return {"acceptance": known}
        runs = [*dossier.get("loads", []), *dossier.get("pairs", [])]
        known |= {
            "versions": _kinds.versions(dossier),
            "env": {key: value for run in runs for key, value in run.get("env", {}).items()},
        }
        known |= {"bus_ids": next((run["bus_ids"] for run in runs if "bus_ids" in run), [])}
        return {"acceptance": known, "health": dossier.get("after", dossier["before"])}

    def _described(self, item: Finding) -> str:
        gpus = self.course.dossiers[self.host].get("before", {}).get("gpus", [])
        serial = next((gpu["serial"] for gpu in gpus if gpu["bus_id"] == item["bus_id"]), None)
        return _findings.describe(item) + f" (serial {serial})" * bool(serial)

    def entries(self, for_job: bool) -> list[Entry]:
        """A job's row has its own state, and no room for figures."""
        details = tuple(map(self._described, self.findings))
        notes = tuple(dict.fromkeys(f"{item['code']}: {item['action']}" for item in self.findings))
        if for_job:
            return [Entry(details=(f"acceptance: {self.row.reason}", *details), notes=notes)]
        spans = {
            name: dict.fromkeys(map(amount, (min(values), max(values))))
            for name, (values, _reference) in self._figures.items()
        }
        figures = "; ".join(
            f"{FIGURES[name].title} {' to '.join(span)} {FIGURES[name].unit}" for name, span in spans.items()
        )
        notes += (NOT_COMPARED,) * bool(self._figures and not self._compared)
        return [self.row, Entry(details=details + (figures,) * bool(figures), notes=notes, facts=self._facts())]
