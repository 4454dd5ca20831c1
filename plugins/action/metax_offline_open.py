"""Finds the offline bundle, checks its files, and leaves its manifest on the play's board."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from ansible.errors import AnsibleError

from ..module_utils._base._files import exclusively
from ..module_utils._transfer import _manifest
from ..plugin_utils._core._answers import Result
from ..plugin_utils._offline import _opening
from ..plugin_utils._transfer._bundle import BUNDLE, CONTROLLER, Opened
from ..plugin_utils._transfer._carrier import CarryingAction


class ActionModule(CarryingAction):
    def act(self) -> Result:
        peer = self.options(peer={"type": "str"})["peer"]
        given = self.variables(peer)
        folder, seconds = given.bundle, given["swift_image_transfer_timeout"]
        if not folder:
            return {}
        self.play_board.folder.mkdir(parents=True, exist_ok=True)
        with exclusively(self.play_board.folder, seconds):
            if not self.play_board.look(folder, BUNDLE) and (found := self._look(peer, folder, seconds)):
                self._pin(folder, found, vars(self.reached(given)) if peer else None)
        if peer or self.play_board.look(folder, BUNDLE):
            return {}
        return {"unasked": list(dict.fromkeys([*self.hosts, *self.fleet_hosts()]))}

    def _look(self, peer: str | None, folder: str, seconds: int) -> Result | None:
        if peer:
            arguments = {"folder": folder, "stamps": _opening.stamps(peer, folder), "timeout": seconds}
            # A peer that is lost has no bundle, and is not the asking host's failure.
            with suppress(AnsibleError):
                found = self.call("metax_offline_open", arguments)
                return found if found.get("folder") else None
            return None
        place = Path(folder).expanduser().absolute()
        return _manifest.examine(place, _opening.stamps(CONTROLLER, folder))

    def _pin(self, folder: str, found: Result, holder: Result | None) -> None:
        host = holder["name"] if holder else CONTROLLER
        _opening.keep_stamps(host, folder, found["stamps"])
        for name, part in found["parts"].items():
            self.play_board.pin(folder, name, part)
        parts = {name: {**part, "files": {}} for name, part in found["parts"].items()}
        trouble = found["refusal"] or _opening.complaint(host, folder, found["faults"])
        self.play_board.pin(folder, BUNDLE, Opened(folder=found["folder"], holder=holder, parts=parts, trouble=trouble))
