"""Prints the fleet table, or fails the node whose row is bad."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..plugin_utils import _report


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, args = self.validate_argument_spec({"hosts": {"type": "list", "elements": "str"}})
        hostvars, check_mode = task_vars["hostvars"], self._task.check_mode
        if args["hosts"] is None:
            own = _report.row(task_vars["inventory_hostname"], hostvars[task_vars["inventory_hostname"]], check_mode)
            return {
                "changed": False,
                "failed": own.state in _report.BAD_STATES,
                "msg": f"The node is listed as {own.state} below.",
            }
        rows = [_report.row(host, hostvars[host], check_mode) for host in args["hosts"]]
        Display().display(f"\n{_report.render(rows)}\n")
        return {"changed": False, "rows": [asdict(row) for row in rows]}
