"""The steps of train.yml. Each host's watcher is a process of its own, so they share what they see through files."""

from __future__ import annotations

import json
import os
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ..module_utils._base import _values
from ..module_utils._base._errors import Refusal
from ..module_utils._base._files import read_text, write_atomically
from ..module_utils._base._redact import redact, secrets_in
from ..plugin_utils._core._action import NodeAction
from ..plugin_utils._core._plan import notice
from ..plugin_utils._core._settings import convert
from ..plugin_utils._job import _job_launch, _job_verdict, _training
from ..plugin_utils._report._table import printable

RECONNECT_SECONDS = 600


class ActionModule(NodeAction):
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        steps = {
            "decide": self._decide,
            "start": self._start,
            "watch": self._watch,
            "judge": self._judge,
            "stop": self._stop,
        }
        _checked, args = self.validate_argument_spec(
            {"step": {"type": "str", "choices": list(steps), "required": True}}
        )
        self.variables, self.plan = task_vars, task_vars["_swift_train_plan"]
        self.host, self.hosts = task_vars["inventory_hostname"], list(task_vars["ansible_play_hosts_all"])
        return {"changed": False, **steps[args["step"]]()}

    def _registered(self, name: str) -> dict[str, Any]:
        return {host: self.variables["hostvars"].raw_get(host).get(name, {}) for host in self.hosts}

    def _env(self) -> dict[str, str]:
        value = convert("swift_train_env", self._templar.template(self.variables.get("swift_train_env")))
        return _values.environment("swift_train_env", value)

    def _call(self, action: str, **more: Any) -> dict[str, Any]:
        """Never fails the host: it is still needed to stop the others."""
        arguments = {
            "action": action,
            "name": self.plan["name"],
            "tool": _training.tool(),
            **self.plan["module"],
            **more,
        }
        try:
            done = self.call("swift_job", arguments, self.variables)
        except AnsibleConnectionFailure as error:
            done = {"msg": f"contact was lost: {error}"}
        if done.get("rank"):
            done["rank"]["seen"] = time.time()
            done["rank"]["tail"] = redact(done["rank"]["tail"], secrets_in(self._env()))
        answer = {"changed": bool(done.get("changed")), "said": str(done.get("msg", "")).partition("\n")[0]}
        return answer | {"done": done.get("outcome") == "passed", "rank": done.get("rank")}

    def _rows(self, *entries: dict[str, str]) -> dict[str, Any]:
        return {"rows": dict.fromkeys(self.hosts, entries)}

    def _decide(self) -> dict[str, Any]:
        offers = {host: plan for host, plan in self._registered("_swift_train_plan").items() if "name" in plan}
        try:
            decision = _job_launch.decide(self.hosts, offers)
        except Refusal as refusal:
            return {"go": False, **self._rows(notice("failed", str(refusal), "the same command"))}
        if self._task.check_mode:
            verb = "start" if decision["launches"] else "stop" if self.plan["action"] == "stop" else "attach to"
            return {"go": False, **self._rows(notice("planned", f"would {verb} job {self.plan['name']}"))}
        if "from" in decision:
            Display().display(f"Resuming from checkpoint-{decision['from']}")
        return {"go": True, "id": str(time.time_ns()), **decision}

    def _start(self) -> dict[str, Any]:
        launch = self.variables["_swift_train_job"]["launches"][self.host]
        return self._call("start", launch=launch, secret_env=json.dumps(self._env()) if self._env() else None)

    def _stop(self) -> dict[str, Any]:
        return self._call("stop")

    def _starts(self) -> dict[str, Any]:
        return self._registered("_swift_train_started") if self.variables["_swift_train_job"]["launches"] else {}

    def _watch(self) -> dict[str, Any]:
        board = Path(constants.DEFAULT_LOCAL_TMP) / self.variables["_swift_train_job"]["id"]
        board.mkdir(exist_ok=True)
        began = heard = time.monotonic()
        shown, playbook, unstarted = None, os.getppid(), _job_verdict.unstarted(self._starts())
        while True:
            seen = self._call("look")
            heard = time.monotonic() if seen["rank"] else heard
            write_atomically(board / f"{self.hosts.index(self.host)}.json", json.dumps(seen["rank"]).encode())
            ranks = {
                host: json.loads(read_text(board / f"{number}.json") or "null")
                for number, host in enumerate(self.hosts)
            }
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
            enough = not self.plan["wait"] and (steps or self.plan["action"] == "watch")
            lost = time.monotonic() - heard > RECONNECT_SECONDS or not (seen["rank"] or seen["said"])
            # A worker outlives an ansible-playbook that was killed.
            lost = lost or os.getppid() != playbook
            if over or enough or lost or crowded or not rank["running"] or unstarted:
                return seen
            time.sleep(min(2 + (time.monotonic() - began) / 60, 30))

    def _judge(self) -> dict[str, Any]:
        seen, resumed = self._registered("_swift_train_seen"), "from" in self.variables["_swift_train_job"]
        end = _job_verdict.conclude(self.plan, self._starts(), seen, resumed, time.time())
        Display().display(end.curve)
        return {"verdict": asdict(end.verdict), "stop": end.stop, **self._rows(end.row)}
