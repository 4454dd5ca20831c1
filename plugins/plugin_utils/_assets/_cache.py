"""The controller's copy of each asset: downloaded once, checked against its source, and listed."""

from __future__ import annotations

import hashlib
import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ...module_utils._assets._staging import Record
from ...module_utils._base._errors import Refusal
from ...module_utils._base._files import exclusively, sha256_of, write_atomically
from ...module_utils._base._values import digest, printable, rough_size
from ...module_utils._transfer import _bring, _listing
from . import _sources
from ._sources import Offered, Source
from ._wanted import Asset

Say = Callable[[str], None]


def stamp_of(asset: Asset) -> str:
    """Of a source folder. It changes when a file's size or time does."""
    files = _sources.files_in_folder(asset)
    return digest({name: [path.stat().st_size, int(path.stat().st_mtime)] for name, path in files.items()})


def _git_id(path: Path) -> str:
    found = hashlib.sha1(f"blob {path.stat().st_size}\0".encode(), usedforsecurity=False)
    with path.open("rb") as data:
        for block in iter(lambda: data.read(1 << 20), b""):
            found.update(block)
    return found.hexdigest()


def _proven(path: Path, offered: Offered) -> str | None:
    """The SHA-256 of a file that is as its source says."""
    if _listing.size_of(path) != offered.size:
        return None
    checksum = sha256_of(path)
    return checksum if offered.checksum == (_git_id(path) if len(offered.checksum) == 40 else checksum) else None


def _offered(asset: Asset, source: Source) -> dict[str, Offered]:
    listed = source.files()
    files = {name: listed[name] for name in asset.chosen(listed)}
    _listing.require_inside(files)
    for name in (name for name, item in files.items() if not item.checksum):
        raise Refusal(f"{asset.place} gives no checksum for {name}", f"Exclude it from the asset {asset.name}.")
    return files


def _fetch(asset: Asset, source: Source, name: str, offered: Offered, draft: Path) -> str:
    path = draft / name
    path.parent.mkdir(parents=True, exist_ok=True)
    # What an earlier run has left may be of another commit.
    for _attempt in range(2):
        if (_listing.size_of(path) or 0) < offered.size or not path.exists():
            source.fetch(name, offered, draft)
        if checksum := _proven(path, offered):
            return checksum
        path.unlink()
    remedy = "Correct its url or its sha256." if asset.source == "url" else "Check the hub or its mirror."
    raise Refusal(f"{name} of the asset {asset.name} does not have the checksum {offered.checksum}", remedy)


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _draft(self, asset: Asset) -> Path:
        return self.folder / ".partial" / asset.revision

    def place_of(self, asset: Asset) -> Path:
        return Path(asset.place) if asset.source == "folder" else self.folder / asset.revision

    def _record(self, asset: Asset) -> Record | None:
        with suppress(FileNotFoundError, ValueError, TypeError):
            return Record(**json.loads((self.folder / f"{asset.revision}.json").read_bytes()))
        return None

    def whole(self, asset: Asset) -> Record | None:
        """Judged by the files' sizes."""
        record = self._record(asset)
        return record if record and not _listing.lacking(self.place_of(asset), record.files) else None

    def size_to_fetch(self, asset: Asset) -> int:
        """It asks the source, and so proves that it can be reached."""
        if asset.source == "folder":
            return sum(path.stat().st_size for path in _sources.files_in_folder(asset).values())
        if self.whole(asset):
            return 0
        with _sources.opened(asset) as source:
            return self._left(asset, _offered(asset, source))

    def _left(self, asset: Asset, files: dict[str, Offered]) -> int:
        there = (
            _listing.size_of(folder / name) for folder in (self._draft(asset), self.place_of(asset)) for name in files
        )
        return max(0, sum(item.size for item in files.values()) - sum(filter(None, there)))

    def _download(self, asset: Asset, say: Say) -> Record:
        draft, place, listing = self._draft(asset), self.place_of(asset), {}
        if place.exists() and not draft.exists():
            draft.parent.mkdir(exist_ok=True)
            place.rename(draft)
        with _sources.opened(asset) as source:
            files = _offered(asset, source)
            _bring.require_room(self.folder, self._left(asset, files), _bring.Limits())
            whole, done, shown = sum(item.size for item in files.values()), 0, -1.0
            for name, offered in files.items():
                if done + offered.size - shown > whole / 20:
                    say(f"{asset.name}: {rough_size(done)} of {rough_size(whole)}, now {printable(name)}")
                    shown = done
                listing[name] = (offered.size, _fetch(asset, source, name, offered, draft))
                done += offered.size
        for name in set(_listing.names_in(draft)) - set(listing):
            (draft / name).unlink()
        shutil.rmtree(draft / ".cache", ignore_errors=True)
        draft.rename(place)
        return Record(listing, source.commit)

    def _of_folder(self, asset: Asset, old: Record | None, say: Say) -> Record:
        stamp = stamp_of(asset)
        if old and old.stamp == stamp:
            return old
        say(f"{asset.name}: reading {asset.place}")
        return Record(_listing.of_folder(Path(asset.place), _sources.files_in_folder(asset)), stamp=stamp)

    def obtain(self, asset: Asset, seconds: float, say: Say) -> Record:
        """The tasks of several nodes may ask at once; the first does the work."""
        lock = self.folder / ".locks" / asset.revision
        lock.mkdir(parents=True, exist_ok=True)
        with exclusively(lock, seconds):
            old = self._record(asset)
            if asset.source == "folder":
                record = self._of_folder(asset, old, say)
            else:
                record = self.whole(asset) or self._download(asset, say)
            if record != old:
                write_atomically(self.folder / f"{asset.revision}.json", json.dumps(record._asdict()).encode())
        return record

    def forget_damage(self, asset: Asset, record: Record) -> bool:
        """Removes the files that have changed since they were listed. Says whether there were any."""
        if asset.source == "folder":
            return False  # Its files are the user's own.
        place = self.place_of(asset)
        damaged = [name for name, entry in record.files.items() if not _proven(place / name, Offered(*entry))]
        for name in damaged:
            (place / name).unlink(missing_ok=True)
        return bool(damaged)
