"""Hands a planned step to its module whole, with the secrets added, and records the outcome."""

from __future__ import annotations

from ..module_utils._base import _values
from ..module_utils._base._processes import boot_id
from ..plugin_utils._core._action import FleetAction
from ..plugin_utils._core._answers import Result
from ..plugin_utils._core._outcome import entry_of
from ..plugin_utils._rollout._rollout import OUTCOME


class ActionModule(FleetAction):
    def act(self) -> Result:
        args = self.options(step={"type": "dict", "required": True}, stamp={"type": "str", "default": ""})
        step, given = args["step"], self.variables()
        arguments = dict(step["arguments"])
        for option, name in step["secrets"].items():
            arguments[option] = given.parsed(name, _values.environment) if name.endswith("_env") else given[name]
        own = dict(arguments.get("arguments", {}))
        if own:
            late = {"stamp": args["stamp"], "controller": boot_id()}
            arguments["arguments"] = own | {key: value for key, value in late.items() if key in own}
        done = self.call_through_reboots(step["module"], arguments, own.get("reboot_timeout", 0))
        if "outcome" in done:
            part = arguments.get("operation", step["module"])
            self.ledger.write(self.host, step["subject"], part, [entry_of(done, step["facts"])])
            self.board.pin(self.host, OUTCOME, done["outcome"])
        return done
