"""The parts of a bundle that the controller fetches for a node by itself: assets, and the driver's installers."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ansible.module_utils.urls import open_url

from ...module_utils._base._errors import Refusal
from ...module_utils._base._files import sha256_of
from ...module_utils._transfer import _bring, _http, _listing, _origins
from ...module_utils._transfer._manifest import asset_part, installers_part
from .._assets._cache import Cache, Say
from .._assets._wanted import Asset, Staging, WantedAssets
from .._core._settings import Variables
from .._host import _driver
from .._host._driver import Installer, WantedDriver
from ._filling import Filling


class Item(NamedTuple):
    part: str
    # The bytes that are still to come.
    weigh: Callable[[], int]
    add: Callable[[Say], None]


def _cache_of(asset: Asset, staging: Staging, filling: Filling) -> Cache:
    """What the controller already has is copied. The rest is downloaded straight into the bundle."""
    usual = Cache(staging.cache_folder)
    return usual if asset.source == "folder" or usual.whole(asset) else Cache(filling.folder / "assets")


def _weigh_asset(asset: Asset, staging: Staging, filling: Filling) -> int:
    cache = _cache_of(asset, staging, filling)
    record = cache.whole(asset) if cache.folder == staging.cache_folder else None
    return _listing.total(record.files) if record else cache.size_to_fetch(asset)


def _add_asset(asset: Asset, staging: Staging, filling: Filling, say: Say) -> None:
    cache, part = _cache_of(asset, staging, filling), asset_part(asset.revision)
    was_there, place = cache.whole(asset), cache.place_of(asset)
    if was_there and place == filling.folder / part:
        cache.forget_damage(asset, was_there)
    record = cache.obtain(asset, staging.timeout, say)
    if place != filling.folder / part:
        _bring.bring(record.files, [_origins.in_folder(place)], filling.withdraw(part), _bring.Limits())
    filling.add(part, record.files, commit=record.commit)


def _weigh_installers(files: list[Installer], openers: dict[str, _http.Opener]) -> int:
    return sum(
        _http.size_at(item["src"], openers[item["name"]]) if item["remote"] else Path(item["src"]).stat().st_size
        for item in files
    )


def _add_installers(
    part: str, files: list[Installer], openers: dict[str, _http.Opener], filling: Filling, _say: Say
) -> None:
    folder = filling.withdraw(part)
    for item in files:
        if item["remote"]:
            _http.download_checked(item["src"], folder / item["name"], item["sha256"], openers[item["name"]])
        elif (found := sha256_of(Path(shutil.copyfile(item["src"], folder / item["name"])))) != item["sha256"]:
            raise Refusal(f"{item['src']} has the checksum {found}", "Correct its sha256 in metax_driver_files.")
    filling.add(part, _listing.of_folder(folder, [item["name"] for item in files]))


def items(given: Variables, filling: Filling) -> Iterator[Item]:
    staging, driver = given.read(Staging), given.read(WantedDriver)
    for asset in given.read(WantedAssets).assets:
        own = (asset, staging, filling)
        yield Item(asset_part(asset.revision), partial(_weigh_asset, *own), partial(_add_asset, *own))
    if driver.files:
        queries = given.parsed("metax_driver_files", _driver.queries)
        openers = {name: _http.Opener(open_url, query=query) for name, query in queries.items()}
        part = installers_part(item["sha256"] for item in driver.files)
        yield Item(
            part,
            lambda: _weigh_installers(_driver.files_on_hand(driver), openers),
            partial(_add_installers, part, driver.files, openers, filling),
        )
