"""Asks the supervisor's decision for the next round, and hands out its errands or writes its rows."""

from __future__ import annotations

import time
import uuid
from dataclasses import asdict, replace

from ansible.utils.display import Display

from ..module_utils._base._errors import Refusal
from ..module_utils._base._values import printable
from ..plugin_utils._accept._terms import Terms as AcceptTerms
from ..plugin_utils._core._action import FleetAction
from ..plugin_utils._core._answers import Result
from ..plugin_utils._core._ledger import PLAN
from ..plugin_utils._core._outcome import TRIAL, Entry, NextStep, State, Trial, failure
from ..plugin_utils._core._safety import Cap, names_container
from ..plugin_utils._healing import _errands, _supervisor
from ..plugin_utils._healing._errands import OVER
from ..plugin_utils._healing._terms import Round, Terms
from ..plugin_utils._healing._views import Claim, View
from ..plugin_utils._job import _plan_train
from ..plugin_utils._report import _news, _notifier
from ..plugin_utils._report._table import names

TERMS = "terms"


class ActionModule(FleetAction):
    _requires_connection = False

    def act(self) -> Result:
        so_far = self.options(so_far={"type": "dict"})["so_far"]
        if so_far and not so_far["more"]:
            return OVER
        self.carriers = list(self.task_vars["_swift_train_located"]["nodes"])
        if not so_far:
            self.play_board.take("", _errands.ROUND)
        known = (self.play_board.look("", _errands.ROUND) or {}).get("claim")
        try:
            terms = Terms(**self.play_board.look("", TERMS)) if so_far else self._terms()
            decided = self._checked(_supervisor.decide(terms, known, _errands.views(self.play_board), time.time()))
            self._notify(terms.name, decided)
            if decided.end:
                return self._end(decided.end, decided.claim)
            self._tell(terms.name, decided.news)
            time.sleep(decided.pause)
            about = {
                "name": terms.name,
                "output": terms.output,
                "stall_timeout": terms.stall_timeout,
                "supervised": True,
            }
            inventory = self.task_vars["groups"]["all"]
            visits = _errands.hand_out(self.play_board, about, decided.claim, decided.errands, self.carriers, inventory)
        except Refusal as refusal:
            return self._end(failure(str(refusal)), known)
        if decided.trial:
            own = decided.claim.get("container") if decided.claim and not names_container(self.variables()) else None
            self.play_board.pin(
                "", TRIAL, Trial(nodes=decided.trial, carriers=self.carriers, job=terms.name, container=own)
            )
        return _errands.another_round(so_far, visits) | {"tests": bool(decided.trial)}

    def _terms(self) -> Terms:
        # Only a later attempt uses these, and by then nobody is there to correct them.
        self.variables(order={"swift_train_action": "resume"}).read(_plan_train.Settings)
        self.variables().read(Cap)
        terms = Terms.read(self.variables(), self.carriers, self.task_vars["groups"], uuid.uuid4().hex)
        if terms.accept_first or terms.accept_on_trouble:
            self.variables().read(AcceptTerms)
        self.play_board.pin("", TERMS, asdict(terms))
        return terms

    def _checked(self, decided: Round) -> Round:
        if not self._task.check_mode or not (decided.trial or any(errand.deeds for errand in decided.errands.values())):
            return decided
        verb = "supervise" if decided.claim else "start and supervise"
        return replace(decided, end=Entry(State.PLANNED, f"would {verb} the job", NextStep()))

    def _notify(self, name: str, decided: Round) -> None:
        """A supervisor may run for a week, so it tells of each attempt at once."""
        found = _supervisor.standing(name, decided.claim, _errands.views(self.play_board))
        is_new = found and list(found[:4]) != self.play_board.look(name, "notified")
        if found and is_new and self.task_vars.get("metax_notify") and not self._task.check_mode:
            self.play_board.pin(name, "notified", found[:4])
            _notifier.notify(self.variables(), _news.of_job(*found))

    def _tell(self, name: str, news: str) -> None:
        if news and news != self.play_board.look(name, "told"):
            self.play_board.pin(name, "told", news)
            Display().display(printable(f"{time.strftime('%H:%M:%S')} {name}: {news}"))

    def _end(self, row: Entry, claim: Claim | None) -> Result:
        """A node that the job has left says so, and is no failure of this run."""
        spares = (self.play_board.look("", TERMS) or {}).get("spares", [])
        own = claim["hosts"] if claim else [host for host in self.carriers if host not in spares]
        left, views = claim.get("left", {}) if claim else {}, _errands.views(self.play_board)
        if row.next and not row.next.nodes and dict(row.next.variables) and claim:
            row = replace(row, next=replace(row.next, nodes=tuple(own)))
        shown = [host for host in own if host in self.hosts] or self.carriers
        row = replace(row, details=(f"its nodes are {names(own)}",) * (shown != own))
        for host in {*self.carriers, *shown, *left} & set(self.hosts):
            entries = [row] if host in shown else [Entry(State.SKIPPED, "has no part in the job")] * (host not in left)
            if host in left:
                entries.append(_left(left[host][1], views.get(host, {})))
            self.ledger.write(host, "job", PLAN, entries)
        return OVER


def _left(why: str, view: View) -> Entry:
    if why and view.get("lost"):
        said = f"was replaced, and is still to be quarantined: {why}"
        return Entry(State.DEGRADED, said, NextStep("when it answers"))
    if why and view.get("quarantine"):
        said = f"was replaced, and is quarantined: {view['quarantine']}"
        return Entry(State.DEGRADED, said, NextStep("when mended", "accept"))
    return Entry(State.SKIPPED, "was replaced")
