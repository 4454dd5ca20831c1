"""What the monitor's timer runs: one look at the node, judged with its history, and written as metrics."""

from __future__ import annotations

import sys
import time
from pathlib import Path
from typing import Callable, Iterable, Iterator, Mapping

from .._base import _state
from .._base._errors import Refusal
from .._base._files import write_atomically
from .._base._process import deadline
from .._docker import _engine, _family
from .._driver import _driver_release
from .._gpu import _findings, _health, _rdma, _unattended
from .._gpu._findings import Finding
from .._monitor import _history, _metrics, _store
from .._monitor._metrics import Sample
from .._safety import _gate, _journal
from .._service import _hold, _quarantine
from . import _tick_jobs

WHO = "the monitor"
JOB_SECONDS = 20
HELP = {
    **_metrics.HELP,
    "metax_monitor_timestamp_seconds": "When the monitor wrote this file.",
    "metax_monitor_interval_seconds": "How often it is to do that.",
    "metax_monitor_paused": "Whether it left the GPUs alone for a change of the driver or maintenance.",
    "metax_monitor_failed": "Whether this part of its look has failed.",
    "metax_monitor_findings": "The findings of the last sample alone, whether they have lasted or not.",
    "metax_node_gate": "1 for the gate's answer.",
    "metax_node_quarantine_drain": "1 for how the quarantine's drain stands in the scheduler.",
    "metax_gpu_info": "The UUID of the GPU at a PCI address, by which mx-exporter's readings can be joined.",
    "metax_job_running": "Whether the job has processes on this node.",
    "metax_job_progress_timestamp_seconds": "When the job last made progress, as this node sees it.",
}


