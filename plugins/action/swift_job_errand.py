"""Runs one node's errand of a round, and leaves its view on the board. A node's trouble never fails the task."""

from __future__ import annotations

import json
import os
import time
from dataclasses import replace

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ..module_utils._base import _values
from ..module_utils._base._errors import Refusal
from ..module_utils._base._redact import secrets_in, without
from ..plugin_utils._core import _asking
from ..plugin_utils._core._action import FleetAction
from ..plugin_utils._core._answers import Result
from ..plugin_utils._core._outcome import Entry
from ..plugin_utils._core._plan import plain
from ..plugin_utils._core._safety import Cap, Gate, Lease, names_container
from ..plugin_utils._core._settings import CONTAINER, Variables
from ..plugin_utils._healing._errands import ERRAND, NEWS, ROUND, VIEW
from ..plugin_utils._healing._views import Errand
from ..plugin_utils._health._judging import Limits
from ..plugin_utils._job import _plan_train, _training
from ..plugin_utils._report import _bundle

# One call waits so long on the node, so that a watcher soon hears of another's news.
CALL_SECONDS = 30
# A connection that was cut may never say so. These bound a call that only looks, and one that acts.
LOOK_SECONDS = 150
WORK_SECONDS = 900
# For so long a node that was lost is not tried again, except by a watch.
LOST_SECONDS = 30
RETRY_SECONDS = 5
LOST = "lost"
QUICK_DEEDS = ("keep", "free", "settle")


class ActionModule(FleetAction):
    def act(self) -> Result:
        self.node = self.options(node={"type": "str", "required": True})["node"]
        self.about, errand = self.play_board.look("", ROUND), Errand(**self.play_board.look(self.node, ERRAND))
        self.claim = self.about["claim"] or {}
        lost = self.play_board.look(self.node, LOST)
        if lost and not errand.seconds and time.monotonic() - lost["when"] < LOST_SECONDS:
            view = lost["view"]
        else:
            view = self._watch(errand)
        self.play_board.pin(self.node, VIEW, view)
        return {"changed": bool(view.get("changed"))}

    def _given(self) -> Variables:
        """A job goes on as it was started, and force is no consent to disturb anybody's work for it."""
        order: Result = {"swift_train_action": "start", "swift_train_name": self.about["name"], "metax_force_hosts": []}
        if self.claim:
            order |= {"swift_train_action": "resume", "recorded": self.claim["request"], "swift_train_kind": "sft"}
            order |= {"swift_train_args": [], "swift_train_script": None}
            order |= {"fallbacks": {"swift_train_processes": self.claim.get("processes")}}
        named = names_container(self.variables(self.node))
        if self.claim.get("container") and not (named and self.about["supervised"]):
            order[CONTAINER] = self.claim["container"]
        return self.variables(self.node, order=order)

    def _watch(self, errand: Errand) -> Result:
        until, playbook = self.about["began"] + errand.seconds, os.getppid()
        while True:
            left = 0 if self.play_board.look("", NEWS) else until - time.monotonic()
            view = self._try(replace(errand, seconds=round(min(max(0, left), CALL_SECONDS))))
            if errand.seconds and errand.sign is not None and view["sign"] != errand.sign:
                self.play_board.pin("", NEWS, True)
            errand = replace(errand, sign=view["sign"])
            # A worker outlives an ansible-playbook that was killed.
            if self.play_board.look("", NEWS) or time.monotonic() + 1 > until or os.getppid() != playbook:
                return view
            time.sleep(RETRY_SECONDS * bool(view.get("lost")))

    def _try(self, errand: Errand) -> Result:
        works = errand.offer or any(item["deed"] not in QUICK_DEEDS for item in errand.deeds)
        seconds = (WORK_SECONDS if works else LOOK_SECONDS) + sum(
            int(str(item.get("seconds", 0))) for item in errand.deeds
        )
        try:
            given = self._given()
            with self.bounded(seconds + errand.seconds + 2 * given["swift_train_stop_timeout"]):
                view = self._run(errand, given)
        except (AnsibleError, TimeoutError, Refusal) as error:
            said = " ".join(str(error).split())[:300]
            view = {
                "lost": True,
                "said": f"contact was lost: {said}" if isinstance(error, AnsibleConnectionFailure) else said,
                "sign": LOST,
            }
        self.play_board.pin(self.node, LOST, view.get("lost") and {"when": time.monotonic(), "view": view})
        return view

    def _run(self, errand: Errand, given: Variables) -> Result:
        if errand.bundle:
            self._save_bundle(given)
        env = given.parsed("swift_train_env", _values.environment) if self.about["supervised"] else {}
        starts = any(item["deed"] == "start" for item in errand.deeds)
        arguments = {
            "name": self.about["name"],
            "id": self.claim.get("id", ""),
            "attempt": self.claim.get("number", 0),
            "output": self.claim["request"]["output"] if self.claim else self.about["output"],
            "deeds": errand.deeds,
            "tool": _training.tool() * starts,
            "secret_env": json.dumps(env) if env and starts else None,
            "grace": given["swift_train_stop_timeout"],
            "stall_timeout": self.about["stall_timeout"],
            "sign": errand.sign,
            "seconds": errand.seconds,
            **plain({"gate": given.read(Gate), "lease": given.read(Lease), "health": given.read(Limits)}),
            "cap": vars(given.read(Cap)) if self.about["supervised"] else None,
        }
        done = self.call("swift_job_deeds", arguments)
        if "view" not in done:
            raise Refusal(str(done.get("msg")).partition("\n")[0], "")
        view: Result = done["view"] | {"changed": done["changed"]}
        if view["rank"]:
            view["rank"]["seen"] = time.time()
            view["rank"]["complaint"]["line"] = without(view["rank"]["complaint"]["line"], secrets_in(env))
        return view | self._offer(given) if errand.offer else view

    def _offer(self, given: Variables) -> Result:
        sick = None
        try:
            settings = given.read(_plan_train.Settings)
            node = self.ask(_plan_train.probes(settings, given.run))
            sick = settings.launch.judging.objection(node) if settings.launch and "health" in node else None
            _asking.require_answers(node)
            plan = _plan_train.plan(settings, node, given.run)
        except Refusal as refusal:
            return {"offer": None, "unfit": str(refusal).partition("\n")[0].rstrip("."), "sick": sick}
        if not self.claim:
            self.ledger.write(self.node, "job notes", "offer", plan.entries)
        return {"offer": plain(plan.arguments), "sick": sick}

    def _save_bundle(self, given: Variables) -> None:
        """Without its evidence the job is still resumed."""
        try:
            module = {"tool": "", **plain({"gate": given.read(Gate), "lease": given.read(Lease)})}
            rank = self.call("swift_job", {"action": "look", "name": self.about["name"], "lines": 200, **module})
            path = _bundle.path_for(self.node, given["metax_bundle_folder"])
            collected = self.call("metax_support_bundle", {"timeout": given["metax_smi_timeout"]})
            if collected.get("failed"):
                raise Refusal(str(collected.get("msg")), "")
            _bundle.save(path, collected["files"] | {"job.log": (rank.get("rank") or {}).get("tail", "")})
            said = f"saved {path}"
        except (Refusal, OSError) as error:
            if isinstance(error, TimeoutError):
                raise
            said = f"no support bundle was saved: {error}"
        self.say(said)
        self.ledger.write(self.node, "job evidence", said, [Entry(details=(said,))])
