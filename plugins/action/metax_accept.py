"""Asks an acceptance's course for the next round, and hands out its orders or writes its rows."""

from __future__ import annotations

import time
import uuid
from dataclasses import asdict, replace

from ansible.utils.display import Display

from ..module_utils._base._errors import Refusal
from ..module_utils._base._values import printable
from ..plugin_utils._accept import _baseline, _pacing
from ..plugin_utils._accept._course import Course
from ..plugin_utils._accept._dossier import ABOUT, DOSSIER, LOAD, ORDER, PAIR, Dossier, Order
from ..plugin_utils._accept._terms import SHORT_SECONDS, Terms
from ..plugin_utils._accept._verdict import Verdict
from ..plugin_utils._core._action import FleetAction
from ..plugin_utils._core._answers import Result
from ..plugin_utils._core._ledger import PLAN
from ..plugin_utils._core._outcome import TESTED, TRIAL, State, Tested, Trial
from ..plugin_utils._healing._errands import OVER, another_round
from ..plugin_utils._report._destinations import Destinations
from ..plugin_utils._report._table import names

SUBJECT = "acceptance"


class ActionModule(FleetAction):
    _requires_connection = False

    def act(self) -> Result:
        so_far = self.options(so_far={"type": "dict"})["so_far"]
        if so_far and not so_far["more"]:
            return OVER
        about = self.play_board.look("", ABOUT) if so_far else self._begin()
        if not about:
            return OVER
        self.trial: Trial = about["trial"]
        orders = self._unfinished()
        if orders:
            time.sleep(max(1, about["pace"]["pause"]))
        else:
            dossiers = {host: self.play_board.look(host, DOSSIER) for host in self.trial["nodes"]}
            course = Course(Terms(**about["terms"]), dossiers, about["baseline"])
            orders = course.orders()
            if not orders or (self._task.check_mode and so_far):
                return self._end(course)
            about["pace"] = self._hand_out(orders, course)._asdict()
            self.play_board.pin("", ABOUT, about)
        visits = {host: [node for node in nodes if node in orders] for host, nodes in about["pace"]["visits"].items()}
        return another_round(so_far, visits)

    def _begin(self) -> Result | None:
        """Unless a job has asked for it, it is for the play's hosts."""
        self.require_lockstep()
        hosts, given = list(self.task_vars["ansible_play_batch"]), self.variables()
        trial = self.play_board.take("", TRIAL) or Trial(nodes=hosts, carriers=hosts, job=None, container=None)
        try:
            terms = given.read(Terms)
            baseline = _baseline.load(terms.baseline, to_write=not trial["job"])
        except Refusal as refusal:
            if not trial["job"]:
                raise
            self.play_board.pin("", TESTED, dict.fromkeys(trial["nodes"], Tested(kind="unproven", reason=str(refusal))))
            return None
        if trial["job"]:
            terms = replace(terms, seconds=min(terms.seconds, SHORT_SECONDS))
        else:
            # Not after the hours of a burn-in.
            given.read(Destinations)
        for host in trial["nodes"]:
            self.play_board.pin(host, DOSSIER, {})
        return {"trial": trial, "terms": asdict(terms), "baseline": baseline}

    def _unfinished(self) -> dict[str, Order]:
        """A node that has been silent for so long has ended its test by itself."""
        orders: dict[str, Order] = {}
        for host in self.trial["nodes"]:
            order = self.play_board.look(host, ORDER)
            if order and time.monotonic() - order["heard"] <= order["patience"]:
                orders[host] = order
            elif order:
                self.play_board.take(host, ORDER)
                out = State.UNREACHABLE.value, f"it stopped answering during the test: {order.get('said', 'no answer')}"
                self.play_board.pin(host, DOSSIER, self.play_board.look(host, DOSSIER) | Dossier(out=out))
        return orders

    def _hand_out(self, orders: dict[str, Order], course: Course) -> _pacing.Pace:
        first, token = next(iter(orders.values())), uuid.uuid4().hex
        pace = _pacing.of(
            list(orders), self.trial["carriers"], self.task_vars["ansible_forks"], first.get("seconds", 0)
        )
        for host, order in orders.items():
            own = Order(token=token, patience=pace.patience, wait=pace.wait, heard=time.monotonic())
            self.play_board.pin(host, ORDER, order | own)
        who = names([host for host in self.trial["nodes"] if host in orders])
        if first["do"] == LOAD:
            verb = "measuring again" if "loads" in course.dossiers[next(iter(orders))] else "loading"
            Display().display(printable(f"{time.strftime('%H:%M:%S')} {verb} for {first['seconds']} s: {who}"))
        elif first["do"] == PAIR:
            Display().display(printable(f"{time.strftime('%H:%M:%S')} network, round {first['round']}: {who}"))
        return pace

    def _end(self, course: Course) -> Result:
        verdicts = {host: Verdict(course, host) for host in self.trial["nodes"]}
        for host, verdict in verdicts.items():
            self.ledger.write(host, SUBJECT, PLAN, verdict.entries(for_job=bool(self.trial["job"])))
        self.play_board.pin("", TESTED, {host: verdict.tested for host, verdict in verdicts.items()})
        if course.terms.baseline and not self.trial["job"]:
            kinds = _baseline.additions(course, {host for host, verdict in verdicts.items() if verdict.passes})
            if kinds:
                Display().display(f"Saved the fleet's medians in {_baseline.extend(course.terms.baseline, kinds)}")
        return OVER
