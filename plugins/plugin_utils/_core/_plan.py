"""What the planners share: the shape of a plan, and the arguments that several roles pass on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._base import _values
from ...module_utils._base._merge import merged
from ._settings import Settings

Node = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """What a planner may know besides the settings and the node."""

    host: str = "node"
    check_mode: bool = False
    # An earlier role left work undone on this node because it was busy.
    deferred: bool = False
    play_size: int = 1
    # The fingerprints of the images that the builder has in this run, by reference.
    built: Mapping[str, str] = field(default_factory=dict)
    builder_deferred: bool = False
    address: str = ""
    operator: str = "operator"
    # What the node is to take a turn at.
    turn: Mapping[str, Any] = field(default_factory=dict)


def notice(state: str, reason: str, next_step: str = "") -> dict[str, str]:
    """A part of the node's row in the final table. A `detail` is a line under the row, a `note` one under the table."""
    return {"state": state, "reason": reason, "next": next_step}


@dataclass
class Plan:
    work: list[str] = field(default_factory=list)
    notices: list[dict[str, str]] = field(default_factory=list)
    # The arguments of the role's tasks.
    arguments: dict[str, Any] = field(default_factory=dict)
    # Set where the node must fail and the plan is still wanted for the report.
    failure: str | None = None

    def add(self, key: str, value: Any, description: str) -> None:
        self.arguments[key] = value
        self.work.append(description)

    def tell(self, state: str, reason: str, next_step: str = "") -> None:
        self.notices.append(notice(state, reason, next_step))


def merge_probes(*requests: dict[str, Any]) -> dict[str, Any]:
    """Several planners' questions as one call. Where two ask the same probe, their lists are joined."""
    joined: dict[str, Any] = {}
    for request in requests:
        joined = merged(joined, request)
    return joined


def container_name(settings: Settings) -> str:
    return _values.matching("swift_container_name", settings["swift_container_name"], r"[a-zA-Z0-9][\w.-]+", "swift")


def gate_policy(settings: Settings, run: Run) -> dict[str, Any]:
    return {
        "container": container_name(settings),
        "allowed_processes": settings["metax_allowed_processes"],
        "command": _values.command("metax_busy_command", settings["metax_busy_command"]),
        "timeout": settings["metax_busy_timeout"],
        "gpus": [],
        "forced": run.host in settings["metax_force_hosts"],
    }


def gate_obstacle(gate: Mapping[str, Any]) -> str | None:
    """From the probe `gate`."""
    return None if gate["state"] == "idle" else f"{gate['state']}: {gate['reason']}"


def lease(settings: Settings, run: Run) -> dict[str, Any]:
    return {"owner": settings["metax_operator"] or run.operator, "seconds": settings["metax_lock_timeout"]}
