"""Asks a running job for a checkpoint. job_callback.py answers, in the first rank."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from pathlib import Path

from .._base import _state
from .._base._errors import Refusal
from .._base._outcome import Outcome, Result
from . import _job_look, _jobs
from ._attempt_files import Attempt

# For so long a saved job waits to be stopped.
WAIT_SECONDS = 300
# A job counts as hung after this many times its longest step, and for a save not before so many seconds.
STEP_FACTOR, LEAST_PATIENCE = 5, 60
# Other nodes' files may show late.
SHOW_SECONDS = 60


def hang_limit(least: float, longest_step: float) -> float:
    return max(least, STEP_FACTOR * longest_step)


class _Request:
    def __init__(self, name: str, record: _jobs.JobRecord) -> None:
        self.name, self.number = name, record["attempt"]["number"]
        self.id, self.files = os.urandom(8).hex(), _job_look.files_of(name, record)

    def _attempt(self, output: Path) -> Attempt:
        return Attempt(output, self.number)

    def send(self, wait: int) -> None:
        self.files(lambda output: self._attempt(output).write("request", id=self.id, wait=wait))

    def withdraw(self) -> None:
        self.files(lambda output: self._attempt(output).remove("request"))

    def answer(self) -> dict[str, int]:
        answer: dict[str, int] = self.files(lambda output: self._attempt(output).read("answer"))
        return answer if str(answer.get("id")) == self.id else {}


def _futile(rank: _jobs.JobRecord, then_stop: bool) -> str | None:
    pace = rank["pace"]
    if not rank["running"] or rank["peers_ended"]:
        return "it does not run on all its nodes"
    if rank["run"]["verdict"] == "diverged":
        return "it has diverged, and that checkpoint could displace a good one"
    if not pace:
        return "it has taken no step yet" if then_stop else None
    hung = rank["quiet"] > hang_limit(LEAST_PATIENCE, pace["longest"])
    return f"it has made no progress for {rank['quiet']:.0f} s" if hung else None


def _saved(request: _Request, seconds: int, then_stop: bool) -> _jobs.JobRecord:
    deadline, sent = time.monotonic() + seconds, False
    while True:
        answer, rank = request.answer(), _job_look.look(request.name, 0) or {}
        run: _jobs.JobRecord = rank["run"]
        over = answer.get("done") or (sent and not rank["running"])
        if over and (run["checkpoint_step"] or 0) >= (answer.get("step") or run["max_steps"] or float("inf")):
            return run
        if answer.get("done"):
            deadline = min(deadline, time.monotonic() + SHOW_SECONDS)
        why = None if answer and rank["running"] else _futile(rank, then_stop)
        if why:
            raise Refusal(why, "")
        if time.monotonic() > deadline:
            lack = "".join(run["incomplete"][:1]) if answer.get("done") else ""
            raise Refusal(lack or f"no checkpoint was whole within swift_train_save_timeout, {seconds} s", "")
        if not sent:
            request.send(WAIT_SECONDS * then_stop)
        sent = True
        time.sleep(0.3)


def save(name: str, seconds: int, then_stop: bool) -> Result:
    """With `then_stop`, the job takes no further step for a while. Only the first rank's node does anything."""
    record = _state.load(_jobs.of_job(name))
    if record.get("rank") != 0 or not _jobs.processes(name):
        return Result(Outcome.PASSED, "")
    if not (record.get("attempt") or {}).get("saves"):
        raise Refusal("it was not started with the plugin that saves on request", "")
    request = _Request(name, record)
    try:
        run = _saved(request, seconds, then_stop)
    except Refusal:
        with suppress(Refusal):
            request.withdraw()
        raise
    said = f"checkpoint-{run['checkpoint_step']} was saved" + ", with weights only" * run["weights_only"]
    return Result(Outcome.PASSED, said, True)


def let_go_on(name: str) -> None:
    """Ends the wait of a job that was saved to be stopped."""
    _Request(name, _state.load(_jobs.of_job(name))).withdraw()
