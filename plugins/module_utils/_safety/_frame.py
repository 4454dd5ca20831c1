"""The frame of disruptive work. An operation supplies the steps; the frame owns their order, journal and drain."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Callable

from .._base import _state
from .._base._errors import Deferred, Refusal, refusal_of
from .._base._outcome import Outcome, Result
from . import _drain, _journal, _operation, _reboot
from ._drain import Hooks
from ._journal import Journal

REBOOTING = Result(Outcome.REBOOTING, "the node is rebooting")


class NoWayBack(Refusal):
    """The work can be neither finished nor undone. Its journal is closed, so that other work can be tried."""


class Unfinished(Exception):
    """The node is proven, but a last step has failed. The journal stays open, so that a later run repeats it."""


class Steps(ABC):
    """Each step can be repeated, since a kill may come between any two effects."""

    journal: Journal
    # Whether the new state stays, unproven, when its proof fails.
    stays_unproven = False

    @abstractmethod
    def admit(self) -> None:
        """Asks the gate whether the work may begin."""

    @abstractmethod
    def plan(self) -> dict[str, object]:
        """What the journal must hold for a later run to finish or undo the work."""

    @abstractmethod
    def forward(self) -> None:
        """Makes the change."""

    @abstractmethod
    def prove(self) -> None:
        """Raises unless the changed node is fit for work."""

    @abstractmethod
    def finish(self) -> str:
        """Makes the change final, and says what it was."""

    @abstractmethod
    def has_disturbed(self) -> bool:
        """Whether the node needs a proof after `undo`."""

    @abstractmethod
    def undo(self) -> None:
        """Takes the change back."""

    @abstractmethod
    def prove_undone(self) -> None:
        """Raises unless the restored node is fit for work."""

    @abstractmethod
    def reverted(self, proven: bool) -> Result:
        """Says that the change failed and was undone."""

    def retreat(self, refusal: Refusal) -> dict[str, object]:
        """What the journal must hold for the way back from this failure."""
        return {}

    def yields_to_a_full_disk(self) -> bool:
        """Whether a file that cannot be written takes the work back now, rather than leaving it to a later run."""
        return False

    def undo_unrecorded(self, cause: Refusal) -> Result:
        """Does what can be done of the way back while nothing can be written. The journal stays open."""
        raise cause

    def waits_half_way(self) -> bool:
        """Whether work that meets a busy node stays as it is until a later run, rather than being undone."""
        return False


def _first_line(error: Exception) -> str:
    return getattr(error, "cause", str(error)).partition("\n")[0]


def prove(journal: Journal, proof: Callable[[], None]) -> Refusal | Deferred | None:
    """Runs a proof, and lifts or records the doubt. Returns what stood in its way."""
    try:
        proof()
    except (Refusal, Deferred) as error:
        # That the node is busy says less than an earlier failure does.
        journal.set_doubt((isinstance(error, Deferred) and journal.doubt) or _first_line(error))
        return error
    journal.set_doubt(None)
    return None


def undo(steps: Steps) -> Refusal | Deferred | None:
    """Takes unfinished work back. Returns why the node is unproven after that, if it is."""
    journal = steps.journal
    if steps.has_disturbed() and not journal.doubt:
        journal.set_doubt("a change was taken back, and the node has not been tested since")
    steps.undo()
    doubt = prove(journal, steps.prove_undone) if journal.doubt else None
    journal.close()
    return doubt


def _advance(steps: Steps) -> Result:
    steps.forward()
    doubt = prove(steps.journal, steps.prove)
    if doubt and not steps.stays_unproven:
        raise doubt
    said = steps.finish()
    steps.journal.close()
    if doubt:
        return Result(Outcome.FAILED, f"{said}, but is not proven: {doubt}", True)
    return Result(Outcome.PASSED, said, True)


def _go_back(steps: Steps, failure: Refusal | None) -> Result:
    journal = steps.journal
    try:
        if failure:
            journal.note(error=str(failure), boot=None, **steps.retreat(failure))
        error = journal.entries["error"]
        doubt = undo(steps)
    except OSError as unwritable:
        return steps.undo_unrecorded(refusal_of(unwritable))
    done = steps.reverted(proven=doubt is None)
    done = done._replace(msg=f"{done.msg}. {error}")
    return done.also(f"what was restored is not proven: {_first_line(doubt)}") if doubt else done


def _go_on(steps: Steps) -> Result:
    if steps.journal.entries.get("error"):
        return _go_back(steps, None)
    try:
        with _state.room_for_the_way_back():
            return _advance(steps)
    except Deferred as reason:
        doubt = None if steps.waits_half_way() else undo(steps)
        if isinstance(doubt, Refusal):
            return Result(Outcome.FAILED, f"The work was taken back ({reason}), and that failed. {doubt}", True)
        raise
    except Refusal as refusal:
        return _go_back(steps, refusal)
    except OSError as error:
        if not steps.yields_to_a_full_disk():
            raise
        return _go_back(steps, refusal_of(error))


def _begin(steps: Steps, hooks: Hooks) -> None:
    steps.admit()
    _drain.begin(hooks, steps.journal)
    if hooks.drains:
        steps.admit()
    steps.journal.note(**steps.plan(), doubted=bool(steps.journal.doubt))


def carry_out(steps: Steps, hooks: Hooks) -> Result:
    """Begins the work, or goes on from where its journal stands. Call it within `turn`."""
    journal = steps.journal
    if _reboot.is_under_way(journal):
        return REBOOTING
    if _reboot.has_happened(journal):
        _reboot.await_services()
    if not journal.entries:
        _begin(steps, hooks)
    try:
        return _go_on(steps)
    except _reboot.Rebooting:
        return REBOOTING._replace(changed=True)
    except Unfinished as error:
        return Result(Outcome.FAILED, str(error), True)
    except NoWayBack as refusal:
        journal.set_doubt(_first_line(refusal))
        journal.close()
        return Result(Outcome.FAILED, str(refusal), True)


def finish_cut_off(steps: Steps, proven: bool) -> None:
    """Makes final what was cut off after its point of no return."""
    if not proven and not steps.journal.doubt:
        steps.journal.set_doubt("a change was cut off, and the node has not been tested since")
    steps.finish()
    steps.journal.close()


def turn(hooks: Hooks, work: _operation.Work, require_health: Callable[[], None], on_success: str = "passed") -> Result:
    """Does the work, and then hands the node back if it is drained and proven. The hook is told `on_success`."""
    done, journals = _operation.attempt(work), _journal.of_node()
    drained = [journal for journal in journals if journal.drained]
    # Work that changed nothing has proven nothing, and the node may have been drained long ago.
    if hooks.hands_back and drained and all(journal.is_settled for journal in journals):
        doubt = prove(drained[0], require_health)
        done = done.also(str(doubt))._replace(outcome=Outcome.FAILED) if doubt else done
    return _drain.end(hooks, done, on_success if done.outcome is Outcome.PASSED else done.outcome.value)
