"""Puts the monitor's program, policy and systemd units on a node, tells how they stand, and removes them."""

from __future__ import annotations

import json
import re
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

from .._base import _state
from .._base._errors import Refusal, tail
from .._base._files import read_text, sha256_of, write_atomically
from .._base._outcome import Outcome, Result
from .._base._process import run
from .._base._values import digest
from .._gpu._unattended import UNIT
from .._safety import _gate
from . import _store
from ._store import Policy

UNITS, BOOTED = Path("/etc/systemd/system"), Path("/run/systemd/system")
SERVICE, TIMER = f"{UNIT}.service", f"{UNIT}.timer"
# Debian's comes last, since we make that one where there is none.
TEXTFILE_FOLDERS = [
    "/var/lib/node_exporter/textfile_collector",
    "/var/lib/node_exporter",
    "/var/lib/prometheus/node-exporter",
]
TICK_SECONDS = 900
TEXTS = {
    SERVICE: """[Unit]
Description=Look at the MetaX GPUs (gpufleet.metax {mark})
StartLimitIntervalSec=0

[Service]
Type=oneshot
ExecStart={python} -IS {program}
TimeoutStartSec={seconds}
TimeoutStopSec=5
SyslogLevel=warning
LogLevelMax=notice
""",
    TIMER: """[Unit]
Description=Look at the MetaX GPUs every {interval} s (gpufleet.metax {mark})

[Timer]
OnActiveSec={interval}
OnUnitActiveSec={interval}
AccuracySec=100ms

[Install]
WantedBy=timers.target
""",
}


def _program() -> Path:
    return _store.folder() / "monitor.pyz"


def _link() -> Path:
    return UNITS / "timers.target.wants" / TIMER


def _textfile(policy: Policy) -> Path:
    usual = next(filter(Path.is_dir, map(Path, TEXTFILE_FOLDERS)), Path(TEXTFILE_FOLDERS[-1]))
    return Path(policy.get("textfile_folder") or usual) / "metax-monitor.prom"


def _units(policy: Policy) -> dict[str, str]:
    """A unit's description holds a hash of its text, which shows whether systemd has read that text."""
    python = json.dumps(sys.executable, ensure_ascii=False).replace("%", "%%")
    values = {"python": python, "program": _program(), "seconds": TICK_SECONDS, "interval": policy["interval"]}
    return {name: text.format(mark=digest(text.format(mark="", **values)), **values) for name, text in TEXTS.items()}


def _systemctl(*words: str, seconds: int = 120) -> str:
    done = run(["systemctl", *words], seconds)
    if not done.ok:
        cause = f"systemctl {' '.join(words)} failed: {tail(done.output, 1) or done.trouble}"
        raise Refusal(cause, f"See 'journalctl -u {UNIT}'.")
    return done.stdout


def _shown() -> str:
    return _systemctl("show", "--property=Description,ActiveState,LoadState", SERVICE, TIMER)


def _is_loaded(policy: Policy, shown: str) -> bool:
    return all(text.splitlines()[1] in shown.splitlines() for text in _units(policy).values())


def _may_reload(policy: Policy) -> bool:
    """A reload of systemd has taken other vendors' GPUs from running containers, so none happens beside a job."""
    return _gate.ask(_gate.Policy.parse(policy["gate"]), _gate.Purpose.STEP).passes


def _stored() -> Policy:
    """The policy comes from the inventory, so a damaged one is simply written again."""
    with suppress(Refusal):
        return _state.load(_store.POLICY)
    return {}


def is_present() -> bool:
    return _store.folder().exists() or _link().is_symlink() or any((UNITS / name).exists() for name in TEXTS)


def _is_whole(policy: Policy) -> bool:
    stored = _stored()
    return (
        all(stored.get(key) == value for key, value in policy.items())
        and stored.get("textfile") == str(_textfile(policy))
        and _program().exists()
        and sha256_of(_program()) == stored.get("checksum")
        and all(read_text(UNITS / name) == text for name, text in _units(policy).items())
        and _link().exists()
    )


