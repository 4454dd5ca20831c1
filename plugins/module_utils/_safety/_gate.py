"""The gate: may work of some purpose begin on this node? Only a proven `idle` lets it through."""

from __future__ import annotations

import os
from enum import Enum
from functools import partial
from typing import Any, Callable, Iterator, Mapping, NamedTuple, Sequence

from .._base import _processes, _state
from .._base._errors import Deferred, Refusal, tail
from .._base._files import is_locked
from .._base._process import run
from .._base._processes import Process
from .._docker import _engine, _family
from .._docker._inspected import Container
from .._gpu import _hardware, _unattended
from .._service import _hold, _quarantine, _slurm
from . import _agents, _journal, _lease, _members, _reservations

ARGUMENT = {
    "type": "dict",
    "required": True,
    "options": {
        "container": {"type": "str", "required": True},
        "allowed_processes": {"type": "list", "elements": "str", "default": []},
        "agent_containers": {"type": "list", "elements": "str", "default": []},
        "command": {"type": "list", "elements": "str", "default": []},
        "scheduler": _slurm.ARGUMENT,
        "timeout": {"type": "int", "default": 30},
        "gpus": {"type": "list", "elements": "str", "default": []},
        "forced": {"type": "bool", "default": False},
    },
}
UNFINISHED_SWITCH = "a switch is unfinished; site.yml settles one that was cut off"


class Evidence(Enum):
    """In the order in which it is gathered: the slow questions first, so that the look at processes is the freshest."""

    LOCK = "lock"
    DRIVER_CHANGE = "driver change"
    MAINTENANCE = "maintenance"
    ANY_SWITCH = "any switch"
    OWN_SWITCH = "own switch"
    DOUBT = "doubt"
    SCHEDULER = "scheduler"
    SITE = "site"
    SITE_UNLESS_DRAINED = "site unless drained"
    HOLD = "hold"
    QUARANTINE = "quarantine"
    BUILD = "build"
    SIBLINGS = "siblings"
    PROCESSES = "processes"
    # After the processes, since a job's node is reserved before they end.
    RESERVED = "reserved"
    LENT = "lent"


class Purpose(Enum):
    SWITCH = "switch"
    ROLLBACK = "rollback"
    LAUNCH = "launch"
    DRIVER = "driver"
    MAINTENANCE = "maintenance"
    JOB = "job"
    TEST = "test"
    # A look for work that has begun beside a test.
    TESTING = "testing"
    BUILD = "build"
    PRUNE = "prune"
    # A further look within work that the site's command has already let through.
    STEP = "step"
    STATUS = "status"
    PEER = "peer"


_WORK = {Evidence.PROCESSES, Evidence.BUILD, Evidence.RESERVED}
_NEW_WORK = {*_WORK, Evidence.HOLD, Evidence.SCHEDULER, Evidence.SITE, Evidence.LOCK}
_OUTAGE = {Evidence.DRIVER_CHANGE, Evidence.MAINTENANCE}
COUNTS = {
    Purpose.SWITCH: {*_NEW_WORK, *_OUTAGE},
    Purpose.ROLLBACK: {*_NEW_WORK, *_OUTAGE},
    Purpose.LAUNCH: {*_NEW_WORK, *_OUTAGE, Evidence.OWN_SWITCH},
    Purpose.DRIVER: {*_NEW_WORK, Evidence.MAINTENANCE, Evidence.ANY_SWITCH},
    Purpose.MAINTENANCE: {*_NEW_WORK, Evidence.DRIVER_CHANGE, Evidence.ANY_SWITCH},
    Purpose.JOB: {*_NEW_WORK, *_OUTAGE, Evidence.ANY_SWITCH, Evidence.DOUBT, Evidence.QUARANTINE, Evidence.LENT},
    # A repaired node is tested under its hold.
    Purpose.TEST: {*_WORK, *_OUTAGE, Evidence.SCHEDULER, Evidence.SITE, Evidence.LOCK, Evidence.OWN_SWITCH},
    Purpose.TESTING: {Evidence.PROCESSES},
    Purpose.BUILD: {*_NEW_WORK, *_OUTAGE},
    Purpose.PRUNE: {*_NEW_WORK, Evidence.LENT},
    Purpose.STEP: {*_WORK, Evidence.HOLD},
    Purpose.STATUS: {*_NEW_WORK, *_OUTAGE, Evidence.ANY_SWITCH, Evidence.SIBLINGS, Evidence.LENT},
    Purpose.PEER: {*_WORK, Evidence.HOLD, Evidence.SCHEDULER, Evidence.SITE_UNLESS_DRAINED},
}
# Force is consent to disturb a node's users, and none to cross another operation.
BINDING = {Evidence.LOCK, *_OUTAGE, Evidence.ANY_SWITCH, Evidence.OWN_SWITCH}
# This work is about no container in particular.
OF_THE_NODE = {Purpose.DRIVER, Purpose.MAINTENANCE, Purpose.BUILD, Purpose.PRUNE}


