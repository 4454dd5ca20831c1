"""Runs the module of the same name, and again after each reboot that it asks for."""

from __future__ import annotations

from ..module_utils._base._processes import boot_id
from ..plugin_utils._core._action import FleetAction
from ..plugin_utils._core._answers import Result


class ActionModule(FleetAction):
    def act(self) -> Result:
        seconds = int(self._task.args.get("reboot_timeout", 1800))
        return self.call_through_reboots("metax_driver_change", {**self._task.args, "controller": boot_id()}, seconds)
