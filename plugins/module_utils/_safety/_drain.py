"""Takes a node from its scheduler and hands it back, in Slurm or with the site's two commands."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

from .._base._errors import Refusal, tail
from .._base._outcome import Outcome, Result
from .._base._process import run
from .._service import _slurm
from . import _journal
from ._journal import Journal

_COMMAND = {"type": "list", "elements": "str", "default": []}
ARGUMENT = {
    "type": "dict",
    "apply_defaults": True,
    "options": {
        "before": _COMMAND,
        "after": _COMMAND,
        "timeout": {"type": "int", "default": 600},
        "node": {"type": "str", "default": ""},
        "scheduler": _slurm.ARGUMENT,
    },
}


@dataclass(frozen=True)
class Hooks:
    before: Sequence[str] = ()
    after: Sequence[str] = ()
    timeout: int = 600
    node: str = ""
    scheduler: str = _slurm.NONE

    @property
    def drains(self) -> bool:
        return bool(self.before) or self.scheduler == _slurm.SLURM

    @property
    def hands_back(self) -> bool:
        return bool(self.after) or self.scheduler == _slurm.SLURM


def _run(hooks: Hooks, when: str, outcome: str = "") -> None:
    command = getattr(hooks, when)
    done = run(command, hooks.timeout, {"METAX_NODE": hooks.node, "METAX_OUTCOME": outcome}) if command else None
    if done and not done.ok:
        cause = f"metax_rollout_{when}_command failed ({done.trouble or done.code}): {tail(done.output, 1)}"
        raise Refusal(cause, "Mend it, then run this again.", tail(done.output))


def begin(hooks: Hooks, journal: Journal) -> None:
    journal.set_drained(True)
    if hooks.scheduler == _slurm.SLURM:
        _slurm.drain_for_work(hooks.timeout)
    _run(hooks, "before")


def _hand_back(hooks: Hooks, done: Result, outcome: str) -> Result:
    _run(hooks, "after", outcome)
    other = _slurm.resume_after_work(hooks.timeout) if hooks.scheduler == _slurm.SLURM else None
    return done.also(_slurm.kept_for(other)) if other else done


def _way_out(journal: Journal) -> str:
    if journal.subject == _journal.DRIVER:
        return "upgrade_driver.yml has proven the driver"
    if journal.subject == _journal.MAINTENANCE:
        return "maintain.yml has proven it"
    return f"site.yml has proven {journal.subject.partition('/')[2]}"


def end(hooks: Hooks, done: Result, outcome: str) -> Result:
    """Hands a drained node back, unless any work has left it unfinished or unproven. The result says which."""
    journals = _journal.of_node()
    marked = [journal for journal in journals if journal.drained]
    unsettled = [journal for journal in journals if not journal.is_settled]
    if marked and unsettled:
        # The mark stays only with work that has something left to do.
        if not unsettled[0].drained:
            unsettled[0].set_drained(True)
        for journal in marked:
            if journal.is_settled:
                journal.set_drained(False)
        waiting = done.outcome is Outcome.REBOOTING
        return done if waiting else done.also(f"the node stays drained until {_way_out(unsettled[0])}")
    try:
        done = _hand_back(hooks, done, outcome) if marked else done
    except Refusal as refusal:
        return done.also(f"then {refusal}")._replace(outcome=Outcome.FAILED)
    for journal in marked:
        journal.set_drained(False)
    return done
