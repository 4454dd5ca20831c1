"""After a rolling playbook's first pass: interrupts the named jobs one by one, and returns to deferred nodes."""

from __future__ import annotations

import time
from dataclasses import asdict

from ansible.utils.display import Display

from ..module_utils._base._errors import Refusal
from ..module_utils._base._values import printable
from ..plugin_utils._core._action import FleetAction
from ..plugin_utils._core._answers import Result
from ..plugin_utils._core._asking import SURVEY
from ..plugin_utils._core._outcome import Entry, State, summary
from ..plugin_utils._healing import _errands, _interruption
from ..plugin_utils._healing._interruption import BACK, CHANGE, Move, Situation
from ..plugin_utils._healing._views import Errand, Job, claims, latest
from ..plugin_utils._job._job_finding import jobs_among
from ..plugin_utils._report._table import names
from ..plugin_utils._rollout import _returning
from ..plugin_utils._rollout._returning import Progress
from ..plugin_utils._rollout._rollout import EARLIER, OUTCOME, RETURNING
from ..plugin_utils._rollout._turn import Patience

NOTHING: Result = {"more": False, "visits": {}, "polled": [], CHANGE: [], BACK: {}}


class ActionModule(FleetAction):
    _requires_connection = False

    def act(self) -> Result:
        args = self.options(purpose={"type": "str", "required": True}, so_far={"type": "dict"})
        self.purpose = args["purpose"]
        if args["so_far"] and not args["so_far"]["more"]:
            return NOTHING
        state = Progress(**self.play_board.look("", RETURNING)) if args["so_far"] else self._begin()
        if not state:
            return NOTHING
        self.state, state.rounds = state, state.rounds + 1
        step = self._next()
        self.play_board.pin("", RETURNING, step and asdict(state))
        for host in [*step.get(CHANGE, []), *step.get(BACK, [])] if step else []:
            self.play_board.take(host, SURVEY)
        return NOTHING | step | {"more": True, "batch": _errands.batch(state.rounds)} if step else NOTHING

    def _begin(self) -> Progress | None:
        try:
            wanted = self.variables().read(Patience)
        except Refusal:
            # Each host that has work has failed with that already.
            return None
        if self._task.check_mode or not (wanted.wait or wanted.jobs):
            return None
        self.play_board.take("", _errands.ROUND)
        return Progress(time.monotonic() + wanted.wait, time.monotonic(), wanted.jobs, wanted.jobs)

    def _rows(self) -> dict[str, Entry]:
        return {host: summary(self.ledger.read(host)) for host in self.hosts}

    def _halted(self) -> bool:
        shared = self.play_board.look("", EARLIER)
        outcomes = {host: self.board.look(host, OUTCOME) for host in self.hosts}
        return bool(self.state.failed or (shared and _returning.has_stopped(shared, outcomes)))

    def _next(self) -> Result | None:
        while self.state.queue:
            step = None if self.state.ending else self._interrupt(self.state.queue[0])
            if step:
                return step
            self.play_board.take("", _errands.ROUND)
            self.state.queue, self.state.tried, self.state.ending = self.state.queue[1:], [], False
        return self._wait()

    def _situation(self) -> Situation:
        rows, given = self._rows(), self.variables().read(Patience)
        waiting = [host for host, row in rows.items() if _returning.waits_to_be_idle(row)]
        troubled = [host for host, row in rows.items() if row.state.rank >= State.DEFERRED.rank and host not in waiting]
        limits = given.save_timeout, given.stall_timeout
        return Situation(self.purpose, self.hosts, waiting, troubled, self._halted(), self.state.tried, *limits)

    def _find(self, name: str) -> Job | Entry:
        views, known = _errands.views(self.play_board), self.play_board.look("", _errands.ROUND)["claim"]
        parts = {host: part for host, view in views.items() if (part := view.get("part"))}
        jobs = jobs_among(parts)
        busy = [job for job in jobs if any(part["running"] or part["loan"] for part in job.values())]
        if not known and len(busy) != 1:
            many = f"There are {len(busy)} jobs called {name}, so none was interrupted. Choose one with --limit."
            return Entry(notes=(many if busy else f"No job {name} runs on these nodes.",))
        lead = known or claims([views[next(iter(busy[0]))]])[0]
        return Job(name, latest(lead, views), views, time.time())

    def _interrupt(self, name: str) -> Result | None:
        if not self.play_board.look("", _errands.ROUND):
            reached = [host for host, row in self._rows().items() if row.state is not State.UNREACHABLE]
            return self._send(name, None, Move(dict.fromkeys(reached, Errand())))
        job = self._find(name)
        if isinstance(job, Entry):
            self.ledger.write(self.hosts[0], f"job {name}", "search", [job])
            return None
        move = _interruption.decide(job, self._situation())
        if move.news:
            Display().display(printable(f"{name}: {move.news}"))
        if move.end:
            for host in set(job.hosts) & set(self.hosts) if move.end != Entry() else ():
                self.ledger.write(host, f"job {name}", "interruption", [move.end])
            self.state.ending, self.state.failed = True, self.state.failed or move.end.state.is_bad
        if move.work:
            self.state.tried.append(move.work)
            self.state.named = [other for other in self.state.named if other != name]
        return self._send(name, job, move) if move.errands else None

    def _send(self, name: str, job: Job | None, move: Move) -> Result:
        about: Result = {"name": name, "output": None, "supervised": False}
        about["stall_timeout"] = self.variables().read(Patience).stall_timeout
        inventory = self.task_vars["groups"]["all"]
        visits = _errands.hand_out(
            self.play_board, about, job.claim if job else None, move.errands, self.hosts, inventory
        )
        step: Result = {"visits": visits}
        if move.work == BACK and job:
            loans = {host: part["loan"] for host in move.hosts if (part := job.part(host))}
            return step | {BACK: {host: _returning.way_back(loan["means"]) for host, loan in loans.items() if loan}}
        return step | {CHANGE: move.hosts}

    def _wait(self) -> Result | None:
        state, now = self.state, time.monotonic()
        deferred = [host for host, row in self._rows().items() if row.state is State.DEFERRED]
        if not deferred or self._halted() or (now > state.until and not state.polled):
            return None
        if state.polled:
            polls = self.registered("_metax_gates")
            gates = {host: polls[host]["results"][0].get("obstacle") for host in deferred}
            due = _returning.is_worth_a_pass(state.gates, gates, now - state.last_pass)
            state.gates, state.polled = gates, False
            if due:
                # A job that could not be saved, or had not begun, gets another chance after the pass.
                state.last_pass, state.queue = now, state.named
                return {CHANGE: deferred}
            return self._wait()
        if not state.gates:
            Display().display(f"Waiting up to {state.until - now:.0f} s for {names(deferred)}")
        time.sleep(max(0, min(_returning.POLL_SECONDS * bool(state.gates), state.until - now)))
        state.polled = True
        return {"polled": deferred}
