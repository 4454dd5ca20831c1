"""Packs what the module of the same name collects into an archive on the controller."""

from __future__ import annotations

import io
import re
import tarfile
import time

from ..module_utils._base._files import write_atomically
from ..plugin_utils._core._action import FleetAction
from ..plugin_utils._core._answers import Result
from ..plugin_utils._core._outcome import Entry, NextStep, State, notices
from ..plugin_utils._report._destinations import writable


def _archive(root: str, files: dict[str, str]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            data = text.encode(errors="replace")
            entry = tarfile.TarInfo(f"{root}/{name.replace('..', '_')}")
            entry.size, entry.mtime = len(data), int(time.time())
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


class ActionModule(FleetAction):
    def act(self) -> Result:
        name = re.sub(r"[^\w.-]", "_", self.host) + time.strftime("-%Y%m%d-%H%M%S")
        path = writable("metax_bundle_folder", f"{self._task.args.get('folder', 'support-bundles')}/{name}.tar.gz")
        more = self._task.args.get("more", {})
        entry = Entry(State.PLANNED, f"would save {path}", NextStep())
        if not self._task.check_mode:
            collected = self.call("metax_support_bundle")
            if collected.get("failed"):
                return collected
            write_atomically(path, _archive(name, collected["files"] | more), 0o600)
            # With more evidence it is part of a failure, and that leads the row.
            entry = Entry(details=(f"saved {path}",)) if more else Entry(State.OK, f"saved {path}")
        self.ledger.write(self.host, "bundle", "save", [entry])
        return {"path": str(path), "notices": notices([entry])}
