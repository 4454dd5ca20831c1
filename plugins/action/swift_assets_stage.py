"""Gets each missing asset from the controller's cache or the offline bundle, and has the node take it."""

from __future__ import annotations

from functools import partial

from ..module_utils._assets._staging import Record
from ..module_utils._base._errors import Refusal
from ..module_utils._base._values import digest, rough_size
from ..module_utils._transfer._manifest import asset_part
from ..plugin_utils._assets._cache import Cache
from ..plugin_utils._assets._plan_assets import require_same
from ..plugin_utils._assets._wanted import Asset, Staging, WantedAssets
from ..plugin_utils._core._answers import Result
from ..plugin_utils._core._outcome import Entry, State
from ..plugin_utils._core._settings import Variables
from ..plugin_utils._transfer._bundle import CONTROLLER
from ..plugin_utils._transfer._carrier import CarryingAction
from ..plugin_utils._transfer._ssh import Host


class ActionModule(CarryingAction):
    def act(self) -> Result:
        names = self.options(names={"type": "list", "elements": "str", "required": True})["names"]
        given = self.variables()
        fetched = sum(self._stage(asset, given) for asset in given.read(WantedAssets).assets if asset.name in names)
        said = f"staged {', '.join(names)}, of which {rough_size(fetched)} had to come"
        self.ledger.write(self.host, "assets staged", "stage", [Entry(State.OK, said)])
        return {"changed": True, "fetched": fetched}

    def _obtain(self, asset: Asset, staging: Staging, occasion: str) -> Record:
        obtain = partial(Cache(staging.cache_folder).obtain, asset, staging.timeout, self.say)
        # Groups may have the same asset in another cache or folder.
        about = f"{asset.revision} {asset.place} {staging.cache_folder}"
        return Record(*self.play_board.once(about, occasion, staging.timeout, obtain))

    def _discard(self, asset: Asset, record: Record, staging: Staging) -> bool:
        discard = partial(Cache(staging.cache_folder).forget_damage, asset, record)
        return self.play_board.once(asset.revision, "discarded", staging.timeout, discard)

    def _stage(self, asset: Asset, given: Variables, may_mend: bool = True) -> int:
        staging, address = given.read(Staging), None
        if given.bundle:
            holder, folder, part = self.part_of_bundle(given, asset_part(asset.revision))
            record = Record(part["files"], part["commit"])
        else:
            holder, folder = Host(CONTROLLER), str(Cache(staging.cache_folder).place_of(asset))
            record = self._obtain(asset, staging, "obtained" if may_mend else "mended")
            address = f"{staging.url}/{asset.revision}" if staging.url and asset.source != "folder" else None
        require_same(asset, digest(record.files), self.fleet_hosts(), given.run)
        options = {
            "to": given.read(WantedAssets).folder,
            "asset": {"revision": asset.revision, "host": self.host, "commit": record.commit, "stamp": record.stamp},
            "address": address,
            **{key: getattr(staging, key) for key in ("keep_free", "rate", "timeout")},
        }
        try:
            return int(self.carry(holder, folder, record.files, options)["fetched"])
        except Refusal as refusal:
            # Another node's task may have discarded the file already.
            blames_cache = not given.bundle and ("is damaged" in refusal.cause or "No such file" in refusal.cause)
            if may_mend and blames_cache and self._discard(asset, record, staging):
                return self._stage(asset, given, may_mend=False)
            raise Refusal(f"The asset {asset.name} was not staged: {refusal}", "") from None
