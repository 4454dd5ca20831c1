"""Asks a host for its revisions of the recipes, on behalf of a builder or of a node that has no container yet."""

from __future__ import annotations

from contextlib import suppress

from ansible.errors import AnsibleError

from ..module_utils._base._errors import Refusal
from ..plugin_utils._core._action import FleetAction
from ..plugin_utils._core._answers import Result, Revisions
from ..plugin_utils._core._outcome import State, summary
from ..plugin_utils._image._adoption import SILENT, Fleet


class ActionModule(FleetAction):
    def act(self) -> Result:
        peer, fleet = self.options(peer={"type": "str"})["peer"], Fleet(self.play_board, self.fleet_hosts)
        if not peer or peer in fleet.open_questions()[0]:
            fleet.record(peer or self.host, self._ask(peer or self.host))
        if peer:
            return {}
        return {"unasked": fleet.open_questions()[0], "revisions": fleet.revisions()}

    def _ask(self, host: str) -> Revisions:
        """A peer's trouble is not the asking host's failure. One that the run has lost is not waited for again."""
        if summary(self.ledger.read(host)).state is not State.UNREACHABLE:
            with suppress(AnsibleError, KeyError, Refusal):
                return self.ask({"revisions": {}})["revisions"]
        return SILENT
