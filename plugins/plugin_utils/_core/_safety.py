"""The settings of the gate and the lock. Each dataclass has the shape of the modules' option of that name."""

from __future__ import annotations

from dataclasses import asdict, dataclass

from ...module_utils._base import _values
from ._answers import GateAnswer
from ._settings import CONTAINER, OPTIONS, Variables

NAME_PATTERN = r"[a-zA-Z0-9][\w.-]+"
JOB_PATTERN = r"[a-zA-Z0-9][\w.-]*"


def container_name(given: Variables) -> str:
    return given.matching("swift_container_name", NAME_PATTERN, "swift")


def names_container(given: Variables) -> bool:
    """Whether the operator has chosen one, in place of that in which a job last ran."""
    return given.look_up(CONTAINER) not in (None, "", OPTIONS[CONTAINER]["default"])


@dataclass(frozen=True)
class Gate:
    container: str
    allowed_processes: list[str]
    agent_containers: list[str]
    command: list[str]
    timeout: int
    forced: bool
    # The PCI addresses of the GPUs to look at; none for all.
    gpus: list[str]
    scheduler: str

    @classmethod
    def read(cls, given: Variables) -> Gate:
        return cls(
            container_name(given),
            given["metax_allowed_processes"],
            given["metax_driver_agent_containers"],
            given.parsed("metax_busy_command", _values.command),
            given["metax_busy_timeout"],
            given.run.host in given["metax_force_hosts"],
            [],
            given["metax_scheduler"],
        )

    def question(self, purpose: str, **scope: object) -> dict[str, object]:
        """The options of the probe `gate`."""
        return {**asdict(self), "purpose": purpose, **scope}


@dataclass(frozen=True)
class Lease:
    owner: str
    seconds: int

    @classmethod
    def read(cls, given: Variables) -> Lease:
        return cls(operator(given), given["metax_lock_timeout"])


@dataclass(frozen=True)
class Cap:
    """How many nodes the scheduler may have drained for a quarantine."""

    nodes: int
    share: float

    @classmethod
    def read(cls, given: Variables) -> Cap:
        percent = given.matching("metax_quarantine_max_share", r"(100|[1-9]\d?) ?%", "10%")
        nodes = int(given.parsed("metax_quarantine_max_nodes", _values.positive))
        return cls(nodes, int(percent.rstrip(" %")) / 100)


def operator(given: Variables) -> str:
    return str(given["metax_operator"] or given.run.operator)


def gate_obstacle(gate: GateAnswer) -> str | None:
    return None if gate["state"] == "idle" else f"{gate['state']}: {gate['reason']}"
