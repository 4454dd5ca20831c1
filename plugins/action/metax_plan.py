"""Looks up a planner, probes the node for it, and records its plan."""

from __future__ import annotations

from functools import partial

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.utils.display import Display

from ..module_utils._base._errors import Refusal
from ..plugin_utils._core import _asking
from ..plugin_utils._core._action import FleetAction
from ..plugin_utils._core._answers import Result
from ..plugin_utils._core._ledger import PLAN
from ..plugin_utils._core._outcome import Entry, NextStep, State, notices
from ..plugin_utils._core._plan import Plan, plain
from ..plugin_utils._core._settings import CONTAINER, Variables
from ..plugin_utils._core._spelling import misspellings
from ..plugin_utils._image._adoption import Fleet
from ..plugin_utils._report._table import names
from ..plugin_utils._rollout._rollout import EARLIER, RETURNING
from ..plugin_utils._survey._planners import IN_LOCKSTEP, PLANNERS, planner, planner_for

# This file is loaded once, and the rest in each host's process. These are what most runs need.
planner("status")


class ActionModule(FleetAction):
    def act(self) -> Result:
        args = self.options(
            role={"type": "str", "choices": list(PLANNERS), "default": "settings"},
            order={"type": "dict", "default": {}},
            turn={"type": "dict", "default": {}},
            peer={"type": "str"},
            **{name: {"type": "bool", "default": False} for name in ("expect_done", "may_ask_fleet")},
        )
        self.fleet = Fleet(self.play_board, self.fleet_hosts)
        # What each container is taken to adopt. Before the node has answered, that is a guess.
        self.revisions: dict[str, int] = {}
        adopted = partial(self._adopted, args["peer"] or self.host)
        given = self.variables(args["peer"], order=args["order"], turn=args["turn"], revision=adopted)
        if args["peer"]:
            return self._ask_peer(args["role"], given)
        if args["role"] in IN_LOCKSTEP:
            self.require_lockstep()
        begins = args["role"] in ("swift_container", "upgrade", "maintain") and CONTAINER not in args["order"]
        if begins and not self.play_board.look("", RETURNING):
            self.play_board.take("", EARLIER)
        if self.ledger.is_empty(self.host):
            for warning in misspellings(self.task_vars):
                Display().warning(warning)
        if args["expect_done"]:
            self.play_board.take(self.host, _asking.SURVEY)
        plan = self._plan(args["role"], given)
        unasked, silent = self.fleet.open_questions() if self.follows_fleet else ([], [])
        if unasked and args["may_ask_fleet"]:
            return {"unasked": unasked, **self.discovered}
        if silent:
            plan.note(
                f"The fleet's revision of the recipes was chosen without {names(silent)}, which gave "
                "no answer. To be sure of it, set swift_image_revision."
            )
        if plan.work and args["expect_done"]:
            cause = f"The role {args['role']} did its work, yet the node still needs this: {'; '.join(plan.work)}"
            raise Refusal(cause, "Run it again with -v to see what each task reported.")
        return self._record(plan)

    def _adopted(self, host: str, container: str) -> int:
        if container not in self.revisions:
            self.revisions[container] = self.fleet.revision(host, container)
        return self.revisions[container]

    def _doubt_health(self, host: str) -> None:
        """Until the node answers, an earlier report of its health no longer counts."""
        self.ledger.write(host, "survey", PLAN, [Entry(facts={"health": None})])

    def _plan(self, name: str, given: Variables) -> Plan:
        role, run = planner_for(name, given), given.run
        if getattr(role, "UNATTENDED", False):
            self._doubt_health(run.host)
        settings = given.read(role.Settings)
        probes = role.probes(settings, run)
        if getattr(role, "READS_HEALTH", False) and "health" in probes:
            self._doubt_health(run.host)
        node = _asking.answers(probes, self.play_board.look(run.host, _asking.SURVEY), self.ask)
        self.follows_fleet = "revisions" in node and not node["revisions"]["runs"]
        if "revisions" in node:
            self.fleet.record(run.host, node["revisions"])
            known = {container: self.fleet.revision(run.host, container) for container in self.revisions}
            if known != self.revisions:
                # The questions were about another image than the one that the host turns out to keep.
                self.revisions = known
                return self._plan(name, Variables(given.look_up, run))
        if not getattr(role, "TOLERANT", False):
            _asking.require_answers(node)
        plan = role.plan(settings, node, run)
        if plan.keeps_answers:
            self.play_board.pin(run.host, _asking.SURVEY, _asking.survey_of(probes, node))
        elif plan.work and not run.check_mode:
            self.play_board.take(run.host, _asking.SURVEY)
        for key, value in (pair for part in (plan, *plan.parts) for pair in part.shared.items()):
            self.board.pin(run.host, key, plain(value))
        for key, value in plan.reports.items():
            self.play_board.pin(run.host, key, plain(value))
        return plan

    def _record(self, plan: Plan) -> Result:
        result = {**plain(plan.arguments, plan.subject), "subject": plan.subject, "work": plan.work}
        parts = [plan, *plan.parts]
        result |= {"notices": notices(entry for part in parts for entry in part.entries), **self.discovered}
        if plan.work and self._task.check_mode:
            result |= {"changed": True, "diff": {"prepared": "\n".join(f"+ {line}" for line in plan.work)}}
        for part in parts:
            if part.work and self._task.check_mode:
                part.tell(State.PLANNED, f"would {'; '.join(part.work)}", NextStep())
            self.ledger.write(self.host, part.subject, PLAN, part.entries)
        return result

    def _ask_peer(self, name: str, given: Variables) -> Result:
        """A peer's trouble holds up its pool, but is not the asking host's failure."""
        try:
            return {"obstacle": self._plan(name, given).arguments.get("obstacle")}
        except AnsibleConnectionFailure:
            return {"obstacle": "unreachable"}
        except (Refusal, AnsibleError) as error:
            return {"obstacle": f"unknown: {str(error).splitlines()[0]}"}
