"""Tries the addresses of a preflight's plan, each from where it would be needed, and completes the node's row."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ..module_utils._base._errors import Refusal
from ..plugin_utils._assets._cache import Cache
from ..plugin_utils._assets._wanted import Staging, WantedAssets
from ..plugin_utils._core._action import FleetAction
from ..plugin_utils._core._answers import Result
from ..plugin_utils._core._ledger import PLAN
from ..plugin_utils._core._settings import Variables
from ..plugin_utils._survey import _addresses
from ..plugin_utils._survey._plan_preflight import verdict

SECONDS = 300


class ActionModule(FleetAction):
    def act(self) -> Result:
        plan, given = self.options(plan={"type": "dict", "required": True})["plan"], self.variables()
        found = list(plan["obstacles"])
        for trial in plan["trials"]:
            own = given.within(trial["container"]) if trial["container"] else given
            done = self.call("metax_reach", trial["arguments"] | _addresses.secrets(own))
            found += done["obstacles"] if "obstacles" in done else [f"The addresses were not tried: {done.get('msg')}"]
        found = list(dict.fromkeys([*found, *self._of_assets(plan["assets"], given)]))
        notes = [entry for entry in self.ledger.read(self.host, plan["subject"]) if entry.notes]
        self.ledger.write(self.host, plan["subject"], PLAN, [*verdict(found), *notes])
        return {"obstacles": found}

    def _of_assets(self, names: list[str], given: Variables) -> Iterator[str]:
        for asset in (asset for asset in (given.read(WantedAssets).assets if names else []) if asset.name in names):
            ask_source = partial(Cache(given.read(Staging).cache_folder).size_to_fetch, asset)
            try:
                self.play_board.once(asset.revision, "size", SECONDS, ask_source)
            except Refusal as refusal:
                yield f"On the controller: {refusal}"