class Scope(NamedTuple):
    container: str
    # PCI addresses; none stands for all.
    gpus: Sequence[str] = ()
    # Whether all our containers are looked at. An idle server in any of them is then no obstacle.
    whole_node: bool = False


class Policy(NamedTuple):
    """The site's settings for the gate."""

    scope: Scope
    allowed_processes: Sequence[str] = ()
    command: Sequence[str] = ()
    timeout: int = 30
    forced: bool = False
    agent_containers: Sequence[str] = ()
    # The job that asks, whose own reservation is no obstacle, and what lists the asker's own processes.
    job: str | None = None
    excused: Callable[[], Sequence[Process]] = tuple
    scheduler: str = _slurm.NONE

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> Policy:
        scope = Scope(options["container"], options.get("gpus") or (), bool(options.get("whole_node")))
        return cls(scope, **{key: options[key] for key in cls._fields[1:] if key in options})


class Reason(NamedTuple):
    evidence: Evidence
    text: str
    # False where the question could not be answered.
    certain: bool = True


class Verdict(NamedTuple):
    reasons: Sequence[Reason]
    forced: bool = False

    @property
    def state(self) -> str:
        return "busy" if any(item.certain for item in self.reasons) else "unknown" if self.reasons else "idle"

    @property
    def reason(self) -> str:
        return "; ".join(dict.fromkeys(item.text for item in self.reasons)) or "nothing uses the GPUs or the container"

    @property
    def passes(self) -> bool:
        return all(self.forced and item.evidence not in BINDING for item in self.reasons)

    def __str__(self) -> str:
        return f"{self.state}: {self.reason}"


def scope_of(container: Container) -> Scope:
    return Scope(container.name, container.gpus)


def work_in(container_id: str) -> list[Process]:
    return list(_members.of(container_id).work)


def _some(items: Sequence[object]) -> str:
    more = f" and {len(items) - 3} more" if len(items) > 3 else ""
    return ", ".join(map(str, items[:3])) + more


def _containers_in(scope: Scope) -> list[str]:
    if not _engine.is_present():
        return []
    others = [item.name for item in _family.current()] if scope.whole_node else []
    return list(dict.fromkeys([scope.container, *others]))


def _work(policy: Policy, scope: Scope) -> Iterator[str]:
    if os.geteuid() != 0:
        raise OSError("only root can see every process")
    devices = _hardware.device_numbers(scope.gpus)
    excused = {item.pid for item in policy.excused()}
    # Before the look at the container, so that a process that starts in between is judged as its member.
    processes = list(_processes.living())
    containers = {name: _members.of(name) for name in _containers_in(scope)}
    # Again, or a rank that the asker has started meanwhile would seem to be a stranger.
    excused |= {item.pid for item in policy.excused()}
    for name, container in containers.items():
        work = [item for item in container.work if item.pid not in excused]
        if work:
            yield f"container {name} runs {_some(work)}"
    members = {item for container in containers.values() for item in container.processes}
    holders = [item for item in processes if item not in members and devices and item.holds_any(devices)]
    holders = [item for item in holders if item.pid not in excused and not _unattended.is_the_monitors(item)]
    holders = _agents.others(holders, policy.allowed_processes, policy.agent_containers, processes)
    if holders:
        yield f"a GPU is held by {_some(holders)}"


def _siblings(_policy: Policy, scope: Scope) -> Iterator[str]:
    for name in (aside for family in _containers_in(scope) for aside in _family.running_aside(family)):
        work = _members.of(name).work
        if work:
            yield f"container {name} runs {_some(work)}"


def _kept(policy: Policy, scope: Scope, lent: bool) -> Iterator[str]:
    for kept in _reservations.current():
        if (
            bool(kept.lent) == lent
            and kept.job != policy.job
            and (scope.whole_node or kept.container == scope.container)
        ):
            yield str(kept)


def _scheduler(policy: Policy, _scope: Scope) -> Iterator[str]:
    jobs = _slurm.Node(policy.timeout).jobs() if policy.scheduler == _slurm.SLURM else []
    if jobs:
        yield f"Slurm runs job {_some(jobs)}"


