"""Writes the build context on the controller, without touching a node."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._base._errors import Refusal
from ..module_utils._base._files import write_atomically
from ..plugin_utils._core._plan import notice
from ..plugin_utils._core._settings import settings_from
from ..plugin_utils._image import _build_context, _recipe
from ..plugin_utils._report._exports import writable


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _checked, args = self.validate_argument_spec({"folder": {"type": "str", "required": True}})
        try:
            settings = settings_from(task_vars, self._templar.template)
            recipe = _recipe.resolve(settings)
            folder = writable("swift_image_context_folder", f"{args['folder']}/{_recipe.tag(recipe)}/Dockerfile").parent
            files = {folder / "Dockerfile": _build_context.dockerfile(settings, recipe).encode()}
        except Refusal as refusal:
            return {"failed": True, "msg": str(refusal)}
        files |= {folder / "tools" / tool.name: tool.read_bytes() for tool in _build_context.TOOLS.glob("*.*")}
        stale = [path for path in files if not path.exists() or path.read_bytes() != files[path]]
        for path in [] if self._task.check_mode else stale:
            write_atomically(path, files[path])
        command = f"docker build --network host -t {_recipe.reference(settings, recipe)} {folder}"
        state = "planned" if self._task.check_mode and stale else "ok"
        return {
            "changed": bool(stale),
            "path": str(folder),
            "notices": [notice(state, f"context in {folder}", command)],
        }
