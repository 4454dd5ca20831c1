"""Takes a container out of service. It keeps its files, and prune then treats it like any old one."""

from __future__ import annotations

from .._base import _state
from .._base._errors import Deferred
from .._base._outcome import Outcome, Result
from .._docker import _family
from .._docker._inspected import Container
from .._safety import _gate, _journal
from .._safety._gate import Purpose, Scope
from .._workspace import _written
from . import _compose, _containers, _exchange, _restarts
from ._launch import Order


def _set_aside(container: Container, gate: _gate.Policy) -> None:
    """A kill between these steps leaves it running under its retired name, where a rerun finds it."""
    _containers.rename(container, _containers.retired_name(container))
    try:
        if container.running:
            _containers.stop_after_last_look(container, gate)
    except Deferred:
        _containers.rename(container, container.name)
        raise


def retire(order: Order) -> Result:
    name, gate = order.name, order.gate
    _gate.require_no_other_operation(gate, Purpose.SWITCH)
    _exchange.settle(order)
    current = _containers.ours(name, name)
    family = [*_family.aside(name), *filter(None, [current])]
    for container in (item for item in family if item.running):
        if container.helpers:
            _containers.thaw(container)
        _gate.require(gate, Purpose.SWITCH, Scope(container.name, gate.scope.gpus))
    # Prune knows a staged container by its name, and would keep it.
    for container in family:
        _set_aside(container, gate)
    _restarts.suspend_retired(name)
    _compose.remove(name)
    _journal.of_container(name).set_doubt(None)
    _state.update(_state.of_container(name), previous=None, last=None, verified=None)
    if current is None:
        return Result(Outcome.PASSED, f"{name} is retired", True)
    kept = _containers.refreshed(current)
    return Result(Outcome.PASSED, f"{name} is retired, and stays as {kept.name}", True, _written.left_in(kept))
