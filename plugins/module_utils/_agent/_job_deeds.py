"""What a supervisor, or a rollout that interrupts a job, has a node do.

Each deed names the attempt that it is about, so that one which comes late or twice does no harm.
"""

from __future__ import annotations

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence, TypeVar

from .._base import _apart, _state
from .._base._errors import Deferred, Refusal
from .._base._outcome import Outcome, Result
from .._container import _containers
from .._gpu import _health
from .._job import _attempt_files, _job_control, _job_loan, _job_save, _jobs
from .._safety import _gate, _lease, _operation, _reservations
from .._service import _quarantine
from . import _job_view

T = TypeVar("T")
# Other work, such as a launch of another container, may have the node's lock for a moment.
LOCK_SECONDS = 30
FOLDER_SECONDS = 240


@dataclass(frozen=True)
class Deeds:
    name: str
    id: str
    attempt: int
    output: str
    tool: str
    gate: _gate.Policy
    lease: _lease.Lease
    health: _health.Standard | None
    grace: int
    secret_env: str | None
    cap: _quarantine.Cap

    def _note(self, **values: object) -> None:
        _jobs.note(self.name, self.id, self.attempt, **values)

    def _record(self) -> _jobs.JobRecord:
        """Empty unless it is of this attempt."""
        record = _state.load(_jobs.of_job(self.name))
        return record if _jobs.number_in(record, self.id) == self.attempt else {}

    def _reserve(self, attempt: int, container: str, lent: bool = False) -> None:
        _reservations.place(self.name, self.id, attempt, container, self.lease, lent)

    def _locked(self, verb: str, work: Callable[[], Result]) -> None:
        deadline = time.monotonic() + LOCK_SECONDS
        while True:
            with _lease.preparing_a_job():
                done = _operation.perform(self.lease, f"{verb} job {self.name}", work)
            if done.outcome is Outcome.PASSED:
                return
            if not done.msg.startswith("locked by") or time.monotonic() > deadline:
                raise Deferred(done.msg)
            time.sleep(0.5)

    def _in_folder(self, work: Callable[[Path], T]) -> T:
        pid = _containers.running(self.gate.scope.container).pid
        return _apart.read(self.output, lambda: work(Path(self.output)), FOLDER_SECONDS, pid)

    def keep(self) -> None:
        """Reserves a node of the job, or renews that."""
        with _lease.alone():
            record, old = self._record(), _reservations.of_job(self.name)
            if record and not record.get("closed"):
                self._reserve(max(self.attempt, old.attempt if old else 0), record["container"], bool(old and old.lent))

    def take(self) -> None:
        """Reserves an idle node for the next attempt."""

        def work() -> Result:
            container, old = _containers.running(self.gate.scope.container), _reservations.of_job(self.name)
            own = self.gate._replace(job=self.name if not old or old.id == self.id else None)
            _gate.require(own, _gate.Purpose.JOB, _gate.scope_of(container))
            self._reserve(self.attempt + 1, container.name)
            return Result(Outcome.PASSED, "reserved")

        self._locked("take a spare for", work)

    def free(self, attempt: int) -> None:
        with _lease.alone():
            old = _reservations.of_job(self.name)
            if not old or (old.id == self.id and old.attempt <= attempt):
                _reservations.lift(self.name)

    def _end_up_to(self, attempt: int) -> None:
        def is_meant() -> bool:
            number = _jobs.number_in(_state.load(_jobs.of_job(self.name)), self.id)
            return number is not None and number <= attempt

        if _jobs.processes(self.name) and is_meant():
            done = _operation.perform_beside_the_lock(
                self.lease.owner, f"end job {self.name}", lambda: _job_control.end(self.name, self.grace, is_meant)
            )
            if done.outcome is not Outcome.PASSED:
                raise Deferred(done.msg)

    def end(self, ending: Mapping[str, object] | None) -> None:
        """The cause is noted first, since ending the ranks blurs it."""
        with suppress(OSError):
            if ending and not self._record().get("ended"):
                self._note(ended=ending)
        self._end_up_to(self.attempt)

    def close(self, state: str, reason: str) -> None:
        """No supervisor carries the job on after this."""
        with suppress(OSError):
            if not self._record().get("closed"):
                self._note(closed={"state": state, "reason": reason})
        self.free(self.attempt + 1)

    def quarantine(self, why: str) -> None:
        """Once only, so that it stays away when a person has cleared it."""
        if not any(item.get("event") == _quarantine.RECORD and item.get("said") == why for item in _state.audited()):
            _quarantine.place(self.lease.owner, why)
            _quarantine.enforce(_quarantine.Terms(self.gate.scheduler, self.gate.timeout, self.cap), is_faulty=True)

    def leave(self, attempt: int, why: str) -> None:
        """For a node that the job has left after that attempt."""
        if why:
            self.quarantine(why)
        self._end_up_to(attempt)
        self.free(attempt)

    def fence(self, ranks: Sequence[int]) -> None:
        self._in_folder(lambda output: _attempt_files.fence(_attempt_files.Attempt(output, self.attempt), ranks))

    def mark(self, token: str) -> None:
        self._in_folder(lambda output: _attempt_files.leave_mark(output, token))

    def see(self, token: str) -> None:
        if not self._in_folder(lambda output: _attempt_files.sees_mark(output, token)):
            raise Deferred(_attempt_files.UNSEEN)

    def start(self, launch: Mapping[str, Any], on_loan: bool = False) -> None:
        env = json.dumps(_job_loan.variables(self.name)) if on_loan else self.secret_env
        rank = _job_control.Rank.parse(launch, env)
        self._locked("start", lambda: _job_control.start(self.name, self.tool, rank, self.gate, self.lease, on_loan))

    def check(self, whole_node: bool) -> None:
        """Refuses a node that would not take the job again once it has stopped."""
        scope = _gate.scope_of(_containers.running(self.gate.scope.container))
        scope = _gate.Scope(scope.container, whole_node=True) if whole_node else scope
        with _lease.preparing_a_job():
            own = self.gate._replace(job=self.name, excused=lambda: _jobs.processes(self.name))
            _gate.require(own, _gate.Purpose.JOB, scope)
        trouble = _health.obstacle(self.health) if self.health else "health was not examined"
        if trouble:
            raise Deferred(trouble)

    def save(self, seconds: int) -> None:
        if not self._record() or not _job_save.save(self.name, seconds, then_stop=True).changed:
            raise Deferred("it no longer runs")

    def go_on(self) -> None:
        _job_save.let_go_on(self.name)

    def lend(self, failure: str | None) -> None:
        """Comes before `pause` on any node, and ends nothing."""
        record = self._record()
        if not record or record.get("closed"):
            raise Deferred("the job has been stopped or resumed by somebody else")
        loan = record.get("loan") or {"means": _job_view.means(record["container"])}
        if not record.get("loan"):
            _job_loan.keep_variables(self.name)
        self._reserve(self.attempt + 2, record["container"], lent=True)
        self._note(loan={**loan, "attempt": self.attempt, "failure": loan.get("failure") or failure})

    def pause(self, ending: Mapping[str, object]) -> None:
        self._note(stopped=f"{self.lease.owner} at {_state.now()}, for a change of its nodes")
        self.end(ending)

    def settle(self) -> None:
        """Ends the loan."""
        with _lease.alone():
            record = _state.load(_jobs.of_job(self.name))
            if record.get("loan") and _jobs.number_in(record, self.id) is not None:
                _state.update(_jobs.of_job(self.name), loan=None)
                _job_loan.forget(self.name)
                _reservations.lift(self.name)
        if record.get("loan") and record["attempt"].get("supervised"):
            self.keep()


def carry_out(deeds: Deeds, orders: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """For each deed, why it was not done, or nothing. One that fails does not keep back the next."""
    troubles = {}
    for order in orders:

        def work(order: Mapping[str, Any] = order) -> Result:
            if order["deed"].startswith("_") or not callable(getattr(deeds, order["deed"], None)):
                raise Refusal(f"There is no deed called {order['deed']}", "Correct it.")
            getattr(deeds, order["deed"])(**{key: value for key, value in order.items() if key != "deed"})
            return Result(Outcome.PASSED, "")

        troubles[order["deed"]] = _operation.attempt(work).msg.partition("\n")[0].rstrip(".")
    return troubles
