"""Writes the build context on the controller, without touching a node."""

from __future__ import annotations

import shlex

from ..module_utils._base._files import write_atomically
from ..plugin_utils._core._action import FleetAction
from ..plugin_utils._core._answers import Result
from ..plugin_utils._core._outcome import Entry, NextStep, State, notices
from ..plugin_utils._core._roster import views
from ..plugin_utils._core._settings import Variables
from ..plugin_utils._image._build_context import TOOLS, Addresses, rendered
from ..plugin_utils._image._recipe import WantedImage, tag
from ..plugin_utils._report._destinations import writable

UNASKED = "No node was asked, so this is the newest revision of the recipe. For another, set swift_image_revision."


class ActionModule(FleetAction):
    _requires_connection = False

    def act(self) -> Result:
        args, given = self.options(folder={"type": "str", "required": True}), self.variables()
        images = {own.read(WantedImage).built: own for own in views(given)}
        written = [self._write(args["folder"], own) for own in images.values()]
        paths = [result["path"] for result in written]
        said = [notice for result in written for notice in result["notices"]]
        return {"changed": any(result["changed"] for result in written), "path": "".join(paths[:1]), "notices": said}

    def _write(self, parent: str, given: Variables) -> Result:
        image = given.read(WantedImage)
        folder = writable("swift_image_context_folder", f"{parent}/{tag(image.recipe)}/Dockerfile").parent
        files = {folder / name: text.encode() for name, text in rendered(given.read(Addresses), image).items()}
        files |= {folder / tool.relative_to(TOOLS): tool.read_bytes() for tool in TOOLS.glob("*/*.*")}
        stale = [path for path in files if not path.exists() or path.read_bytes() != files[path]]
        for path in [] if self._task.check_mode else stale:
            write_atomically(path, files[path])
        build = NextStep(command=shlex.join(["docker", "build", "--network", "host", "-t", image.built, str(folder)]))
        planned = self._task.check_mode and stale
        entry = Entry(State.PLANNED if planned else State.OK, f"context in {folder}", NextStep() if planned else build)
        entries = [entry, *[Entry(notes=(UNASKED,))] * bool(image.adopted)]
        self.ledger.write(self.host, "context", image.built, entries)
        return {"changed": bool(stale), "path": str(folder), "notices": notices(entries)}