def _last_days() -> dict[str, object]:
    try:
        history = _store.load_history()
    except Refusal as refusal:
        return {"trouble": str(refusal), "status": "unknown", "late": None, "changes": []}
    history.trim(time.time())
    age = round(time.time() - history.when)
    late = age if history.when and age > 2 * _stored().get("interval", 0) + TICK_SECONDS else None
    return {"trouble": None, "status": history.status, "late": late, "changes": history.changes}


def describe(policy: Policy | None) -> dict[str, object] | None:
    """How the monitor differs from that policy. None where the node has nothing of it."""
    if not is_present():
        return None
    if not policy:
        return _last_days()
    shown = _shown()
    is_loaded = _is_loaded(policy, shown)
    return {
        **_last_days(),
        "is_whole": _is_whole(policy),
        "runs": bool(re.search("^ActiveState=active$", shown, re.MULTILINE)),
        "is_loaded": is_loaded,
        "may_reload": not is_loaded and _may_reload(policy),
    }


def _stop() -> None:
    for name in (TIMER, SERVICE):
        # It fails for a unit that systemd does not know.
        if not run(["systemctl", "stop", name], 120).ok and run(["systemctl", "is-active", name], 30).ok:
            raise Refusal(f"{name} cannot be stopped", f"See 'systemctl status {name}'.")


def _remove_textfile(stored: Policy) -> None:
    with suppress(FileNotFoundError):
        Path(stored.get("textfile") or _textfile({})).unlink()
    for made in stored.get("made_folders", []):
        with suppress(OSError):
            Path(made).rmdir()


def _write(policy: Policy, program: bytes) -> None:
    stored, textfile = _stored(), _textfile(policy)
    if stored.get("textfile") != str(textfile):
        _remove_textfile(stored)
        stored = {}
    missing = [folder for folder in textfile.parents if not folder.exists()]
    for folder in reversed(missing):
        folder.mkdir()
        folder.chmod(0o755)
    # The site's busy command may hold a token.
    _store.folder().mkdir(0o700, parents=True, exist_ok=True)
    write_atomically(_program(), program)
    made = list(dict.fromkeys([*stored.get("made_folders", []), *map(str, missing)]))
    own = {"textfile": str(textfile), "made_folders": made, "checksum": sha256_of(_program())}
    _state.replace(_store.POLICY, {**policy, **own})
    for name, text in _units(policy).items():
        write_atomically(UNITS / name, text.encode())
    # `systemctl enable` would reload systemd.
    _link().parent.mkdir(exist_ok=True)
    if not _link().is_symlink():
        _link().symlink_to(UNITS / TIMER)


def install(policy: Policy, program: bytes) -> Result:
    if not BOOTED.is_dir():
        raise Refusal("The monitor needs systemd, which does not run here", "Set metax_monitor_enabled to false.")
    _stop()
    try:
        _write(policy, program)
        if not _is_loaded(policy, _shown()) and _may_reload(policy):
            _systemctl("daemon-reload")
        _systemctl("start", SERVICE, seconds=TICK_SECONDS)
    except (Refusal, OSError):
        # Whatever is there goes on watching.
        run(["systemctl", "start", TIMER], 120)
        raise
    _systemctl("start", TIMER)
    done = Result(Outcome.PASSED, f"the monitor writes {_textfile(policy)}", True)
    return done if _is_loaded(policy, _shown()) else done.also("its interval changes when site.yml finds the node idle")


def remove() -> Result:
    """A quarantine stays, since only a person clears it."""
    if not is_present():
        return Result(Outcome.PASSED, "has no monitor")
    stored = _stored()
    _stop()
    _remove_textfile(stored)
    for path in (_link(), UNITS / TIMER, UNITS / SERVICE):
        with suppress(FileNotFoundError):
            path.unlink()
    run(["systemctl", "reset-failed", SERVICE], 30)
    if stored and "LoadState=loaded" in _shown() and _may_reload(stored):
        _systemctl("daemon-reload")
    with suppress(FileNotFoundError):
        shutil.rmtree(_store.folder())
    return Result(Outcome.PASSED, "the monitor was removed", True)
