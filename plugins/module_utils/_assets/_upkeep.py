"""Moves an asset's name to another revision, or removes one, when nothing can be reading it."""

from __future__ import annotations

import os
import re
from contextlib import contextmanager, suppress
from typing import Iterator, Mapping, Sequence

from .._base import _apart, _processes
from .._base._errors import Deferred
from .._base._files import locking
from .._base._outcome import Outcome, Result
from .._base._processes import Process
from .._base._values import rough_size
from .._docker import _engine
from .._safety import _gate
from .._safety._gate import Policy, Purpose
from .._transfer import _listing
from ._store import MOUNT, Store, name_of

LOOK_SECONDS = 120


def _paths_of(process: Process) -> Iterator[str]:
    yield from map(process.read, ("cmdline", "maps"))
    own = f"{_processes.PROC}/{process.pid}"
    with suppress(FileNotFoundError, ProcessLookupError):
        for link in ["cwd", *(f"fd/{number}" for number in os.listdir(f"{own}/fd"))]:
            with suppress(FileNotFoundError, ProcessLookupError):
                yield os.readlink(f"{own}/{link}")


def _paths() -> dict[str, str]:
    return {str(process): "\n".join(_paths_of(process)) for process in _processes.living()}


def _users(store: Store, stopped_too: bool) -> dict[str, str]:
    """Who names each entry of the folder. The gate lets an idle server pass, and knows no reader without a GPU."""
    texts = _apart.read("The list of processes", _paths, LOOK_SECONDS)
    for entry in _engine.call("GET", "/containers/json", all=int(stopped_too)) if _engine.is_present() else []:
        mounts = [mount.get("Source", "") for mount in entry.get("Mounts") or []]
        texts[f"the container {min(entry['Names'], key=len).lstrip('/')}"] = "\n".join([entry["Command"], *mounts])
    places = "|".join(map(re.escape, {MOUNT, str(store.folder), os.path.realpath(store.folder)}))
    return {entry: user for user, text in texts.items() for entry in re.findall(rf"(?:{places})/(\w[\w.@-]*)", text)}


def use(store: Store, gate: Policy, stopped_too: bool) -> dict[str, object]:
    """A job may open any file at any time, so all work counts, and force does not."""
    if not store.lists.exists():
        return {"obstacle": None, "users": {}}
    verdict = _gate.ask(gate._replace(forced=False), Purpose.PRUNE)
    return {"obstacle": None if verdict.passes else str(verdict), "users": _users(store, stopped_too)}


@contextmanager
def _alone(store: Store, gate: Policy, stopped_too: bool, elsewhere: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Gives the users, on this node and on those that share the folder."""
    with locking(store.lock(), LOOK_SECONDS) as taken:
        if not taken:
            raise Deferred("an asset is being staged")
        users = _users(store, stopped_too)
        _gate.require(gate._replace(forced=False), Purpose.PRUNE)
        yield {**elsewhere, **users}


def move(store: Store, revisions: Sequence[str], elsewhere: Mapping[str, str], gate: Policy) -> Result:
    waiting, changed = [], False
    with _alone(store, gate, False, elsewhere) as users:
        for revision in revisions:
            name = name_of(revision)
            old = store.target_of(name)
            user = users.get(name) or users.get(old or "")
            if old and old != revision and user:
                waiting.append(f"{user} uses {MOUNT}/{name}; the new asset revision is {MOUNT}/{revision}")
            elif old and old != revision:
                store.link(revision)
                changed = True
    if waiting:
        return Result(Outcome.DEFERRED, "; ".join(waiting), changed)
    return Result(Outcome.PASSED, f"{', '.join(map(name_of, revisions))} now at the new asset revision", changed)


def _verdicts(store: Store, wanted: Sequence[str], users: Mapping[str, str]) -> Iterator[tuple[str, bool, str]]:
    """Each revision that is not wanted, whether it goes, and a line about it."""
    records = store.records()
    for revision in sorted({*records, *(path.name for path in store.drafts.glob("*@*"))} - set(wanted)):
        name = name_of(revision)
        is_current = store.target_of(name) == revision
        user = users.get(revision) or (users.get(name) if is_current else None)
        kept = f"{user} uses it" if user else "jobs still get it" * (is_current and name in map(name_of, wanted))
        foreign = store.foreign_files(revision, records[revision]["files"]) if revision in records else []
        kept = f"{foreign[0]} in it is not the collection's" if foreign else kept
        size = rough_size(_listing.total(records[revision]["files"])) if revision in records else "unfinished"
        yield (
            revision,
            not kept,
            f"keep asset {revision}, {size}: {kept}" if kept else f"remove asset {revision}, {size}",
        )


def preview(store: Store, wanted: Sequence[str], elsewhere: Mapping[str, str]) -> Result:
    found = list(_verdicts(store, wanted, {**elsewhere, **_users(store, True)}))
    going = sum(goes for _revision, goes, _line in found)
    return Result(Outcome.PLANNED, f"would remove {going} of {len(found)} assets", going > 0, [row[2] for row in found])


def prune(store: Store, wanted: Sequence[str], elsewhere: Mapping[str, str], gate: Policy) -> Result:
    with _alone(store, gate, True, elsewhere) as users:
        found = list(_verdicts(store, wanted, users))
        going = [revision for revision, goes, _line in found if goes]
        for revision in going:
            store.remove(revision)
    return Result(
        Outcome.PASSED, f"removed {len(going)} of {len(found)} assets", bool(going), [row[2] for row in found]
    )
