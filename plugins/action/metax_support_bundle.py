"""Packs what the module of the same name collects into an archive on the controller."""

from __future__ import annotations

import io
import re
import tarfile
import time
from typing import Any

from ..module_utils._base._errors import Refusal
from ..module_utils._base._files import write_atomically
from ..plugin_utils._core._action import NodeAction
from ..plugin_utils._core._plan import notice
from ..plugin_utils._report._exports import writable


def _archive(root: str, files: dict[str, str]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            data = text.encode(errors="replace")
            entry = tarfile.TarInfo(f"{root}/{name.replace('..', '_')}")
            entry.size, entry.mtime = len(data), int(time.time())
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


class ActionModule(NodeAction):
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        name = re.sub(r"[^\w.-]", "_", task_vars["inventory_hostname"]) + time.strftime("-%Y%m%d-%H%M%S")
        try:
            path = writable("metax_bundle_folder", f"{self._task.args.get('folder', 'support-bundles')}/{name}.tar.gz")
        except Refusal as refusal:
            return {"failed": True, "msg": str(refusal)}
        if self._task.check_mode:
            return {"changed": False, "path": str(path), "notices": [notice("planned", f"would save {path}")]}
        collected = self.call("metax_support_bundle", None, task_vars)
        if collected.get("failed"):
            return collected
        write_atomically(path, _archive(name, collected["files"] | self._task.args.get("more", {})), 0o600)
        return {"changed": False, "path": str(path), "notices": [notice("ok", f"saved {path}")]}
