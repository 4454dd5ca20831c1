"""Reads the ledger: prints the fleet's table and writes its files, or says how one node did."""

from __future__ import annotations

import sys
import time

from ansible import context
from ansible.utils.display import Display

from ..module_utils._base._errors import Refusal, refusal_of
from ..module_utils._base._files import write_atomically
from ..module_utils._base._values import printable
from ..plugin_utils._core._action import FleetAction
from ..plugin_utils._core._answers import Result
from ..plugin_utils._core._asking import SURVEY
from ..plugin_utils._core._outcome import State, rescued, summary
from ..plugin_utils._report import _table
from ..plugin_utils._report._command import Command
from ..plugin_utils._report._destinations import Destinations
from ..plugin_utils._report._document import document, plain_row
from ..plugin_utils._report._jobs import JOB
from ..plugin_utils._report._progress import Table
from ..plugin_utils._rollout._rollout import TURN

ARTIFACT = "gpufleet_report"


class ActionModule(FleetAction):
    _requires_connection = False

    def act(self) -> Result:
        args = self.options(
            hosts={"type": "list", "elements": "str"},
            subject={"type": "str"},
            **{name: {"type": "bool", "default": False} for name in ("grouped", "together", "rescue")},
        )
        if args["rescue"]:
            return self._record_failure()
        if args["hosts"] is None:
            return self._own_row(args["subject"])
        rows = {host: summary(self.ledger.read(host)) for host in args["hosts"] or [self.host]}
        for host in rows:
            self.ledger.close(host)
            self.play_board.take(host, SURVEY)
        command = Command(sys.argv, context.CLIARGS["args"], args["together"])
        table = _table.render(rows, command, args["grouped"])
        if not Table.comes_last:
            Display().display(f"\n{table}\n")
        result: Result = {"table": table, "rows": [plain_row(host, row, command) for host, row in rows.items()]}
        # What set_stats returns. AWX and ansible-runner keep it as an artifact.
        result["ansible_stats"] = {"data": {ARTIFACT: dict(result)}, "per_host": False, "aggregate": False}
        try:
            if not self._task.check_mode:
                self._notify(rows)
                self._export(rows, command)
        except (Refusal, OSError) as error:
            return result | {"failed": True, "msg": str(error if isinstance(error, Refusal) else refusal_of(error))}
        return result

    def _record_failure(self) -> Result:
        """Plans and operations have told their own failure."""
        result = self.task_vars["ansible_failed_result"]
        if result.get("lost") or not summary(self.ledger.read(self.host)).state.is_bad:
            entry = rescued(self.task_vars["ansible_failed_task"]["name"], result)
            self.ledger.write(self.host, "failure", "rescue", [entry])
        return {}

    def _own_row(self, subject: str | None) -> Result:
        row = summary(self.ledger.read(self.host, subject, closed_too=True))
        if subject and not self.ends_with_table and row.state.rank > State.PLANNED.rank and not row.state.is_bad:
            Display().warning(printable(f"{self.host} is {row.state.value}: {row.reason}"))
        result: Result = {"state": row.state.value, "reason": row.reason, "deferred": row.state is State.DEFERRED}
        failure = {"failed": True, "in_table": True, "msg": f"The node is listed as {row.state.value}."}
        return result | (failure if row.state.is_bad else {})

    def _notify(self, rows: _table.Rows) -> None:
        if self.task_vars.get("metax_notify"):
            from ..plugin_utils._report import _news, _notifier  # Most runs have no chat.

            turns = {host: goal for host in rows if (goal := self.play_board.take(host, TURN))}
            job = self.play_board.take("", JOB)
            facts = _news.of_rows(rows) | _news.of_rollout(turns, rows) | (_news.of_job(*job) if job else {})
            _notifier.notify(self.variables(), facts)

    def _export(self, rows: _table.Rows, command: Command) -> None:
        wanted = self.variables().read(Destinations)
        if any(vars(wanted).values()):
            from ..plugin_utils._report._exports import files  # Most runs write none, and need not compile this.

            for path, text in files(document(rows, command, time.time(), self.task_vars["groups"]["all"]), wanted):
                write_atomically(path, text.encode(errors="replace"))
                Display().display(f"Wrote {path}")
