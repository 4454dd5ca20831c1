"""The operations on a container's releases: switch, roll back, recover and mark."""

from __future__ import annotations

from typing import Sequence

from .._base import _state
from .._base._errors import Deferred, Refusal
from .._base._outcome import Outcome, Result
from .._docker import _engine
from .._docker._inspected import Container
from .._gpu import _health
from .._safety import _claims, _frame, _gate, _journal
from .._safety._drain import Hooks
from .._safety._gate import Purpose
from .._workspace import _written
from . import _containers, _exchange, _launch, _verification
from ._exchange import Exchange
from ._launch import Order


def _current(order: Order, purpose: Purpose) -> Container:
    _gate.require_no_other_operation(order.gate, purpose)
    _exchange.settle(order)
    current = _containers.ours(order.name, order.name)
    if current is None:
        raise Refusal(f"There is no container {order.name}", "Run site.yml.")
    return current


def _exchanged(steps: Exchange, hooks: Hooks) -> Result:
    done = _frame.carry_out(steps, hooks)
    old = _engine.container(steps.old_id) if done.outcome is Outcome.PASSED else None
    left = _written.left_in(old) if old else []
    return done._replace(details=left) if left else done


def switch(order: Order, hooks: Hooks, candidate: str, release: str, stamp: str) -> Result:
    name = order.name
    old, new = _current(order, Purpose.SWITCH), _containers.ours(candidate, name)
    if old.release == release:
        _containers.drop_if_unused(new)
        return Result(Outcome.PASSED, f"{name} runs {old.image}, switched by another run")
    if release in _launch.rejected_releases(name):
        raise Deferred(f"release {release} has been rejected meanwhile")
    _claims.require_unclaimed(_claims.of_container(name), f"release {release}")
    if new is None:
        raise Refusal(f"The candidate {candidate} is gone", "Run the swift_container role from its start.")
    trouble = _health.obstacle(order.health) if order.health and not order.gate.forced else None
    if trouble:
        raise Deferred(trouble)
    return _exchanged(Exchange(order, old.id, new.id, rollback=False, stamp=stamp), hooks)


def rollback(order: Order, hooks: Hooks) -> Result:
    name, current = order.name, _current(order, Purpose.ROLLBACK)
    if current.release not in _launch.rejected_releases(name):
        return Result(Outcome.PASSED, f"{name} stays on release {current.release}")
    previous = _containers.ours(_state.load(_state.of_container(name)).get("previous"), name)
    if previous is None:
        raise Refusal("The previous container is gone", "Put the earlier settings into the inventory and run site.yml.")
    return _exchanged(Exchange(order, current.id, previous.id, rollback=True), hooks)


def _prove(container: Container, order: Order) -> None:
    _gate.require_no_other_operation(order.gate, Purpose.LAUNCH)
    check = _verification.own(container, order.verify)
    _launch.clear_start(container, check, order.gate)
    _launch.prove(container, check, order.gate)
    _launch.require_health(order, "The container passes, but")


def recover(order: Order) -> Result:
    """Settles a switch that was cut off, and proves a container that is in doubt."""
    name, journal = order.name, _journal.of_container(order.name)
    cut_off = bool(journal.entries) or not journal.doubt
    obstacle = _exchange.settle(order)
    container = _containers.ours(name, name)
    if container is None:
        return Result(Outcome.PASSED, f"there is no container {name} to prove", cut_off)
    if journal.doubt and not obstacle:
        obstacle = _frame.prove(journal, lambda: _prove(container, order))
    if obstacle:
        outcome = Outcome.DEFERRED if isinstance(obstacle, Deferred) else Outcome.FAILED
        return Result(outcome, f"{name} is not proven: {obstacle}", cut_off)
    return Result(
        Outcome.PASSED, "a switch that was cut off has been settled" if cut_off else f"{name} is proven", True
    )


def mark(name: str, reject: Sequence[str], accept: Sequence[str], stamp: str) -> Result:
    record = _state.load(_state.of_container(name))
    rejected = sorted({*record.get("rejected", []), *reject} - set(accept))
    # Also on a node that never had the release, so that a second rollback there is about the same one.
    last = {"when": stamp, "releases": reject} if reject else record.get("last")
    _state.update(_state.of_container(name), rejected=rejected or None, last=last)
    return Result(Outcome.PASSED, f"rejected releases: {', '.join(rejected) or 'none'}", True)
