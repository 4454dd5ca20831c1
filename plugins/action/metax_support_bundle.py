"""Packs what the module of the same name collects into an archive on the controller."""

from __future__ import annotations

from ..plugin_utils._core._action import FleetAction
from ..plugin_utils._core._answers import Result
from ..plugin_utils._core._outcome import Entry, NextStep, State, notices
from ..plugin_utils._report import _bundle


class ActionModule(FleetAction):
    def act(self) -> Result:
        path = _bundle.path_for(self.host, self._task.args.get("folder", "support-bundles"))
        more = self._task.args.get("more", {})
        entry = Entry(State.PLANNED, f"would save {path}", NextStep())
        if not self._task.check_mode:
            # The node needs only the names, and would write the texts into its log.
            collected = self.call("metax_support_bundle", {**self._task.args, "more": dict.fromkeys(more, "")})
            if collected.get("failed"):
                return collected
            _bundle.save(path, collected["files"] | more)
            # With more evidence it is part of a failure, and that leads the row.
            entry = Entry(details=(f"saved {path}",)) if more else Entry(State.OK, f"saved {path}")
        self.ledger.write(self.host, "bundle", "save", [entry])
        return {"path": str(path), "notices": notices([entry])}
