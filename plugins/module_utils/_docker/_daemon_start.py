"""Starts and restarts Docker. If it does not come up with a new daemon.json, it gets the old one back."""

from __future__ import annotations

import time

from .._base._errors import Refusal, tail
from .._base._process import Completed, run
from . import _daemon, _daemon_config, _daemon_file, _engine, _storage

START_SECONDS = 600
READ_THE_LOG = "See 'journalctl -u docker' on the node."


def _systemctl(verb: str) -> Completed:
    # After a few failures systemd refuses to start the service and its socket.
    run(["systemctl", "reset-failed", "docker.*"], 30)
    done = run(["systemctl", verb, _daemon.UNIT], START_SECONDS)
    if done.trouble == "timeout":
        raise Refusal(f"Docker is still starting after {START_SECONDS} s", READ_THE_LOG)
    return done


def _require_no_foreign_clash() -> None:
    foreign = _daemon_config.clashes(_daemon_config.load(), [])[1]
    if foreign:
        raise _daemon_config.clash_refusal(foreign)


def check() -> None:
    """Refuses a restart or a reboot after which Docker would be down, or would not find its containers."""
    _require_no_foreign_clash()
    waiting = _daemon_config.awaiting_restart()
    info = _engine.call("GET", "/info") if waiting else {}
    if info.get("Containers"):
        settings = {key: value for key, value in _daemon_config.load().items() if key in waiting}
        moves = _storage.moves(_storage.settings_in(settings), _storage.in_force(info))
        if moves:
            raise _storage.restart_refusal(moves)


def prepare() -> list[str]:
    """Makes the next start safe, whoever makes it. Returns our keys that had to leave the file for that."""
    check()
    removed = _daemon_config.apply({}).removed
    _daemon_config.update_trial()
    _daemon_config.trial().watch()
    return removed


def bring_up(verb: str) -> Refusal | None:
    """`verb` is start or restart. Returns the failure if Docker runs with the old file, and raises if it is down."""
    trial, began = _daemon_config.trial(), time.time()
    # Or systemd would put the file back at the same time as we do.
    trial.unwatch()
    done = _systemctl(verb)
    if done.ok:
        trial.end()
        return None
    reason, keys = _daemon.last_complaint(began, tail(done.output, 1)), trial.take_back()
    # The first may only join an attempt of systemd's own, which has read the bad file.
    if _systemctl("start").ok or _systemctl("start").ok:
        return _daemon_config.failure(keys, reason) if keys else None
    if keys:
        _daemon_file.put(trial.failed, None)
    either = f", with or without the new {', '.join(keys)} in daemon.json" if keys else ""
    raise Refusal(f"Docker does not start{either} ({reason})", READ_THE_LOG)


def after_first_start(keys: list[str]) -> Refusal | None:
    """As `bring_up`, where somebody else has made the first start with these keys, or tried to."""
    failure = None if _daemon.is_active() else bring_up("start")
    _daemon_config.update_trial()
    failed, current = _daemon_file.load(_daemon_config.trial().failed), _daemon_config.load()
    refused = [key for key in keys if key in failed and failed[key] != current.get(key)]
    return failure or (_daemon_config.failure(refused) if refused else None)


def start() -> bool:
    """Now and at boot. A running engine is left running. Returns whether Docker had to be started."""
    done = run(["systemctl", "enable", _daemon.UNIT], 120)
    if not done.ok:
        raise Refusal(f"Docker cannot be enabled: {tail(done.output, 1)}", "See 'systemctl status docker' on the node.")
    if _daemon.is_active():
        _daemon_config.update_trial()
        _daemon_config.trial().watch()
        return False
    _require_no_foreign_clash()
    trouble = bring_up("start")
    if trouble:
        raise trouble
    return True
