"""Runs the module of the same name, and again after each reboot that it asks for."""

from __future__ import annotations

import time
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ..module_utils._base._processes import boot_id
from ..plugin_utils._core._action import NodeAction


class ActionModule(NodeAction):
    def _call(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        return self.call("metax_driver_change", {**self._task.args, "controller": boot_id()}, task_vars)

    def _after_reboot(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        seconds = int(self._task.args.get("reboot_timeout", 1800))
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            time.sleep(10)
            try:
                self._connection.reset()
                done = self._call(task_vars)
            except AnsibleConnectionFailure:
                continue
            # A node on its way down or up gives failures without a result, or is not ready for the gate.
            if done.get("outcome") in ("passed", "reverted", "failed") or done.get("changed"):
                return done
        raise AnsibleConnectionFailure(
            f"The node was not ready {seconds} s after its reboot; a rerun goes on from there."
        )

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        done = self._call(task_vars)
        # Once to the new driver, and once back.
        for _count in range(2):
            if done.get("outcome") == "rebooting":
                Display().display(f"{task_vars['inventory_hostname']}: rebooting")
                done = self._after_reboot(task_vars)
        if done.get("outcome") == "rebooting":
            return {**done, "outcome": "failed", "failed": True, "msg": "The node keeps rebooting. Run this again."}
        return done