def _site(policy: Policy, _scope: Scope) -> Iterator[str]:
    done = run(policy.command, policy.timeout) if policy.command else None
    if done and done.code == 1:
        yield f"metax_busy_command says: {tail(done.output, 1) or 'busy'}"
    elif done and not done.ok:
        raise OSError(f"metax_busy_command failed ({done.trouble or done.code}): {tail(done.output, 1)}")


def _site_unless_drained(policy: Policy, scope: Scope) -> Iterator[str]:
    if not any(journal.drained for journal in _journal.of_node()):
        yield from _site(policy, scope)


def _builds(_policy: Policy, _scope: Scope) -> Iterator[str]:
    locks = sorted(_state.STATE_DIR.glob("builds/*/lock"))
    return (f"the image {lock.parent.name} is being built" for lock in locks if is_locked(lock))


def _lock(_policy: Policy, _scope: Scope) -> Iterator[str]:
    return filter(None, [_lease.other_holder()])


def _held(_policy: Policy, _scope: Scope) -> Iterator[str]:
    return filter(None, [_hold.describe()])


def _quarantined(_policy: Policy, _scope: Scope) -> Iterator[str]:
    return filter(None, [_quarantine.describe()])


def _driver_change(_policy: Policy, _scope: Scope) -> Iterator[str]:
    if _journal.of_driver().entries:
        yield "a driver upgrade is unfinished"


def _maintenance(_policy: Policy, _scope: Scope) -> Iterator[str]:
    """One that has failed its proof leaves doubt, and must not keep off the work that mends the node."""
    entries = _journal.of_maintenance().entries
    if entries and not entries.get("failed"):
        yield "maintenance is unfinished; maintain.yml finishes it"


def _any_switch(_policy: Policy, _scope: Scope) -> Iterator[str]:
    if any(journal.entries for journal in _journal.of_containers()):
        yield UNFINISHED_SWITCH


def _own_switch(policy: Policy, _scope: Scope) -> Iterator[str]:
    if _journal.of_container(policy.scope.container).entries:
        yield UNFINISHED_SWITCH


def _doubt(_policy: Policy, _scope: Scope) -> Iterator[str]:
    return (f"the node is unproven: {journal.doubt}" for journal in _journal.of_node() if journal.doubt)


_LOOKS: dict[Evidence, Callable[[Policy, Scope], Iterator[str]]] = {
    Evidence.LOCK: _lock,
    Evidence.DRIVER_CHANGE: _driver_change,
    Evidence.MAINTENANCE: _maintenance,
    Evidence.ANY_SWITCH: _any_switch,
    Evidence.OWN_SWITCH: _own_switch,
    Evidence.DOUBT: _doubt,
    Evidence.SCHEDULER: _scheduler,
    Evidence.SITE: _site,
    Evidence.SITE_UNLESS_DRAINED: _site_unless_drained,
    Evidence.HOLD: _held,
    Evidence.QUARANTINE: _quarantined,
    Evidence.BUILD: _builds,
    Evidence.SIBLINGS: _siblings,
    Evidence.PROCESSES: _work,
    Evidence.RESERVED: partial(_kept, lent=False),
    Evidence.LENT: partial(_kept, lent=True),
}


def _weigh(kinds: set[Evidence], policy: Policy, scope: Scope) -> Verdict:
    reasons = []
    for evidence in filter(kinds.__contains__, Evidence):
        try:
            reasons += [Reason(evidence, text) for text in _LOOKS[evidence](policy, scope)]
        except (OSError, Refusal) as error:
            reasons.append(Reason(evidence, getattr(error, "cause", str(error)), certain=False))
    return Verdict(reasons, policy.forced)


def ask(policy: Policy, purpose: Purpose, scope: Scope | None = None) -> Verdict:
    """Without a scope, the policy's own is looked at."""
    scope = scope or policy.scope
    return _weigh(COUNTS[purpose], policy, scope._replace(whole_node=scope.whole_node or purpose in OF_THE_NODE))


def require(policy: Policy, purpose: Purpose, scope: Scope | None = None) -> None:
    verdict = ask(policy, purpose, scope)
    if not verdict.passes:
        raise Deferred(str(verdict))


def require_no_other_operation(policy: Policy, purpose: Purpose) -> None:
    """Asks only for the binding evidence, before steps that are harmless beside a job."""
    verdict = _weigh(COUNTS[purpose] & BINDING, policy, policy.scope)
    if not verdict.passes:
        raise Deferred(verdict.reason)