class Tick:
    def __init__(self, policy: _store.Policy) -> None:
        self.policy, self.now = policy, time.time()
        self.standard, self.gate = _health.Standard(**policy["health"]), _gate.Policy.parse(policy["gate"])
        self.history, self.has_history = _history.History(), False
        # The sample as one look judges it, or None while the monitor is paused; and its findings that count.
        self.sample: dict[str, object] | None = None
        self.seen: list[Finding] = []
        self.lasting: list[Finding] = []
        self.versions: dict[str, object] = dict.fromkeys(("driver", "module", "release", "image"))
        self.module: Mapping[str, object] | None = None
        self.verdict = "unknown"
        self.failed: dict[str, bool] = {}

    def attempt(self, part: str, work: Callable[[], Iterable[Sample] | None]) -> list[Sample]:
        """Whatever goes wrong in one part, the others are still written."""
        self.failed.setdefault(part, False)
        found: list[Sample] = []
        try:
            found.extend(work() or ())
        except Exception as error:
            self.failed[part] = True
            sys.stderr.write(f"{part}: {error if isinstance(error, (Refusal, OSError)) else repr(error)}\n")
        return found

    def _recall(self) -> None:
        self.history, self.has_history = _store.load_history(), True

    def _remember(self) -> None:
        if self.has_history:
            self.history.trim(self.now)
            _store.save_history(self.history)

    def _read_gpus(self) -> Iterator[Sample]:
        with _unattended.reading() as may_read:
            if not may_read:
                return
            reading, host = _health.look(self.standard)
        limits, facts = self.standard.thresholds, reading.facts
        facts["gpus"] = self.history.with_growth(facts["gpus"], limits["retired_pages_fault"], self.now)
        rdma = _rdma.Reading(
            self.history.with_port_growth(host.rdma.ports, self.now), host.rdma.failure, self.history.adapters
        )
        sample = _health.assess(reading, host._replace(rdma=rdma), self.standard)
        self.history.adapters = sorted({*self.history.adapters, *(port["adapter"] for port in sample["rdma"])})
        self.sample, self.seen, self.module = sample, sample["findings"], host.module
        for gpu in facts["gpus"]:
            yield "metax_gpu_info", {key: gpu[key] for key in ("bus_id", "die", "uuid")}, 1

    def _judge(self) -> None:
        if self.failed["health"]:
            self.sample = self.sample or {}
            self.seen = [*self.seen, _findings.finding("monitor_failed", "the monitor could not read the GPUs")]
        if self.sample is not None:
            self.lasting = self.history.lasting(self.seen, self.policy["samples"], self.now)
            self.history.when, self.history.status = self.now, _findings.verdict(self.lasting, ())["status"]

    def _health(self) -> Iterator[Sample]:
        # Without a history nothing would ever have lasted, so then one sample decides.
        counted = self.seen if self.failed["history"] else self.lasting
        yield from _metrics.of_health({} if self.sample is None else {**self.sample, **_findings.verdict(counted, ())})
        yield from _metrics.of_findings("metax_monitor_findings", _history.with_implied(self.seen))
        yield "metax_monitor_paused", {}, self.sample is None
        yield _metrics.STAMP, {"reading": "health"}, int(self.now)

    def _quarantine(self) -> Iterator[Sample]:
        faults = [item for item in self.lasting if item["severity"] == "fault"]
        # Between the steps of a change the GPUs are meant to be gone.
        is_changing = _journal.of_driver().entries or _journal.of_maintenance().entries
        if faults and self.policy["quarantine"] and not is_changing and not _quarantine.current():
            _quarantine.place(WHO, _findings.describe(faults[0]))
            self.history.note(f"quarantined: {_findings.describe(faults[0])}", self.now)
        cap = _quarantine.Cap(**self.policy["cap"])
        _quarantine.enforce(_quarantine.Terms(self.gate.scheduler, self.gate.timeout, cap), bool(faults))
        record = _quarantine.current() or {}
        yield "metax_node_quarantined", {}, bool(record)
        if "drain" in record:
            yield "metax_node_quarantine_drain", {"state": record["drain"]}, 1

    def _gate(self) -> Iterator[Sample]:
        self.verdict = _gate.ask(self.gate, _gate.Purpose.STATUS).state
        yield "metax_node_held", {}, bool(_hold.current())

    def _containers(self) -> Iterator[Sample]:
        current = _family.current() if _engine.is_present() else []
        for item in current:
            own = _gate.ask(self.gate, _gate.Purpose.STEP, _gate.scope_of(item)) if len(current) > 1 else None
            gate = own.state if own else self.verdict
            yield from _metrics.of_container(item.name, item.release, item.image, item.running, gate)
            if item.name == self.gate.scope.container:
                self.versions.update(release=item.release, image=item.image)

    def _driver(self) -> None:
        if self.module:
            self.versions.update(driver=_driver_release.installed(self.module), module=self.module["loaded_version"])

    def _jobs(self) -> Iterator[Sample]:
        with deadline(JOB_SECONDS):
            yield from _tick_jobs.samples(self.history.jobs)

    def samples(self) -> list[Sample]:
        self.attempt("history", self._recall)
        found = self.attempt("health", self._read_gpus) + self.attempt("driver", self._driver)
        self.attempt("history", self._judge)
        found += self.attempt("quarantine", self._quarantine)
        with _engine.remembering({}):
            found += self.attempt("gate", self._gate) + self.attempt("containers", self._containers)
            found += self.attempt("jobs", self._jobs)
        self.attempt("history", self._remember)
        return [
            *self._health(),
            *found,
            *(("metax_node_gate", {"state": state}, state == self.verdict) for state in ("idle", "busy", "unknown")),
            ("metax_node_busy", {}, self.verdict != "idle"),
            ("metax_node_info", self.versions, 1),
            *(("metax_monitor_failed", {"part": part}, failed) for part, failed in self.failed.items()),
            ("metax_monitor_interval_seconds", {}, self.policy["interval"]),
            ("metax_monitor_timestamp_seconds", {}, round(time.time(), 1)),
        ]


def main() -> None:
    policy = _state.load(_store.POLICY)
    families: _metrics.Families = {}
    _metrics.add(families, policy["node"], Tick(policy).samples())
    write_atomically(Path(policy["textfile"]), _metrics.as_text(families, HELP).encode())
