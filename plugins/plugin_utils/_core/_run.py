"""What a planner may know besides the settings and the node."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Run:
    host: str = "node"
    check_mode: bool = False
    # An earlier role left work undone on this node because it was busy.
    deferred: bool = False
    play_hosts: tuple[str, ...] = ()
    # Gives the fingerprint of an image that the builder has in this run, by its reference.
    built: Callable[[str], str | None] = lambda _reference: None
    builder_deferred: bool = False
    # Gives the revision of the recipes that the host adopts from its fleet, by the name of its container.
    revision: Callable[[str], int | None] = lambda _container: None
    address: str = ""
    operator: str = "operator"
    # What a task sets in place of the host's own variables, as a builder's order does.
    order: Mapping[str, Any] = field(default_factory=dict)
    # The work for which the node wants a place in a rollout, as its role planned it.
    turn: Mapping[str, Any] = field(default_factory=dict)
    # Gives what a plan or an action has left on the play's board about a host, by its name there.
    reported: Callable[[str, str], Any] = lambda _host, _name: None
    # Gives the hosts that the play names, whatever --limit leaves of them.
    fleet: Callable[[], Sequence[str]] = tuple
