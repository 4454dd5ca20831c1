"""Hands a planned step to its module whole, with the secrets added, and records the outcome."""

from __future__ import annotations

import base64
from collections.abc import Callable
from typing import Any

from ..module_utils._base import _values
from ..module_utils._base._processes import boot_id
from ..plugin_utils._core._answers import Result
from ..plugin_utils._core._outcome import entry_of
from ..plugin_utils._core._settings import CONTAINER
from ..plugin_utils._definition import _services
from ..plugin_utils._host import _driver
from ..plugin_utils._rollout._rollout import OUTCOME
from ..plugin_utils._transfer._carrier import CarryingAction
from ..plugin_utils._watch import _program

# The options whose variable has another form than they have.
SECRETS: dict[str, Callable[[str, Any], object]] = {
    "env": _values.environment,
    "entrypoint": _services.entrypoint,
    "queries": _driver.queries,
}


class ActionModule(CarryingAction):
    def act(self) -> Result:
        args = self.options(step={"type": "dict", "required": True}, stamp={"type": "str", "default": ""})
        step = args["step"]
        given = self.variables(order={CONTAINER: step["container"]} if step.get("container") else {})
        arguments = dict(step["arguments"])
        for option, name in step["secrets"].items():
            arguments[option] = given.parsed(name, SECRETS[option]) if option in SECRETS else given[name]
        if "program" in arguments:
            # It is too large to keep in each host's plan.
            arguments["program"] = base64.b64encode(_program.packed()).decode()
        own = dict(arguments.get("arguments", {}))
        if own:
            late = {"stamp": args["stamp"], "controller": boot_id()}
            arguments["arguments"] = own | {key: value for key, value in late.items() if key in own}
        for part, folder in step.get("brings", {}).items():
            self.take_from_bundle(part, {"to": folder})
        done = self.call_through_reboots(step["module"], arguments, own.get("reboot_timeout", 0))
        if "outcome" in done:
            part = arguments.get("operation", step["module"])
            self.ledger.write(self.host, step["subject"], part, [entry_of(done, step["facts"])])
            self.board.pin(self.host, OUTCOME, done["outcome"])
        return done
