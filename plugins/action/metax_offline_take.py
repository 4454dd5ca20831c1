"""Brings one part of the offline bundle to the node."""

from __future__ import annotations

from ..plugin_utils._core._answers import Result
from ..plugin_utils._transfer._carrier import CarryingAction


class ActionModule(CarryingAction):
    def act(self) -> Result:
        text = {"type": "str", "required": True}
        args = self.options(part=text, to=text, in_place={"type": "bool", "default": False})
        return self.take_from_bundle(args.pop("part"), args)
