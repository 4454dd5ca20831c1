"""The base of the action plugins that call a module on the node, once or many times."""

from __future__ import annotations

import gc
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase


class NodeAction(ActionBase):
    def call(self, module: str, arguments: dict[str, Any] | None, task_vars: dict[str, Any]) -> dict[str, Any]:
        """Without arguments the task's own are passed."""
        # Packing a module parses some 100 files, and garbage collection would take two fifths of that time.
        gc.disable()
        try:
            result = self._execute_module(f"gpufleet.metax.{module}", arguments, task_vars=task_vars)
            self._remove_tmp_path(self._connection._shell.tmpdir)
        except AnsibleConnectionFailure:
            # Or Ansible would try to remove the folder on a node that is gone, and the next call would reuse it.
            self._connection._shell.tmpdir = None
            raise
        finally:
            gc.enable()
        return dict(result)
