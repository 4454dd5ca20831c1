"""Asks a host for its revisions of the recipes, on behalf of a builder or of a node that has no container yet."""

from __future__ import annotations

from contextlib import suppress

from ansible.errors import AnsibleError

from ..plugin_utils._core._action import FleetAction
from ..plugin_utils._core._answers import Result, Revisions
from ..plugin_utils._core._outcome import State, summary
from ..plugin_utils._image._adoption import SILENT, Fleet


class ActionModule(FleetAction):
    def act(self) -> Result:
        peer, fleet = self.options(peer={"type": "str"})["peer"], Fleet(self.play_board, self.fleet_hosts)
        if not peer or peer in fleet.unasked():
            fleet.record(peer or self.host, self._ask(peer or self.host))
        if peer:
            return {}
        return {"unasked": fleet.unasked(), "revisions": fleet.revisions(self.variables()["swift_container_name"])}

    def _ask(self, host: str) -> Revisions:
        """A peer's trouble is not the asking host's failure. One that the run has lost is not waited for again."""
        if summary(self.ledger.read(host)).state is not State.UNREACHABLE:
            with suppress(AnsibleError, KeyError):
                seen: Revisions = self.call("metax_node_info", {"probes": {"revisions": {}}})["node"]["revisions"]
                return seen
        return SILENT
