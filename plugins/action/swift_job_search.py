"""Finds jobs in the fleet: the nodes of one that is named, or all."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ..module_utils._base._errors import Refusal
from ..plugin_utils._core._action import FleetAction
from ..plugin_utils._core._answers import Result
from ..plugin_utils._core._outcome import Entry, State, rescued
from ..plugin_utils._core._safety import names_container
from ..plugin_utils._core._settings import CONTAINER
from ..plugin_utils._job import _job_finding, _job_list, _training
from ..plugin_utils._report._table import names

SUBJECT = "job"
LEFT = {"lost": True, "said": "it has left the play"}


def _orders(found: Result) -> Result:
    """What each of the job's nodes plans with. One that has been replaced, or that joins, has no record of its own."""
    parts = [answer["part"] for answer in found.values() if answer.get("part")]
    if not parts:
        return {host: {} for host in found}
    latest = max(parts, key=lambda part: part["attempt"])
    recorded, container = {"recorded": latest["request"]}, {CONTAINER: latest["container"]}
    return {host: recorded if answer.get("names_container") else recorded | container for host, answer in found.items()}


class ActionModule(FleetAction):
    def act(self) -> Result:
        steps = {"ask": self._ask, "locate": self._locate, "list": self._list}
        return steps[self.options(step={"type": "str", "choices": list(steps), "required": True})["step"]]()

    def _ask(self) -> Result:
        """Never fails the host, which may have nothing to do with the job."""
        self.require_lockstep()
        given = self.variables()
        try:
            action = given["swift_train_action"]
            if action == "start":
                return {"search": []}
            name = _training.job_name(given)
            arguments = action == "resume" and bool(_training.request(given))
        except Refusal as refusal:
            return {"said": str(refusal)}
        asked: Result = {"search": [name, action, bool(self.task_vars.get("ansible_limit")), arguments]}
        try:
            node = self.ask({"job_record": {"name": name}})
        except AnsibleConnectionFailure as error:
            return asked | {"lost": True, "said": " ".join(str(error).split())}
        except Refusal as refusal:
            return asked | {"said": str(refusal)}
        asked["names_container"] = names_container(given)
        return asked | {"part": node.get("job_record"), "said": node["refusals"].get("job_record"), **self.discovered}

    def _nodes(self, search: _job_finding.Search, found: Result) -> list[str]:
        parts = {host: answer["part"] for host, answer in found.items() if answer.get("part")}
        lost = [host for host, answer in found.items() if answer.get("lost")]
        unclear = [host for host, answer in found.items() if answer.get("said") and host not in lost]
        try:
            own, outside = _job_finding.nodes_of(search, list(found), parts, unclear, lost)
        except Refusal as refusal:
            for host, answer in found.items():
                entry = rescued("", {"lost": host in lost, "msg": answer["said"] if host in lost else str(refusal)})
                self.ledger.write(host, SUBJECT, "search", [entry])
            return []
        for host in found.keys() - set(own):
            entry = Entry(State.SKIPPED, f"has no part in job {search.name}" + ", and does not answer" * (host in lost))
            self.ledger.write(host, SUBJECT, "search", [entry])
        if outside:
            note = f"Job {search.name} also has {names(outside)}, which this run leaves out."
            self.ledger.write(own[0], f"{SUBJECT} outside", "search", [Entry(notes=(note,))])
        return own

    def _locate(self) -> Result:
        answers = self.registered("_swift_train_found")
        # A host that has dropped out of the play, or that names no job, goes with the others.
        usual: list[object] = next((answer["search"] for answer in answers.values() if "search" in answer), [])
        searches: dict[tuple[Any, ...], Result] = defaultdict(dict)
        for host, answer in answers.items():
            searches[tuple(answer.get("search", usual))][host] = answer or LEFT
        orders: Result = {}
        for search, found in searches.items():
            nodes = self._nodes(_job_finding.Search(*search), found) if search else list(found)
            orders |= _orders({host: found[host] for host in nodes})
        supervises = any(search[1:2] == ("supervise",) for search in searches)
        if supervises and len(searches) > 1:
            cause = "The nodes have different values of swift_train_name or swift_train_action"
            raise Refusal(cause, "Nothing was done. One run is about one job; choose its nodes with --limit.")
        return {"nodes": list(orders), "orders": orders, "supervises": supervises}

    def _list(self) -> Result:
        answers = self.registered("_swift_train_jobs_plan")
        for host, entry in _job_list.entries(answers).items():
            self.ledger.write(host, "jobs", "list", [entry])
        return {}
