"""The base of the actions that carry large files to a node."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._base._errors import Refusal
from ...module_utils._base._values import size
from ...module_utils._transfer._listing import Listing
from ...module_utils._transfer._manifest import Part
from .._core._action import FleetAction
from .._core._answers import Result
from .._core._settings import Variables
from . import _ssh
from ._bundle import BUNDLE, CONTROLLER, Opened, lacks

SPARE_SECONDS = 300


class CarryingAction(FleetAction):
    def reached(self, given: Variables) -> _ssh.Host:
        """The host that the task is connected to."""
        named = str(given.look_up("ansible_python_interpreter") or "auto")
        found = self.task_vars.get("ansible_facts", {}).get("discovered_interpreter_python", "python3")
        return _ssh.Host(given.run.host, _ssh.routes_of(self._connection), found if named.startswith("auto") else named)

    def part_of_bundle(self, given: Variables, name: str) -> tuple[_ssh.Host, str, Part]:
        """Its holder, its folder there, and its entry in the manifest."""
        folder = given.bundle or ""
        opened: Opened = self.play_board.look(folder, BUNDLE)
        if name not in opened["parts"]:
            raise lacks(folder, name)
        holder = _ssh.Host(**opened["holder"]) if opened["holder"] else _ssh.Host(CONTROLLER)
        return holder, f"{opened['folder']}/{name}", self.play_board.look(folder, name)

    def take_from_bundle(self, name: str, options: Mapping[str, object]) -> Result:
        given = self.variables()
        holder, folder, part = self.part_of_bundle(given, name)
        limits = {
            "keep_free": given.parsed("swift_image_keep_free", size),
            "timeout": given["swift_image_transfer_timeout"],
        }
        return self.carry(holder, folder, part["files"], {**limits, **options})

    def require(self, module: str, arguments: Mapping[str, object]) -> Result:
        """The result of a module that must succeed, within its own `timeout` if it has one."""
        try:
            with self.bounded(int(str(arguments.get("timeout", SPARE_SECONDS))) + SPARE_SECONDS):
                done = self.call(module, arguments)
        except TimeoutError as error:
            raise Refusal(f"{self.host} gave {error}", "A rerun goes on where this stopped.") from None
        if done.get("failed"):
            raise Refusal(str(done.get("msg")), "", done.get("module_stderr") or "")
        return done

    def carry(self, holder: _ssh.Host, folder: str, files: Listing, options: Mapping[str, object]) -> Result:
        """The options are those of the module metax_bring."""
        seconds = int(str(options["timeout"])) + SPARE_SECONDS
        with _ssh.door_to(holder, folder, self.reached(self.variables()), seconds) as door:
            done = self.require(
                "metax_bring", {"files": files, "folder": folder, "holder": holder.name, **door, **options}
            )
        return {key: done[key] for key in ("changed", "folder", "fetched")}
