"""Runs the site's own command on an idle node, reboots it if asked to, and proves it afterwards."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

from .._base._errors import Refusal, tail
from .._base._outcome import Outcome, Result
from .._base._process import run
from .._base._values import digest
from .._docker import _daemon_start, _engine
from .._gpu import _hardware
from .._safety import _frame, _gate, _journal, _reboot
from .._safety._drain import Hooks
from .._safety._gate import Purpose
from . import _kernel_module, _neighbours
from ._outage import NodeOrder, Outage


@dataclass(frozen=True)
class Task:
    command: Sequence[str]
    timeout: int
    reboot: bool

    @property
    def identity(self) -> str:
        """The command may hold a secret, so the journal has only this."""
        return digest([list(self.command), self.reboot])


class Maintenance(Outage):
    """The journal holds the `task`, whether its command has `begun` and has `run`, and whether its proof `failed`."""

    stays_unproven = True

    def __init__(self, node: NodeOrder, task: Task, hooks: Hooks) -> None:
        super().__init__(node, _journal.of_maintenance())
        self.task, self.name = task, hooks.node

    def admit(self) -> None:
        self.require_stoppable(Purpose.MAINTENANCE, self.task.reboot)
        if self.task.reboot:
            _reboot.require_other_machine(self.node.controller)
            if _engine.is_present():
                _daemon_start.check()

    def _fresh(self) -> dict[str, object]:
        return {"task": self.task.identity, **dict.fromkeys(("begun", "run", "boot", "error"))}

    def plan(self) -> dict[str, object]:
        return {**self.neighbours(), **self._fresh()}

    def _take_up(self) -> None:
        """Work that was cut off, or has left the node unproven. Another task starts from its beginning."""
        entries = self.journal.entries
        another = entries["task"] != self.task.identity
        _neighbours.thaw(self.stopped)
        if another or entries.get("failed"):
            self.admit()
        else:
            self.require_idle(Purpose.STEP, self.task.reboot and not _reboot.has_happened(self.journal))
        running = _neighbours.to_stop(self.node.agents)
        stopped = {
            key: list(dict.fromkeys([*items, *getattr(running, key)])) for key, items in entries["stopped"].items()
        }
        self.journal.note(**self._fresh() if another else {}, stopped=stopped, failed=None)

    def _run_command(self) -> None:
        self.require_idle(Purpose.STEP, ends_containers=False)
        self.journal.note(begun=True)
        done = run(self.task.command, self.task.timeout, {"METAX_NODE": self.name})
        if not done.ok:
            how = f"it took over {self.task.timeout} s" if done.trouble == "timeout" else done.trouble or done.code
            cause = f"metax_maintain_command failed ({how}): {tail(done.output, 1) or 'it said nothing'}"
            raise Refusal(cause, "Mend it, then run this again.", tail(done.output))
        self.journal.note(run=True)

    def forward(self) -> None:
        if self.resumed:
            self._take_up()
        _neighbours.stop(self.stopped, self.gate.forced)
        if self.task.command and not self.journal.entries["run"]:
            self._run_command()
        if self.task.reboot and not _reboot.has_happened(self.journal):
            self.require_idle(Purpose.STEP, ends_containers=True)
            self.journal.note(begun=True)
            _reboot.request(self.journal)

    def prove(self) -> None:
        try:
            _kernel_module.load()
        except Refusal as refusal:
            raise Refusal(f"{refusal.cause} (site.yml builds it for a new kernel)", refusal.remedy) from None
        self.require_module()
        self.hear_witnesses("After the maintenance")

    def _leave_open(self) -> None:
        """The journal alone knows what is to start again, and whether the command need be repeated."""
        self.journal.note(failed=True, error=None)
        # A container that starts without the driver has no GPUs until its next start.
        if _hardware.MODULE.is_dir():
            self.start_what_can_start()

    def finish(self) -> str:
        did = ["the command has run"] * bool(self.task.command) + ["the node has rebooted"] * self.task.reboot
        if self.journal.doubt:
            self._leave_open()
            cause = f"{', '.join(did)}, but the node is not proven" if did else "the node is not proven"
            raise _frame.Unfinished(f"{cause}: {self.journal.doubt}")
        self.start_neighbours()
        return ", ".join([*did, "verified"])

    def waits_half_way(self) -> bool:
        return self.resumed or bool(self.journal.entries["begun"])

    def has_disturbed(self) -> bool:
        return bool(self.journal.entries["error"])

    def undo(self) -> None:
        """What the site's command has done cannot be taken back."""
        if not self.journal.entries["error"]:
            _neighbours.start(self.stopped)

    def prove_undone(self) -> None:
        if _frame.prove(self.journal, self.prove):
            error = self.journal.entries["error"]
            self._leave_open()
            raise _frame.Unfinished(f"The node is not proven: {self.journal.doubt}. The work was given up. {error}")
        self.start_neighbours()

    def reverted(self, proven: bool) -> Result:
        return Result(Outcome.FAILED, "The maintenance was given up, and the node is verified", True)


def maintain(node: NodeOrder, task: Task, hooks: Hooks) -> Result:
    _gate.require_no_other_operation(node.container.gate, Purpose.MAINTENANCE)
    steps = Maintenance(node, task, hooks)
    done = _frame.carry_out(steps, hooks)
    for remark in steps.remarks:
        done = done.also(remark)
    return done
