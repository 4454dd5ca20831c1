"""The steps of train.yml. Each host's watcher is a process of its own, so they share what they see on the board."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from dataclasses import asdict

from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ..module_utils._base import _values
from ..module_utils._base._errors import Refusal
from ..module_utils._base._redact import redact, secrets_in
from ..plugin_utils._core._action import FleetAction
from ..plugin_utils._core._answers import Result
from ..plugin_utils._core._outcome import Entry, NextStep, State, failure, notices
from ..plugin_utils._job import _job_launch, _job_verdict, _training
from ..plugin_utils._report._table import printable

RECONNECT_SECONDS = 600


class ActionModule(FleetAction):
    def act(self) -> Result:
        steps = {
            "decide": self._decide,
            "start": self._start,
            "watch": self._watch,
            "judge": self._judge,
            "stop": self._stop,
        }
        args = self.options(step={"type": "str", "choices": list(steps), "required": True})
        self.plan = self.task_vars["_swift_train_plan"]
        return steps[args["step"]]()

    def _registered(self, name: str) -> Result:
        return {host: self.task_vars["hostvars"].raw_get(host).get(name, {}) for host in self.hosts}

    def _secrets(self) -> set[str]:
        """A job can be watched and stopped even where swift_train_env would not start one."""
        with suppress(Refusal):
            return secrets_in({str(name): str(value) for name, value in self.variables()["swift_train_env"].items()})
        return set()

    def _call(self, action: str, **more: object) -> Result:
        """Never fails the host: it is still needed to stop the others."""
        arguments = {
            "action": action,
            "name": self.plan["name"],
            "tool": _training.tool(),
            **self.plan["module"],
            **more,
        }
        try:
            done = self.call("swift_job", arguments)
        except AnsibleConnectionFailure as error:
            done = {"msg": f"contact was lost: {error}"}
        if done.get("rank"):
            done["rank"]["seen"] = time.time()
            done["rank"]["tail"] = redact(done["rank"]["tail"], self._secrets())
        answer = {"changed": bool(done.get("changed")), "said": str(done.get("msg", "")).partition("\n")[0]}
        return answer | {"done": done.get("outcome") == "passed", "rank": done.get("rank")}

    def _rows(self, entry: Entry) -> Result:
        for host in self.hosts:
            self.ledger.write(host, self.plan["subject"], "job", [entry])
        return {"rows": dict.fromkeys(self.hosts, notices([entry]))}

    def _decide(self) -> Result:
        offers = {host: plan for host, plan in self._registered("_swift_train_plan").items() if "name" in plan}
        try:
            decision = _job_launch.decide(self.hosts, offers)
        except Refusal as refusal:
            return {"go": False, **self._rows(failure(str(refusal)))}
        if self._task.check_mode:
            verb = "start" if decision["launches"] else "stop" if self.plan["action"] == "stop" else "attach to"
            return {
                "go": False,
                **self._rows(Entry(State.PLANNED, f"would {verb} job {self.plan['name']}", NextStep())),
            }
        if "from" in decision:
            Display().display(f"Resuming from checkpoint-{decision['from']}")
        return {"go": True, "id": str(time.time_ns()), **decision}

    def _start(self) -> Result:
        launch = self.task_vars["_swift_train_job"]["launches"][self.host]
        env = self.variables().parsed("swift_train_env", _values.environment)
        return self._call("start", launch=launch, secret_env=json.dumps(env) if env else None)

    def _stop(self) -> Result:
        stopped = self._call("stop")
        if not stopped["done"]:
            stop = NextStep(variables=(("swift_train_action", "stop"),))
            entry = Entry(
                State.FAILED, "the job may still run", stop, (f"its rank could not be stopped: {stopped['said']}",)
            )
            self.ledger.write(self.host, self.plan["subject"], "stop", [entry])
        return stopped

    def _starts(self) -> Result:
        return self._registered("_swift_train_started") if self.task_vars["_swift_train_job"]["launches"] else {}

    def _watch(self) -> Result:
        watch, action = self.task_vars["_swift_train_job"]["id"], self.plan["action"]
        began = heard = time.monotonic()
        shown, playbook, unstarted = None, os.getppid(), _job_verdict.unstarted(self._starts())
        while True:
            seen = self._call("look")
            heard = time.monotonic() if seen["rank"] else heard
            self.board.pin(self.host, watch, seen["rank"])
            ranks = {host: self.board.look(host, watch) for host in self.hosts}
            steps = _job_verdict.steps_of(ranks)
            if steps and steps[-1]["step"] != shown and self.host == self.hosts[0]:
                shown = steps[-1]["step"]
                Display().display(
                    printable(f"{self.plan['name']}: {_job_verdict.progress(steps[-1])}, {steps[-1]['left']} left")
                )
            over = _job_verdict.judge(ranks, self.plan["stall_timeout"], time.time()).state != "running"
            rank = seen["rank"] or {"running": True, "quiet": 0}
            # With fewer forks than ranks, a watcher that has nothing to report must make room for the others.
            crowded = None in ranks.values() and rank["quiet"] > self.plan["stall_timeout"]
            enough = action == "stop" or (not self.plan["wait"] and (steps or action == "watch"))
            lost = time.monotonic() - heard > RECONNECT_SECONDS or not (seen["rank"] or seen["said"])
            # A worker outlives an ansible-playbook that was killed.
            lost = lost or os.getppid() != playbook
            if over or enough or lost or crowded or not rank["running"] or unstarted:
                return seen
            time.sleep(min(2 + (time.monotonic() - began) / 60, 30))

    def _judge(self) -> Result:
        seen = self._registered("_swift_train_seen")
        stops = {host: stop for host, stop in self._registered("_swift_train_stopped").items() if "done" in stop}
        end = _job_verdict.conclude(self.plan, self._starts(), stops, seen, time.time())
        Display().display(end.curve)
        return {"verdict": asdict(end.verdict), "stop": end.stop, **self._rows(end.row)}
