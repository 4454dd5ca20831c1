"""A node's folder of models and datasets.

NAME@ID is one revision, which has that name only once it is whole. NAME is a link to the revision that jobs get.
Only what has a record in .metax/lists is ours.
"""

from __future__ import annotations

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any, Sequence

from .._base._errors import Refusal
from .._base._files import nearest_existing, write_atomically
from .._base._values import digest
from .._transfer import _listing
from .._transfer._listing import Listing
from .._workspace import _mounts

# Where containers have the folder.
MOUNT = "/assets"
FORMAT = 1
LOCAL_KINDS = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "overlay", "tmpfs")


def name_of(revision: str) -> str:
    return revision.partition("@")[0]


class Store:
    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)
        self.lists, self.drafts, self.nodes = (self.folder / ".metax" / name for name in ("lists", "partial", "nodes"))

    def lock(self) -> Path:
        """The file that is locked for any change."""
        for folder in (self.drafts, self.lists):
            folder.mkdir(parents=True, exist_ok=True)
        (self.folder / ".metax" / "lock").touch()
        return self.folder / ".metax" / "lock"

    def foreign_files(self, revision: str, files: Listing) -> list[str]:
        """Those that somebody has put into a revision's folder, or changed there in size."""
        place = self.folder / revision
        names = _listing.names_in(place) if place.is_dir() else ()
        return sorted(name for name in names if name not in files or _listing.size_of(place / name) != files[name][0])

    def records(self) -> dict[str, dict[str, Any]]:
        found = {}
        for path in sorted(self.lists.glob("*@*.json")):
            try:
                found[path.stem] = json.loads(path.read_bytes())
                is_newer = found[path.stem]["format"] > FORMAT
            except (ValueError, KeyError, TypeError):
                raise Refusal(f"{path} is damaged", f"Delete it, and move {path.stem} aside.") from None
            if is_newer:
                raise Refusal(f"{path} is from a newer gpufleet.metax", "Upgrade the collection.")
        return found

    def target_of(self, name: str) -> str | None:
        """The revision that the name leads to. It is empty where the name is somebody else's."""
        path = self.folder / name
        if not os.path.lexists(path):
            return None
        target = os.readlink(path) if path.is_symlink() else ""
        return target if name_of(target) == name and (self.lists / f"{target}.json").exists() else ""

    def is_shared(self, host: str) -> bool:
        others = [path for path in self.nodes.glob("*") if path.name != digest(host)]
        return bool(others) or _mounts.kind_under(str(self.folder)) not in LOCAL_KINDS

    def describe(self, host: str, names: Sequence[str]) -> dict[str, object]:
        """Looks at sizes, and reads no asset."""
        _mounts.require_mounted([str(self.folder)])
        held = {
            revision: {
                **{key: record[key] for key in ("commit", "stamp")},
                "content": digest(record["files"]),
                "whole": not _listing.lacking(self.folder / revision, record["files"]),
            }
            for revision, record in self.records().items()
            if (self.folder / revision).is_dir()
        }
        return {
            "held": held,
            "links": {name: self.target_of(name) for name in names},
            "drafts": [path.name for path in self.drafts.glob("*@*")],
            "shared": self.is_shared(host),
            "writable": os.access(nearest_existing(self.lists), os.W_OK),
            "enrolled": (self.nodes / digest(host)).exists(),
        }

    def enrol(self, host: str) -> None:
        """Another node that finds this knows that the folder is shared, whatever its file system."""
        write_atomically(self.nodes / digest(host), f"{host}\n".encode())

    def link(self, revision: str) -> None:
        draft = self.folder / ".metax" / f"link-{os.urandom(6).hex()}"
        draft.symlink_to(revision)
        draft.replace(self.folder / name_of(revision))

    def remove(self, revision: str) -> None:
        """It loses its name first, so that a kill leaves nothing that looks whole."""
        if self.target_of(name_of(revision)) == revision:
            (self.folder / name_of(revision)).unlink()
        with suppress(FileNotFoundError):
            shutil.rmtree(self.drafts / revision)
        with suppress(FileNotFoundError):
            (self.folder / revision).rename(self.drafts / revision)
            shutil.rmtree(self.drafts / revision)
        with suppress(FileNotFoundError):
            (self.lists / f"{revision}.json").unlink()
