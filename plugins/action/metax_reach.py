"""Tries the addresses of a preflight's plan, each from where it would be needed, and completes the node's row."""

from __future__ import annotations

from collections.abc import Iterator

from ..module_utils._base._errors import Refusal
from ..module_utils._base._files import exclusively
from ..module_utils._base._process import deadline
from ..plugin_utils._assets._cache import Cache
from ..plugin_utils._assets._wanted import Asset, Staging, WantedAssets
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
            with exclusively(self.play_board.folder, SECONDS * len(names) + 60):
                if self.play_board.look(asset.revision, "obstacle") is None:
                    self.play_board.pin(asset.revision, "obstacle", self._try(asset, given.read(Staging)))
            yield from filter(None, [self.play_board.look(asset.revision, "obstacle")])

    def _try(self, asset: Asset, staging: Staging) -> str:
        try:
            with deadline(SECONDS):
                Cache(staging.cache_folder).size_to_fetch(asset)
        except (Refusal, OSError) as error:
            return f"On the controller: {error}"
        return ""
