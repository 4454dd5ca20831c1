"""Carries out one node's order of an acceptance, and adds the result to its dossier. It never fails the task."""

from __future__ import annotations

import json
import os
import time

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ..module_utils._base import _values
from ..module_utils._base._errors import Refusal
from ..plugin_utils._accept import _visit
from ..plugin_utils._accept._dossier import ABOUT, DOSSIER, LOOK, LOOK_AGAIN, ORDER, Dossier, Order
from ..plugin_utils._accept._terms import Terms
from ..plugin_utils._core import _asking
from ..plugin_utils._core._action import FleetAction
from ..plugin_utils._core._answers import Result
from ..plugin_utils._core._outcome import State
from ..plugin_utils._core._plan import plain
from ..plugin_utils._core._settings import CONTAINER

# One call waits so long on the node.
FOLLOW_SECONDS = 5
# A connection that was cut may never say so. These bound a call about a test, and a look.
CALL_SECONDS = 90
LOOK_SECONDS = 600
RETRY_SECONDS = 2


class ActionModule(FleetAction):
    def act(self) -> Result:
        self.node = self.options(node={"type": "str", "required": True})["node"]
        about, order = self.play_board.look("", ABOUT), self.play_board.look(self.node, ORDER)
        self.terms, self.job, container = Terms(**about["terms"]), about["trial"]["job"], about["trial"]["container"]
        self.given = self.variables(self.node, order={CONTAINER: container} if container else {})
        dossier: Dossier = self.play_board.look(self.node, DOSSIER)
        try:
            self.settings = self.given.read(_visit.Settings)
            looks = order["do"] in (LOOK, LOOK_AGAIN)
            known = self._look(dossier) if looks else self._test(dossier, order, about["pace"]["stays"])
        except (Refusal, AnsibleError, TimeoutError) as error:
            state = State.UNREACHABLE if isinstance(error, (AnsibleConnectionFailure, TimeoutError)) else State.FAILED
            known = dossier | Dossier(out=(state.value, str(error).strip().partition("\n")[0]))
        if known:
            self.play_board.pin(self.node, DOSSIER, known)
            self.play_board.take(self.node, ORDER)
        return {}

    def _look(self, dossier: Dossier) -> Dossier:
        judging = self.settings.judging
        with self.bounded(LOOK_SECONDS):
            node = self.ask(judging.probes() if dossier else _visit.probes(self.settings, self.given.run, self.job))
        _asking.require_answers(node)
        return (
            dossier | Dossier(after=judging.judge(node)) if dossier else _visit.opened(self.settings, self.terms, node)
        )

    def _call(self, dossier: Dossier, order: Order, stays: bool) -> Result:
        """The call that starts the test returns at once, so that no later one starts it again after a reboot."""
        arguments = {"id": order["token"], **plain({"gate": self.settings.gate, "lease": self.settings.lease})}
        if order.get("started"):
            arguments["seconds"] = FOLLOW_SECONDS * stays
        else:
            env = self.given.parsed("swift_train_env", _values.environment)
            arguments |= {"start": _visit.start(self.terms, dossier, order), "job": self.job}
            arguments["secret_env"] = json.dumps(env) if env else None
        with self.bounded(CALL_SECONDS):
            done = self.call("metax_accept_test", arguments)
        if done.get("failed"):
            raise Refusal(str(done.get("msg")), "")
        return done

    def _test(self, dossier: Dossier, order: Order, stays: bool) -> Dossier | None:
        """None while it goes on."""
        playbook = os.getppid()
        # A worker outlives an ansible-playbook that was killed.
        while os.getppid() == playbook:
            try:
                done = self._call(dossier, order, stays)
                if "outcome" in done:
                    return _visit.filed(dossier, order, done)
                order |= Order(started=True, heard=time.monotonic())
            except (AnsibleConnectionFailure, TimeoutError) as error:
                order["said"] = " ".join(str(error).split())[:300]
                time.sleep(RETRY_SECONDS)
            if not stays or time.monotonic() - order["heard"] > order["patience"]:
                break
        self.play_board.pin(self.node, ORDER, order)
        return None
