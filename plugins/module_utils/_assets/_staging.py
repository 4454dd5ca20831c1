"""Brings one revision of an asset into a node's store."""

from __future__ import annotations

import json
import os
import shutil
from typing import NamedTuple, Sequence

from .._base._errors import Refusal
from .._base._files import exclusively, write_atomically
from .._transfer import _bring, _listing
from .._transfer._bring import Limits
from .._transfer._listing import Listing
from .._transfer._origins import Origin
from ._store import FORMAT, Store, name_of


class Record(NamedTuple):
    files: Listing
    # What the hub's revision led to, and the sizes and times in a source folder.
    commit: str = ""
    stamp: str = ""


def _put_in_place(store: Store, revision: str, files: Listing) -> None:
    draft, place = store.drafts / revision, store.folder / revision
    if not place.exists():
        draft.rename(place)
        return
    # Some files of a revision were lost. A job may be reading the others.
    for name in files:
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(place / name)
    shutil.rmtree(draft)


def stage(store: Store, revision: str, record: Record, origins: Sequence[Origin], limits: Limits, wait: float) -> int:
    """A name that leads to another revision is left so. Returns the bytes fetched."""
    place, listed = store.folder / revision, store.lists / f"{revision}.json"
    if place.exists() and not listed.exists():
        raise Refusal(f"{place} exists, and this collection did not make it", "Move it aside.")
    # On shared storage the first node does the work, and the others then find nothing lacking.
    with exclusively(store.lock(), wait):
        fetched, lacking = 0, _listing.lacking(place, record.files)
        for name in (name for name in lacking if os.path.lexists(place / name)):
            raise Refusal(
                f"{place / name} has been changed", "It was left alone. To get the original back, move it away."
            )
        if lacking:
            fetched = _bring.bring(lacking, origins, store.drafts / revision, limits)
            write_atomically(listed, json.dumps({**record._asdict(), "format": FORMAT}).encode())
            _put_in_place(store, revision, lacking)
        if store.target_of(name_of(revision)) is None:
            store.link(revision)
    return fetched
