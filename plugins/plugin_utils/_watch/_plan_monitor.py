"""Whether a node's monitor is to be installed, renewed or removed."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from .._core._answers import Node, Probes
from .._core._outcome import WHEN_IDLE, State
from .._core._plan import Plan, Step
from .._core._run import Run
from .._core._safety import Cap, Gate
from .._core._settings import Variables
from .._health._judging import Judging, Limits
from . import _program

MODULE = "gpufleet.metax.metax_monitor_setup"
LONGEST_INTERVAL = 3600


def _folder(name: str, value: str | None) -> str | None:
    if value and not (value.strip().startswith("/") and value.strip().isprintable()):
        raise Refusal(f"{name} cannot be {value!r}", "Write a whole path, like /var/lib/node_exporter.")
    return value and (value.strip().rstrip("/") or "/")


def _interval(name: str, value: int) -> int:
    if not 0 < value <= LONGEST_INTERVAL:
        raise Refusal(f"{name} cannot be {value}", f"Give it in seconds, from 1 to {LONGEST_INTERVAL}.")
    return value


@dataclass(frozen=True)
class Policy:
    """All that the timer knows. It is stored on the node."""

    program: str
    node: str
    interval: int
    samples: int
    textfile_folder: str | None
    quarantine: bool
    cap: Cap
    health: Limits
    gate: dict[str, object]

    @classmethod
    def read(cls, given: Variables) -> Policy:
        return cls(
            _program.version(),
            given.run.host,
            given.parsed("metax_monitor_interval", _interval),
            int(given.parsed("metax_monitor_samples", _values.positive)),
            given.parsed("metax_monitor_textfile_folder", _folder),
            given["metax_monitor_quarantine"],
            given.read(Cap),
            given.read(Judging).limits,
            # Force is consent for one run.
            {**asdict(replace(given.read(Gate), forced=False)), "whole_node": True},
        )


@dataclass(frozen=True)
class Settings:
    # None where the monitor is off, so that it can be removed whatever its other settings are.
    policy: Policy | None

    @classmethod
    def read(cls, given: Variables) -> Settings:
        return cls(given.read(Policy) if given["metax_monitor_enabled"] else None)


def probes(settings: Settings, run: Run) -> Probes:
    return {"monitor": {"policy": asdict(settings.policy)} if settings.policy else {}}


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    found, result = node["monitor"], Plan("monitor")
    if not settings.policy:
        if found:
            result.add("step", Step(MODULE, {"state": "absent"}), "remove the monitor")
        return result
    step = Step(MODULE, {"state": "present", "policy": settings.policy, "program": None})
    if not found:
        result.add("step", step, "install the monitor")
    elif not found["is_whole"] or found["may_reload"]:
        result.add("step", step, "renew the monitor")
    elif not found["runs"]:
        result.add("step", step, "start the monitor's timer")
    elif not found["is_loaded"]:
        result.tell(State.PENDING, "the monitor keeps its old interval until systemd can be reloaded", WHEN_IDLE)
    else:
        result.tell(State.OK, "is monitored", minor=True)
    return result
