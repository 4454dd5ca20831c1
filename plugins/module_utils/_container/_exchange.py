"""The steps that give a container's name to another one. Nothing is deleted."""

from __future__ import annotations

from .._base import _state
from .._base._errors import Refusal
from .._base._outcome import Outcome, Result
from .._docker import _engine
from .._docker._inspected import Container
from .._safety import _frame, _gate, _journal
from .._safety._gate import Purpose, Scope
from .._workspace import _mounts, _owner
from . import _containers, _launch, _restarts, _verification
from ._launch import Order


class Exchange(_frame.Steps):
    def __init__(self, order: Order, old_id: str, new_id: str, rollback: bool, stamp: str = "") -> None:
        self.order, self.old_id, self.new_id, self.rollback, self.stamp = order, old_id, new_id, rollback, stamp
        self.journal = _journal.of_container(order.name)
        # The alternative is a release that its operator has rejected.
        self.stays_unproven = rollback
        # How long `undo` waits for the new container to fall idle.
        self.patience = 5
        self.aside = ""

    @staticmethod
    def _existing(container_id: str) -> Container:
        container = _engine.container(container_id)
        if container is None:
            raise Refusal(f"The container {container_id[:12]} has been removed meanwhile", "Run site.yml.")
        return container

    def _check(self, new: Container) -> _verification.Verification:
        return _verification.own(new, self.order.verify) if self.rollback else self.order.verify

    def admit(self) -> None:
        gate, new = self.order.gate, self._existing(self.new_id)
        _mounts.require_mounted(new.binds.values())
        _gate.require(gate, Purpose.ROLLBACK if self.rollback else Purpose.SWITCH)
        if new.running:
            _gate.require(gate, Purpose.STEP, Scope(new.name, gate.scope.gpus))

    def plan(self) -> dict[str, object]:
        since = self._existing(self.old_id).started_at
        return {"from": self.old_id, "to": self.new_id, "rollback": self.rollback, "since": since}

    def forward(self) -> None:
        gate, old, new = self.order.gate, self._existing(self.old_id), self._existing(self.new_id)
        if not self.rollback:
            _state.update(self.journal.subject, last={"when": self.stamp, "releases": [new.release]})
        _restarts.suspend(new)
        # Once the name is gone nobody can start a job under it, so the last look at the gate comes after that.
        _containers.rename(old, _containers.retired_name(old))
        _containers.stop_after_last_look(old, gate)
        _launch.clear_start(new, self._check(new), gate)

    def prove(self) -> None:
        new = self._existing(self.new_id)
        _launch.prove(new, self._check(new), self.order.gate)
        _launch.require_health(self.order, "After the switch")
        if not self.rollback:
            _verification.record(new, self.order.verify)

    def finish(self) -> str:
        name, new = self.order.name, self._existing(self.new_id)
        if new.name != name and not new.running:
            # A rollback may leave a container that fails its checks, but none that does not run.
            _containers.start(new)
        _launch.give_name(new, name)
        _state.update(self.journal.subject, previous=None if self.rollback else self.old_id)
        if self.rollback:
            return f"{name} is back on release {new.release} ({new.image})"
        return f"{name} runs {new.image}, switched and verified{_owner.complaint(new)}"

    def is_past_return(self) -> bool:
        """Whether the new container has the name, so that users may be at work in it."""
        named = _engine.container(self.order.name)
        return named is not None and named.id == self.new_id

    def has_disturbed(self) -> bool:
        old = _engine.container(self.old_id)
        return old is None or not old.running or old.started_at != self.journal.entries.get("since", old.started_at)

    def undo(self) -> None:
        if self.is_past_return():
            cause = f"The switch of {self.order.name} failed in its last step"
            raise Refusal(cause, f"Run this again to finish it. {self.journal.entries.get('error') or ''}")
        old, new = _engine.container(self.old_id), _engine.container(self.new_id)
        try:
            if new:
                self._set_aside(new)
        except (OSError, Refusal) as error:
            # The journal stays open, so that a later run sees to the new one.
            self._run_old_untested()
            cause = f"The old container is back, but the new one may still run: {getattr(error, 'cause', error)}"
            raise Refusal(cause, "Run this again.") from error
        if old:
            self._name_old(old)

    def _set_aside(self, new: Container) -> None:
        if not _containers.stop_when_idle(new, self.patience):
            self.aside = f"; {new.name} is in use and was left running"
        if not new.never_started:
            _restarts.suspend(new)

    def _name_old(self, old: Container) -> None:
        if old.helpers:
            # A kill may have come during the last look.
            _containers.thaw(old)
        _containers.rename(_restarts.restore(old), self.order.name)

    def _run_old_untested(self) -> None:
        old = self._existing(self.old_id)
        self._name_old(old)
        if not old.running:
            _launch.clear_start(old, _verification.own(old, self.order.verify.without_tests()), self.order.gate)
            _containers.start(old)

    def yields_to_a_full_disk(self) -> bool:
        return not self.is_past_return()

    def undo_unrecorded(self, cause: Refusal) -> Result:
        self.undo()
        self._run_old_untested()
        done = self.reverted(proven=False)
        return done._replace(msg=f"{done.msg}, untested. {cause}")

    def prove_undone(self) -> None:
        old, given = self._existing(self.old_id), self.order.verify
        # The given tests are the failed release's, and say nothing against a container that was not in doubt.
        fallback = given if self.journal.entries.get("doubted") else given.without_tests()
        _launch.prove(old, _verification.own(old, fallback), self.order.gate)
        _launch.require_health(self.order, "After the way back")

    def reverted(self, proven: bool) -> Result:
        old, new = _engine.container(self.old_id), _engine.container(self.new_id)
        failed = f"Release {new.release} failed" if new else "The switch failed"
        if not old or not old.running:
            return Result(Outcome.FAILED, f"{failed}, and the old container does not run{self.aside}", True)
        return Result(Outcome.REVERTED, f"{failed}, and the old container runs again{self.aside}", True)


def settle(order: Order) -> Exception | None:
    """Finishes or undoes an exchange that was cut off. Returns why the way back could not be proven, if so."""
    entries = _journal.of_container(order.name).entries
    if not entries:
        return None
    steps = Exchange(order, entries["from"], entries["to"], bool(entries.get("rollback")))
    if steps.is_past_return():
        # A switch hands the name over only after its proof, and a rollback in any case.
        _frame.finish_cut_off(steps, proven=not steps.rollback)
        return None
    # The test of the run that was cut off may still be going.
    steps.patience += order.verify.timeout
    return _frame.undo(steps)
