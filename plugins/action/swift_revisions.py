"""Asks a host for its revisions of the recipes, on behalf of a builder or of a node that has no container yet."""

from __future__ import annotations

from ansible.errors import AnsibleError

from ..plugin_utils._core._action import FleetAction
from ..plugin_utils._core._answers import Result
from ..plugin_utils._image._adoption import SILENT, Fleet


class ActionModule(FleetAction):
    def act(self) -> Result:
        peer, fleet = self.options(peer={"type": "str"})["peer"], Fleet(self.play_board, self.fleet_hosts)
        if not peer or peer in fleet.unasked():
            try:
                node = self.call("metax_node_info", {"probes": {"revisions": {}}}).get("node", {})
            except AnsibleError:
                node = {}  # A peer's trouble is not the asking host's failure.
            fleet.record(peer or self.host, node.get("revisions", SILENT))
        if peer:
            return {}
        return {"unasked": fleet.unasked(), "revisions": fleet.revisions(self.variables()["swift_container_name"])}
