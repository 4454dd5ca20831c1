"""The steps of train.yml. Each host's watcher is a process of its own, so they share what they see on the board."""

from __future__ import annotations

import base64
import json
import os
import re
import time
import uuid
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace

from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ..module_utils._base import _values
from ..module_utils._base._errors import Refusal
from ..module_utils._base._files import write_in_parts
from ..module_utils._base._redact import secrets_in, without
from ..module_utils._base._values import printable
from ..plugin_utils._core._action import FleetAction
from ..plugin_utils._core._answers import Result
from ..plugin_utils._core._outcome import TESTED, TRIAL, Entry, NextStep, State, Trial, failure, notices
from ..plugin_utils._core._settings import CONTAINER
from ..plugin_utils._job import _job_conclusion, _job_launch, _job_list, _job_verdict, _training
from ..plugin_utils._report._destinations import writable
from ..plugin_utils._report._jobs import JOB, duration

RECONNECT_SECONDS = 600


class ActionModule(FleetAction):
    def act(self) -> Result:
        steps = {
            "decide": self._decide,
            "admit": self._admit,
            "start": self._start,
            "save": self._save,
            "watch": self._watch,
            "fetch": self._fetch,
            "judge": self._judge,
            "stop": self._stop,
        }
        args = self.options(step={"type": "str", "choices": list(steps), "required": True})
        self.plan = self.task_vars["_swift_train_plan"]
        self.play_hosts, self.hosts = self.hosts, list(self.task_vars["_swift_train_located"]["nodes"])
        return steps[args["step"]]()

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
            done = {"msg": " ".join(f"contact was lost: {error}".split()), "lost": True}
        rank = done.get("rank")
        if rank:
            rank |= {"seen": time.time(), "tail": without(rank["tail"], self._secrets())}
            rank["complaint"]["line"] = without(rank["complaint"]["line"], self._secrets())
        answer = {"changed": bool(done.get("changed")), "said": str(done.get("msg", "")).partition("\n")[0]}
        answer |= {"done": done.get("outcome") == "passed", "lost": "lost" in done}
        return answer | {"rank": rank, "part": done.get("part")}

    def _rows(self, entry: Entry, lost: Sequence[str] = ()) -> Result:
        if entry.next and not entry.next.nodes and len(self.hosts) < len(self.play_hosts):
            entry = replace(entry, next=replace(entry.next, nodes=tuple(self.hosts)))
        for host in self.hosts:
            own = replace(entry, state=State.UNREACHABLE) if host in lost else entry
            self.ledger.write(host, self.plan["subject"], "job", [own])
        return {"rows": dict.fromkeys(self.hosts, notices([entry]))}

    def _absent(self) -> Result:
        """The look of each host that has dropped out with its plan."""
        plans = self.registered("_swift_train_plan")
        return {
            host: {"rank": None, "said": plan.get("msg", ""), "lost": bool(plan.get("lost") or plan.get("unreachable"))}
            for host, plan in plans.items()
            if "name" not in plan
        }

    def _decide(self) -> Result:
        offers = {host: plan for host, plan in self.registered("_swift_train_plan").items() if "name" in plan}
        token = uuid.uuid4().hex
        try:
            decision = _job_launch.decide(self.hosts, offers, token, {"at": time.time()})
        except Refusal as refusal:
            return {"go": False, **self._rows(failure(str(refusal)))}
        for host in self.hosts:
            self.ledger.write(host, self.plan["subject"], "notes", [Entry(notes=tuple(decision["notes"]))])
        if self._task.check_mode:
            verb = {"stop": "stop", "save": "save", "logs": "show the logs of"}.get(self.plan["action"], "attach to")
            reason = f"would {'start' if decision['launches'] else verb} job {self.plan['name']}"
            return {"go": False, **self._rows(Entry(State.PLANNED, reason, NextStep()))}
        for note in decision["notes"]:
            Display().display(printable(note))
        for host, look in self._absent().items():
            self.board.pin(host, token, look)
        tests = bool(decision["launches"]) and any(offer["accept_first"] for offer in offers.values())
        if tests:
            container = self.task_vars["_swift_train_located"]["orders"][self.host].get(CONTAINER)
            self.play_board.pin(
                "", TRIAL, Trial(nodes=self.hosts, carriers=self.hosts, job=self.plan["name"], container=container)
            )
        return {"go": True, "tests": tests, "id": token, **decision}

    def _admit(self) -> Result:
        try:
            _job_launch.require_passed(self.play_board.take("", TESTED))
        except Refusal as refusal:
            return {"go": False, **self._rows(failure(str(refusal)))}
        return dict(self.task_vars["_swift_train_job"])

    def _start(self) -> Result:
        launch = self.task_vars["_swift_train_job"]["launches"][self.host]
        env = self.variables().parsed("swift_train_env", _values.environment)
        return self._call("start", launch=launch, secret_env=json.dumps(env) if env else None)

    def _save(self) -> Result:
        return self._call("save", seconds=self.plan["save"], then_stop=self.plan["action"] == "stop")

    def _stop(self) -> Result:
        stopped = self._call("stop")
        if not stopped["done"]:
            details = (f"its rank could not be stopped: {stopped['said']}",)
            entry = Entry(State.FAILED, "the job may still run", _job_conclusion.action("stop"), details)
            self.ledger.write(self.host, self.plan["subject"], "stop", [entry])
        return stopped

    def _starts(self) -> Result:
        return self.registered("_swift_train_started") if self.task_vars["_swift_train_job"]["launches"] else {}

    def _show_progress(self, looks: _job_verdict.Looks, shown: str) -> str:
        run = _job_verdict.run_of(looks)
        progress = _job_verdict.progress(run)
        if progress not in ("", shown) and self.host == self.hosts[0]:
            left = f", {duration(run['seconds_left'])} left" * (run["seconds_left"] is not None)
            Display().display(f"{self.plan['name']}: {progress}{left}" + ", diverged" * (run["verdict"] == "diverged"))
        return progress

    def _watch(self) -> Result:
        watch, action = self.task_vars["_swift_train_job"]["id"], self.plan["action"]
        if action == "logs":
            return self._call("look", lines=self.variables().parsed("swift_train_log_lines", _values.positive))
        began = heard = time.monotonic()
        shown, playbook, unstarted = "", os.getppid(), _job_conclusion.unstarted(self._starts())
        while True:
            seen = self._call("look")
            heard = time.monotonic() if seen["rank"] else heard
            self.board.pin(self.host, watch, seen)
            looks: Result = {host: self.board.look(host, watch) or {} for host in self.hosts}
            shown = self._show_progress(looks, shown)
            verdict = _job_verdict.judge(looks, self.plan["stall_timeout"], time.time())
            rank = seen["rank"] or {"running": True, "quiet": 0}
            # With fewer forks than ranks, a watcher that has nothing to report must make room for the others.
            crowded = {} in looks.values() and rank["quiet"] > self.plan["stall_timeout"]
            enough = action in ("stop", "save") or (not self.plan["wait"] and (shown or action == "watch"))
            lost = time.monotonic() - heard > RECONNECT_SECONDS or not (seen["rank"] or seen["said"])
            # A worker outlives an ansible-playbook that was killed.
            lost = lost or os.getppid() != playbook
            if not verdict.goes_on or enough or lost or crowded or not rank["running"] or unstarted:
                return seen
            time.sleep(min(2 + (time.monotonic() - began) / 60, 30))

    def _log_parts(self) -> Iterator[bytes]:
        offset = 0
        while offset is not None:
            got = self._call("log", offset=offset)
            if not got["part"]:
                raise Refusal(f"The log on {self.host} could not be fetched: {got['said']}", "")
            text, offset = zlib.decompress(base64.b64decode(got["part"]["packed"])).decode(), got["part"]["next"]
            yield without(text, self._secrets()).encode()

    def _fetch(self) -> Result:
        folder, rank = self.variables()["swift_train_log_folder"], self.task_vars["_swift_train_seen"]["rank"]
        if not folder or not rank:
            return {}
        name = re.sub(r"[^\w.-]", "_", f"{self.plan['name']}-rank-{rank['rank']}-{self.host}.log")
        path = writable("swift_train_log_folder", f"{folder}/{name}")
        write_in_parts(path, self._log_parts(), 0o600)
        self.ledger.write(self.host, self.plan["subject"], "fetch", [Entry(details=(f"saved {path}",))])
        return {"path": str(path)}

    def _judge(self) -> Result:
        looks = self.registered("_swift_train_seen") | self._absent()
        stops = self.registered("_swift_train_stopped") if self.plan["action"] == "stop" else {}
        end = _job_conclusion.conclude(self.plan, self._starts(), stops, looks, time.time())
        has_stopped = any(stop.get("changed") for stop in stops.values())
        if self.plan["save"] and (self.plan["action"] == "save" or has_stopped):
            row = _job_conclusion.with_save(end.row, self.plan["action"], self.registered("_swift_train_saved"))
            end = replace(end, row=row)
        Display().display(end.shown)
        self.play_board.pin("", JOB, _job_list.standing(looks, end.verdict))
        return {"verdict": asdict(end.verdict), "stop": end.stop, **self._rows(end.row, _job_verdict.lost_of(looks))}
