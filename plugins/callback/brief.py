# GNU General Public License v3.0+ (see LICENSE)
"""Shortens the output of the collection's playbooks, and leaves all other plays to Ansible's default callback."""

from __future__ import annotations

DOCUMENTATION = r"""
name: brief
type: stdout
short_description: Show progress, and end with the table
author: gpufleet.metax maintainers (!UNKNOWN)
version_added: 0.2.0
description:
  - For the playbooks of this collection it prints one line for a task that is slow, has changed nodes or has failed,
    and nothing for the others. The table of the nodes comes last, after Ansible's recap.
  - Other plays, and every run with C(-v), look as they do with P(ansible.builtin.default#callback).
extends_documentation_fragment: [ansible.builtin.default_callback, ansible.builtin.result_format_callback]
requirements:
  - C(stdout_callback = gpufleet.metax.brief) in the section C(defaults) of C(ansible.cfg)
"""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.plugins.callback.default import CallbackModule as Default

from ..plugin_utils._core._settings import ROOT
from ..plugin_utils._report._progress import CHANGED, FAILED, Progress, Table

COLOURS = {CHANGED: constants.COLOR_CHANGED, FAILED: constants.COLOR_ERROR}


def _in_other_plays(event: str) -> Callable[..., None]:
    def show(self: CallbackModule, *args: Any) -> None:
        if not self.is_brief:
            getattr(Default, event)(self, *args)

    show.__name__ = event
    return show


class CallbackModule(Default):
    CALLBACK_NAME = "gpufleet.metax.brief"

    v2_playbook_on_include = _in_other_plays("v2_playbook_on_include")
    v2_runner_item_on_ok = _in_other_plays("v2_runner_item_on_ok")
    v2_runner_item_on_failed = _in_other_plays("v2_runner_item_on_failed")
    v2_runner_item_on_skipped = _in_other_plays("v2_runner_item_on_skipped")
    v2_runner_on_async_poll = _in_other_plays("v2_runner_on_async_poll")
    v2_runner_on_async_ok = _in_other_plays("v2_runner_on_async_ok")
    v2_runner_on_async_failed = _in_other_plays("v2_runner_on_async_failed")
    v2_runner_retry = _in_other_plays("v2_runner_retry")

    def __init__(self) -> None:
        super().__init__()
        self.is_brief, self.table = False, ""
        self.progress, self.started, self.lock = Progress(), time.monotonic(), threading.Lock()
        threading.Thread(target=self._keep_telling, daemon=True).start()

    def _tell(self, news: Callable[[float], list[tuple[str, str]]]) -> None:
        with self.lock:
            for kind, line in news(time.monotonic() - self.started):
                self._display.display(line, color=COLOURS.get(kind))

    def _keep_telling(self) -> None:
        """Ansible has no event while a task runs."""
        while True:
            time.sleep(1)
            self._tell(self.progress.meanwhile)

    def _show_table(self) -> None:
        if self.table:
            self._display.display(self.table)
        self.table = ""

    def _end(self, result: Any, kind: str = "", message: str = "") -> None:
        self._handle_warnings(result._result)
        self.table = result._result.get("table", self.table)
        with self.lock:
            self.progress.end(result._host.get_name(), kind, message)
        if not self.progress.working:
            self._tell(self.progress.finished)

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._show_table()
        is_ours = Path(play.get_path().rpartition(":")[0]).resolve().parent == ROOT / "playbooks"
        self.is_brief = Table.comes_last = is_ours and not self._display.verbosity
        super().v2_playbook_on_play_start(play)

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        if not self.is_brief:
            super().v2_playbook_on_task_start(task, is_conditional)
            return
        self._tell(self.progress.finished)
        self._last_task_name = task.name
        with self.lock:
            self.progress.begin(task.name, time.monotonic() - self.started, bool(task.delegate_to))

    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        if not self.is_brief:
            super().v2_runner_on_start(host, task)
            return
        with self.lock:
            self.progress.working.add(host.get_name())

    def v2_runner_on_ok(self, result: Any) -> None:
        if self.is_brief:
            self._end(result, CHANGED if result.is_changed() else "")
        else:
            super().v2_runner_on_ok(result)

    def v2_runner_on_skipped(self, result: Any) -> None:
        if self.is_brief:
            self._end(result)
        else:
            super().v2_runner_on_skipped(result)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        if not self.is_brief:
            super().v2_runner_on_failed(result, ignore_errors)
            return
        failed = next((item for item in result._result.get("results", []) if item.get("failed")), result._result)
        message = "\n".join(str(failed[key]) for key in ("msg", "module_stderr") if failed.get(key))
        # A task that fails only to set the exit code has nothing to add to the table.
        self._end(result, *() if failed.get("in_table") else (FAILED, message))

    def v2_runner_on_unreachable(self, result: Any) -> None:
        if self.is_brief:
            self._end(result, FAILED, " ".join(str(result._result.get("msg")).split()))
        else:
            super().v2_runner_on_unreachable(result)

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self._tell(self.progress.finished)
        super().v2_playbook_on_stats(stats)
        self._show_table()
