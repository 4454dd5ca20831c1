"""Claims a node for this run's rollout, and lifts the claim. Once one node has a rival's, no other is claimed."""

from __future__ import annotations

import os
from contextlib import suppress

from ansible.errors import AnsibleConnectionFailure

from ..module_utils._base._errors import Refusal
from ..plugin_utils._core._action import FleetAction
from ..plugin_utils._core._answers import Result
from ..plugin_utils._core._safety import Lease
from ..plugin_utils._rollout import _rivals
from ..plugin_utils._rollout._rivals import RIVAL


class ActionModule(FleetAction):
    def act(self) -> Result:
        steps = {"lead": self._lead, "claim": self._claim, "lift": self._lift}
        args = self.options(
            turn={"type": "dict", "required": True}, step={"type": "str", "choices": list(steps), "required": True}
        )
        self.about = {key: args["turn"][key] for key in ("subject", "goal")}
        if self.about["goal"]:
            steps[args["step"]]()
        return {}

    def _operate(self, operation: str, **arguments: object) -> Result:
        return self.call("metax_operation", {"operation": operation, "arguments": self.about | arguments})

    def _place(self) -> None:
        if self.board.look("", RIVAL) or self.board.look(self.host, str(self.about)):
            return
        given = self.variables()
        own = {"run": _rivals.run_of(os.getppid()), "lease": vars(given.read(Lease))}
        done = self._operate("claim", over=given.read(_rivals.Consent).overrule, **own)
        if done.get("outcome") == "deferred" and _rivals.has_ended(done["details"][0]):
            done = self._operate("claim", over=done["details"][0], **own)
        if done.get("outcome") == "deferred":
            self.board.pin("", RIVAL, _rivals.refusal(done["msg"], done["details"][1]))
        elif done.get("failed"):
            raise Refusal(done["msg"], "")
        else:
            self.board.pin(self.host, str(self.about), True)

    def _lead(self) -> None:
        """A failure here would be every host's. This host meets it again in its own step."""
        with suppress(Refusal, AnsibleConnectionFailure):
            self._place()

    def _claim(self) -> None:
        self._place()
        rival = self.board.look("", RIVAL)
        if rival:
            self.ledger.write(self.host, self.about["subject"], "rollout", [_rivals.entry(rival)])
            raise Refusal(rival, "")

    def _lift(self) -> None:
        """A claim that cannot be lifted expires."""
        if self.board.take(self.host, str(self.about)):
            with suppress(AnsibleConnectionFailure):
                self._operate("unclaim")
