"""Brings a container of ours from created or stopped to running and verified."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable

from .._base import _state
from .._base._errors import Deferred, Refusal
from .._base._outcome import Outcome, Result
from .._docker._inspected import Container
from .._gpu import _health
from .._safety import _frame, _gate, _journal, _servers
from .._safety._drain import Hooks
from .._safety._gate import Purpose
from .._workspace import _owner
from . import _compose, _containers, _helper_start, _restarts, _verification, _verify
from ._verification import Verification


@dataclass(frozen=True)
class Order:
    """What every operation on a container is given."""

    name: str
    verify: Verification
    gate: _gate.Policy
    # Only a launch may lack it, and then hands no node back.
    health: _health.Standard | None


def rejected_releases(name: str) -> list[str]:
    return list(_state.load(_state.of_container(name)).get("rejected", []))


def clear_start(container: Container, check: Verification, gate: _gate.Policy) -> None:
    """Raises where a server must not be started. Unlike the idle process, it takes its GPUs and its port at once."""
    if container.serves and not container.running:
        _gate.require(gate, Purpose.STEP, _gate.scope_of(container))
        if check.ready_url and _verify.is_ready(check.ready_url):
            raise Refusal(f"Something else already answers {check.ready_url}", "Give the server a port of its own.")
    if container.helpers and not container.running and _verification.is_new(container):
        _helper_start.require_free_ports(container)


def bring_up(container: Container, check: Verification) -> Container:
    """Starts a container unless it runs, and waits for its server. Only a new one must show that its helpers run."""
    container = _containers.refreshed(container)
    was_running = container.running
    is_named = container.name == container.family
    if not is_named:
        _restarts.suspend(container)
    container = container if container.paused else _containers.start(container)
    ready_url = check.ready_url if container.serves else None
    try:
        if container.helpers and _verification.is_new(container):
            _helper_start.await_helpers(container, check.ready_timeout, just_started=not was_running)
        if ready_url:
            _verify.check_readiness(container, ready_url, check.ready_timeout)
    except Refusal:
        if not was_running and not is_named:
            _containers.stop_unserved(container)
        raise
    # One that ran before may have been given a job by now.
    if ready_url and not was_running:
        _servers.record_workers(container)
    return container


def _test(container: Container, check: Verification, gate: _gate.Policy, purpose: Purpose) -> _gate.Verdict:
    """The tests on the GPUs are left out unless the verdict passes."""
    _verify.check_surroundings(container, check)
    verdict = _gate.ask(gate, purpose, _gate.scope_of(container))
    if verdict.passes:
        for command in filter(None, (check.command, check.smoke)):
            _verify.check_computation(container, check, command)
    return verdict


def prove(container: Container, check: Verification, gate: _gate.Policy) -> None:
    """Starts and verifies a container within disruptive work. A busy node defers it."""
    container = bring_up(container, check)
    verdict = _test(container, check, gate, Purpose.STEP)
    if not verdict.passes:
        raise Deferred(str(verdict))
    _verification.mark_verified(container, check)


def require_health(order: Order, when: str) -> None:
    trouble = _health.obstacle(order.health) if order.health else "health was not examined"
    if trouble:
        raise Refusal(f"{when} {trouble}", "Run playbooks/health.yml.")


def give_name(container: Container, name: str) -> None:
    """With the name go the restart policy and the Compose file."""
    _restarts.suspend_retired(name)
    container = _restarts.restore(container)
    _containers.rename(container, name)
    _compose.write(name, container.inspected)


def turn(order: Order, hooks: Hooks, work: Callable[[], Result], on_success: str) -> Result:
    return _frame.turn(hooks, work, lambda: require_health(order, "Before the node is handed back"), on_success)


def _hand_back(order: Order, hooks: Hooks, done: Result) -> Result:
    def prove_health() -> Result:
        doubt = _frame.prove(_journal.of_container(order.name), lambda: require_health(order, "After the launch"))
        return done.also(str(doubt))._replace(outcome=Outcome.FAILED) if doubt else done._replace(changed=True)

    return turn(order, hooks, prove_health, "recovered")


def launch(order: Order, candidate: str, hooks: Hooks | None) -> Result:
    """A new container gets its name only once it has passed, so nobody starts a job in one that is then stopped."""
    name = order.name
    _gate.require_no_other_operation(order.gate, Purpose.LAUNCH)
    named = _containers.ours(name, name)
    container = named or _containers.ours(candidate, name)
    if container is None:
        raise Refusal(f"Neither {name} nor its candidate exists", "Run the swift_container role from its start.")
    # After a rollback the inventory still describes the rejected release.
    rolled_back = candidate in (f"{name}-{item}" for item in rejected_releases(name) if item != container.release)
    check = _verification.own(container, order.verify) if rolled_back else order.verify
    changed = not (named and named.running)
    clear_start(container, check, order.gate)
    try:
        container = bring_up(container, check)
        verdict = _test(container, check, order.gate, Purpose.LAUNCH)
    except Refusal:
        if not named:
            _containers.stop_when_idle(container, 5)
        raise
    if not rolled_back:
        _verification.record(container, check)
    if verdict.passes:
        _verification.mark_verified(container, order.verify)
    give_name(container, name)
    runs = f"{name} runs {container.image}" + _owner.complaint(container)
    if not verdict.passes:
        return Result(Outcome.UNVERIFIED, f"{runs}, not tested on the GPUs; {verdict}", changed)
    done = Result(Outcome.PASSED, f"{runs}, verified", changed)
    if hooks and order.health and _journal.of_container(name).doubt:
        return _hand_back(order, hooks, done)
    return done
