"""Gets each missing asset from the controller's cache or the offline bundle, and has the node take it."""

from __future__ import annotations

from ..module_utils._assets._staging import Record
from ..module_utils._base._errors import Refusal, refusal_of
from ..module_utils._base._process import deadline
from ..module_utils._base._values import digest, rough_size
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
        names, given = (
            self.options(names={"type": "list", "elements": "str", "required": True})["names"],
            self.variables(),
        )
        fetched = sum(self._stage(asset, given) for asset in given.read(WantedAssets).assets if asset.name in names)
        said = f"staged {', '.join(names)}, of which {rough_size(fetched)} had to come"
        self.ledger.write(self.host, "assets staged", "stage", [Entry(State.OK, said)])
        return {"changed": True, "fetched": fetched}

    def _obtain(self, asset: Asset, staging: Staging) -> Record:
        """A download that has failed is not tried again for each node."""
        trouble = self.play_board.look(asset.revision, "trouble")
        if trouble:
            raise Refusal(trouble, "")
        try:
            with deadline(staging.timeout):
                return Cache(staging.cache_folder).obtain(asset, staging.timeout, self.say)
        except (Refusal, OSError) as error:
            refusal = error if isinstance(error, Refusal) else refusal_of(error)
            self.play_board.pin(asset.revision, "trouble", str(refusal))
            raise refusal from None

    def _stage(self, asset: Asset, given: Variables, may_mend: bool = True) -> int:
        staging, address = given.read(Staging), None
        cache = Cache(staging.cache_folder)
        if given.bundle:
            holder, folder, part = self.part_of_bundle(given, f"assets/{asset.revision}")
            record = Record(part["files"], part["commit"])
        else:
            holder, folder, record = Host(CONTROLLER), str(cache.place_of(asset)), self._obtain(asset, staging)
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
            if may_mend and "is damaged" in refusal.cause and not given.bundle and cache.forget_damage(asset, record):
                return self._stage(asset, given, may_mend=False)
            raise Refusal(f"The asset {asset.name} was not staged: {refusal}", "") from None
