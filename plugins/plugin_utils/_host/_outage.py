"""The settings of work that takes a whole node out of service: a change of the driver, or maintenance."""

from __future__ import annotations

from dataclasses import dataclass

from .._core._answers import Node
from .._core._outcome import NextStep, State
from .._core._plan import Arguments, Plan
from .._core._roster import Roster, each
from .._core._safety import container_name
from .._core._settings import Variables
from .._definition._verification import Verification
from .._health._judging import Judging
from .._rollout._turn import Frame, Pace

STOP_SERVERS = "metax_driver_stop_servers"


@dataclass(frozen=True)
class Outage:
    frame: Frame
    pace: Pace
    verification: Verification
    # The servers that may be stopped, each with its address if the settings have one.
    servers: dict[str, str | None]
    agents: list[str]
    agent_containers: list[str]
    reboot_timeout: int

    @classmethod
    def read(cls, given: Variables) -> Outage:
        given.read(Judging)  # A turn needs it, and by then packages have been installed.
        listed = each(given, given.read(Roster).present, Verification)
        named = [*given[STOP_SERVERS], *given["metax_driver_agent_containers"]]
        # Without swift_containers, a run is about its one container, and so names it.
        named += [] if given.entries else [container_name(given)]
        return given.fill(
            cls,
            "metax_driver_",
            frame=given.read(Frame),
            pace=given.read(Pace),
            verification=given.read(Verification),
            servers={name: listed[name].ready_url if name in listed else None for name in named},
        )

    @property
    def container(self) -> str:
        return self.frame.gate.container

    def arguments(self, node: Node) -> Arguments:
        own = {key: getattr(self, key) for key in ("servers", "agents", "agent_containers", "reboot_timeout")}
        return {"name": self.container, "verify": self.verification.argument(node), **own, **self.frame.arguments([])}

    def lacks_consent(self, node: Node, result: Plan) -> bool:
        """Whether a server runs that nobody has named. The node checks that again before it stops anything."""
        ours = node["containers"]["ours"] if "containers" in node else []
        running = [item["name"] for item in ours if item["serves"] and item["running"]]
        unnamed = [name for name in running if name not in self.servers]
        if not unnamed or self.frame.gate.forced:
            return False
        consent = NextStep("to stop it meanwhile", variables=((STOP_SERVERS, ",".join(running)),))
        result.tell(State.DEFERRED, f"left as it is; the server {' and '.join(unnamed)} would have to stop", consent)
        return True
