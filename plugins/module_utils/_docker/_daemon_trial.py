"""Keys of daemon.json with which Docker has not started yet, and the way back from them.

No validation finds every bad value, and the first start may be a boot that nobody watches. So a drop-in has systemd
put the old file back if that start fails.
"""

from __future__ import annotations

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Mapping

from .._base._errors import Refusal
from .._base._files import write_atomically
from .._base._process import run
from . import _daemon
from ._daemon_file import content_of, decoded, encoded, load, mode_of, put

DROP_IN = Path(f"/etc/systemd/system/{_daemon.UNIT}.d/gpufleet-fallback.conf")
# The unit's own Restart= makes the second attempt. A file that somebody has edited since is left alone.
SCRIPT = """\
# Runs before each start of Docker. A start that succeeds removes this folder, and with it the mark.
cd "${0%/*}" || exit
if [ -e started ] && [ "$(cat new.json)" = "$(cat ../daemon.json)" ]; then
    mv new.json ../daemon.json.failed
    if [ -e old.json ]; then mv old.json "$(readlink -f ../daemon.json)"; else rm ../daemon.json; fi
    echo "Docker did not start with the new daemon.json, so the old one is back."
fi
touch started
"""


def _with_values_of(source: Path, keys: list[str], config: Mapping[str, object]) -> bytes | None:
    """Where nothing else differs, that is the source to the letter."""
    old = load(source)
    result = {key: old[key] if key in keys else config[key] for key in config if key in old or key not in keys}
    return content_of(source) if result == old else encoded(result)


class Trial:
    def __init__(self, config: Path) -> None:
        self.config, self.folder = config, config.with_name("gpufleet-trial")
        self.old, self.new = self.folder / "old.json", self.folder / "new.json"
        # The last file that Docker did not take.
        self.failed = config.with_name("daemon.json.failed")

    @property
    def is_open(self) -> bool:
        return self.new.exists()

    @property
    def is_unwatched(self) -> bool:
        return self.is_open and not DROP_IN.exists()

    def keys(self) -> list[str]:
        """A key that somebody has edited since is theirs."""
        old, new, current = load(self.old), load(self.new), load(self.config)
        return [key for key in new if old.get(key) != new[key] == current.get(key)]

    def way_back(self) -> bytes | None:
        return _with_values_of(self.old, self.keys(), load(self.config)) if self.is_open else content_of(self.config)

    def _open(self, old: bytes | None, new: Mapping[str, object], content: bytes) -> None:
        self.end()
        if decoded(old) != new:
            write_atomically(self.folder / "fall-back.sh", SCRIPT.encode())
            if old is not None:
                write_atomically(self.old, old, mode_of(self.config))
            write_atomically(self.new, content, mode_of(self.config))

    def begin(self, config: Mapping[str, object], settled: list[str]) -> None:
        """Call it before `config` is written. There is no way back from the `settled` keys, set or taken out."""
        back = self.way_back()
        old = {key: value for key, value in decoded(back).items() if key not in settled}
        old.update({key: config[key] for key in settled if key in config})
        self._open(back if old == decoded(back) else encoded(old), config, encoded(config))

    def adopt(self, keys: list[str]) -> None:
        """Release 0.1.0 wrote keys with no trial. Its backups have their old values."""
        current, source = load(self.config), self.old
        for backup in sorted(self.config.parent.glob(f"{self.config.name}.*~")):
            with suppress(Refusal):
                source = backup if all(load(backup).get(key) != current.get(key) for key in keys) else source
        self._open(_with_values_of(source, keys, current), current, content_of(self.config) or b"")

    def take_back(self) -> list[str]:
        keys = self.keys()
        if keys:
            back = self.way_back()
            shutil.copy2(self.config, self.failed)
            put(self.config, back)
        self.end()
        return keys

    def end(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def watch(self) -> None:
        if not self.is_unwatched:
            return
        script = self.folder / "fall-back.sh"
        lines = [
            "# From gpufleet.metax: puts the old daemon.json back if Docker does not start with a new one.",
            "[Service]",
            f"ExecStartPre=-/bin/sh -c '[ ! -e {script} ] || /bin/sh {script}'",
            f"ExecStartPost=-/bin/rm -rf {self.folder}",
        ]
        write_atomically(DROP_IN, "\n".join([*lines, ""]).encode())
        run(["systemctl", "daemon-reload"], 120)

    def unwatch(self) -> None:
        put(DROP_IN, None)
        # This also makes the next start use the unit as it is on disk, which is where we read its flags.
        run(["systemctl", "daemon-reload"], 120)
