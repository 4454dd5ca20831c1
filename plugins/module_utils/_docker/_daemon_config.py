"""Docker's daemon.json: our keys are merged in, and every other key stays and stays out of the logs."""

from __future__ import annotations

import os
import shutil
import time
from pathlib import Path
from typing import Iterable, Mapping, NamedTuple

from .._base import _state
from .._base._errors import Refusal
from .._base._merge import merged
from . import _daemon, _daemon_check, _daemon_file, _storage, _units
from ._daemon_trial import Trial

PATH = Path("/etc/docker/daemon.json")
# dockerd takes these on SIGHUP, which touches no container.
RELOADABLE = {
    *("live-restore", "insecure-registries", "registry-mirrors", "debug", "labels", "shutdown-timeout"),
    *("max-concurrent-downloads", "max-concurrent-uploads", "max-download-attempts"),
}


class Change(NamedTuple):
    written: list[str]
    removed: list[str]


def load() -> dict[str, object]:
    return _daemon_file.load(PATH)


def trial() -> Trial:
    return Trial(PATH)


def differing_keys(current: Mapping[str, object], wanted: Mapping[str, object]) -> list[str]:
    return [key for key, value in wanted.items() if merged(current.get(key), value) != current.get(key)]


def other_file(flags: Mapping[str, str]) -> str | None:
    """The file that dockerd reads in place of daemon.json."""
    path = flags.get("config-file")
    return path if path and os.path.realpath(path) != os.path.realpath(PATH) else None


def clashes(current: Mapping[str, object], wanted: Iterable[str]) -> tuple[list[str], list[str]]:
    """The keys in the file that would keep Docker from starting: those that we may take out, and the others."""
    flags = _daemon.next_flags() if current else {}
    found = {} if other_file(flags) else _daemon.clashes(current, flags)
    ours = {*wanted, *(key for name in ("written", "keys") for key in _state.load("docker").get(name, []))}
    # Without its key, an engine whose flag names another store would come up empty.
    ours -= {key for key, flag in found.items() if key in _storage.KEYS and current[key] != flags[flag]}
    return [key for key in found if key in ours], [key for key in found if key not in ours]


def clash_refusal(keys: list[str]) -> Refusal:
    return Refusal(
        f"Docker cannot start while both daemon.json and a flag of docker.service set {', '.join(keys)}",
        "Take it out of one of them; 'systemctl cat docker' shows where the flags come from.",
    )


def awaiting_restart() -> list[str]:
    """The keys that were written after the running engine started, and that it cannot reload."""
    record = _state.load("docker")
    process = _daemon.process() if record.get("keys") else None
    return list(record["keys"]) if process and record.get("daemon") == process.identity() else []


def has_failed(config: Mapping[str, object]) -> bool:
    return trial().failed.exists() and _daemon_file.load(trial().failed) == config


def failure(keys: list[str], reason: str = "'journalctl -u docker' says why") -> Refusal:
    return Refusal(
        f"Docker did not take {', '.join(keys)} in daemon.json ({reason}), so the old file is back",
        f"Correct docker_host_daemon_options. To try the same again, delete {trial().failed}.",
    )


def update_trial() -> None:
    """An engine that has started since the last change has proven it."""
    waiting = awaiting_restart()
    if waiting and not trial().is_open:
        trial().adopt(waiting)
    elif not waiting and trial().is_open and _daemon.is_active():
        trial().end()


def _without_flags(wanted: Mapping[str, object]) -> dict[str, object]:
    flags = _daemon.flags() if wanted else {}
    barred = wanted if other_file(flags) else _daemon.clashes(wanted, flags)
    return {key: value for key, value in wanted.items() if key not in barred}


def _check(config: Mapping[str, object], keys: list[str], foreign: list[str]) -> None:
    if foreign:
        raise clash_refusal(foreign)
    if has_failed(config):
        raise failure(keys)
    objection = _daemon_check.objection(_daemon_file.encoded(config))
    if objection:
        cause = f"dockerd rejects daemon.json with {', '.join(keys)}: {objection}"
        raise Refusal(cause, "The file was left as it is. Correct docker_host_daemon_options.")


def _write(config: Mapping[str, object], change: Change) -> None:
    process, began = _daemon.process() if _daemon.is_active() else None, time.time()
    update_trial()
    waiting = sorted({*awaiting_restart(), *change.written} - RELOADABLE - set(change.removed)) if process else []
    ours = sorted({*_state.load("docker").get("written", []), *change.written} - set(change.removed))
    identity = process.identity() if process and waiting else None
    _state.update("docker", daemon=identity, keys=waiting or None, written=ours)
    trial().begin(config, settled=change.removed)
    if change.written:
        _daemon_file.put(trial().failed, None)
    if PATH.exists():
        shutil.copy2(PATH, f"{PATH}.{time.strftime('%Y%m%d-%H%M%S')}~")
    _daemon_file.put(PATH, _daemon_file.encoded(config))
    if process and RELOADABLE.intersection(change.written):
        if not _daemon.reloads(process):
            keys = trial().take_back()
            _state.update("docker", daemon=None, keys=None)
            raise failure(keys, _daemon.last_complaint(began))
        if RELOADABLE.issuperset(change.written):
            trial().begin(config, settled=change.written)
    if _units.Service(_daemon.UNIT).is_installed:
        trial().watch()


def apply(settings: Mapping[str, object], managed: Iterable[str] = ()) -> Change:
    """Merges the settings that dockerd does not have as flags, and takes out our keys that it has come to have.

    `managed` are further keys that count as ours.
    """
    current = load()
    removed, foreign = clashes(current, [*settings, *managed])
    kept = {key: value for key, value in current.items() if key not in removed}
    wanted = _without_flags(settings)
    change, config = Change(differing_keys(kept, wanted), removed), merged(kept, wanted)
    if change.written:
        _check(config, change.written, foreign)
    if change.written or change.removed:
        _write(config, change)
    return change
