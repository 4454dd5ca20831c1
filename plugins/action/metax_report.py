"""Prints the fleet table and writes its exports, or fails the node whose row is bad."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._base._errors import Refusal
from ..module_utils._base._files import write_atomically
from ..plugin_utils._report import _exports, _report, _table


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _checked, args = self.validate_argument_spec(
            {"hosts": {"type": "list", "elements": "str"}, "grouped": {"type": "bool", "default": False}}
        )
        # Raw, so that nothing that a node said is taken for a template.
        hosts = {
            host: task_vars["hostvars"].raw_get(host) for host in args["hosts"] or [task_vars["inventory_hostname"]]
        }
        rows = [_report.row(host, variables, self._task.check_mode) for host, variables in hosts.items()]
        if args["hosts"] is None:
            failed = rows[0].state in _report.BAD_STATES
            return {"changed": False, "failed": failed, "msg": f"The node is listed as {rows[0].state} below."}

        facts = {host: _report.facts(variables) for host, variables in hosts.items()}
        Display().display(f"\n{_table.render(rows, facts, args['grouped'])}\n")
        paths = {name: self._templar.template(task_vars.get(name)) for name in _exports.FORMATS}
        # A path that cannot be written has already failed every node, with its message.
        with suppress(Refusal):
            for path, render in [] if self._task.check_mode else _exports.destinations(paths).items():
                write_atomically(path, render(_exports.document(rows, facts, time.time())).encode(errors="replace"))
                Display().display(f"Wrote {path}")
        return {"changed": False, "rows": [asdict(row) for row in rows]}
