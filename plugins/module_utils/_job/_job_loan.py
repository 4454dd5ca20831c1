"""A job lends its node for a change. Meanwhile the node keeps the variables with which the job is resumed."""

from __future__ import annotations

from .._base import _state
from .._base._errors import Refusal
from . import _jobs


def _kept(name: str) -> str:
    return f"{_state.PROOFS}/lent-{name}"


def keep_variables(name: str) -> None:
    """They may be secret, so they are on the disk only during the loan, and for root alone."""
    names, processes = _state.load(_jobs.of_job(name)).get("variables", []), _jobs.processes(name)
    if not processes:
        raise Refusal("Its rank has ended", "")
    keeper = min(processes, key=lambda item: (item.started, item.pid))
    pairs = (item.partition("=") for item in keeper.read("environ").split("\0"))
    _state.update(_kept(name), env={key: value for key, _sign, value in pairs if key in names})


def variables(name: str) -> dict[str, str]:
    kept = _state.load(_kept(name))
    if "env" not in kept:
        raise Refusal(f"The variables of job {name} are no longer on the node", "Resume it with train.yml.")
    return dict(kept["env"])


def forget(name: str) -> None:
    _state.remove(_kept(name))
