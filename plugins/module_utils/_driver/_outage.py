"""What all work on a whole node shares: its containers and agents stop, and afterwards prove it and run again."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import Any, Mapping

from .._base._errors import Refusal
from .._container import _launch
from .._docker import _engine
from .._docker._inspected import Container
from .._gpu import _hardware
from .._safety import _frame
from .._safety._gate import Purpose
from .._safety._journal import Journal
from . import _neighbours
from ._neighbours import Neighbours
from ._witnesses import Witnesses


@dataclass(frozen=True)
class NodeOrder:
    # The container that proves the node, with the gate and the standard of health.
    container: _launch.Order
    agents: Neighbours
    # The servers that may be stopped, each with the address that the settings give it.
    servers: Mapping[str, str | None]
    # The controller's boot id.
    controller: str | None


class Outage(_frame.Steps):
    """The journal holds what was `stopped`, the `names` of those containers, and the servers that were `silent`."""

    def __init__(self, node: NodeOrder, journal: Journal) -> None:
        self.node, self.journal = node, journal
        given = node.container.gate
        self.gate = given._replace(scope=given.scope._replace(whole_node=True), agent_containers=node.agents.containers)
        self.witnesses = Witnesses(replace(node.container, gate=self.gate), node.servers)
        self.resumed = bool(journal.entries)
        # For the result, which is made after the journal has closed.
        self.remarks: list[str] = []

    @property
    def stopped(self) -> Neighbours:
        return Neighbours(**self.journal.entries["stopped"])

    def require_idle(self, purpose: Purpose, ends_containers: bool) -> None:
        _neighbours.require_idle(self.gate, purpose, self.node.agents, ends_containers)

    def require_stoppable(self, purpose: Purpose, ends_containers: bool) -> None:
        self.require_idle(purpose, ends_containers)
        _neighbours.require_consent(self.gate, self.node.servers)
        _neighbours.to_stop(self.node.agents)

    def neighbours(self) -> dict[str, object]:
        """For the journal."""
        stopped = _neighbours.to_stop(self.node.agents)
        return {
            "stopped": asdict(stopped),
            "names": {item.id: item.name for item in stopped.existing()},
            "silent": self.witnesses.silent(stopped.existing()),
        }

    def require_module(self) -> Mapping[str, Any]:
        module = _hardware.kernel_module()
        if not module["loaded"]:
            raise Refusal("The metax module is not loaded", "Read dmesg.")
        if _hardware.is_stale(module):
            cause = f"Module {module['installed_version']} is installed, but {module['loaded_version']} is loaded"
            raise Refusal(cause, "Look for an older one in the initramfs.")
        return module

    def hear_witnesses(self, when: str) -> list[Container]:
        _launch.require_health(self.node.container, when)
        silent = self.journal.entries.get("silent", [])
        heard = self.witnesses.hear(self.stopped.existing(), silent)
        self.remarks += [f"the server {item.name} answers again" for item in heard if item.serves]
        self.remarks += [f"the server {name} was not seen to answer before, and was only started" for name in silent]
        return heard

    def start_neighbours(self) -> None:
        names = self.journal.entries.get("names", {})
        try:
            gone = [name for identity, name in names.items() if not _engine.container(identity)]
            self.remarks += [f"the container {name} has vanished, and was not started again" for name in gone]
            _neighbours.start(self.stopped)
        except Refusal as refusal:
            raise _frame.Unfinished(f"The driver works, but not all that was stopped runs again. {refusal}") from None

    def start_what_can_start(self) -> None:
        """While Docker is silent the journal stays open, since nothing else remembers what was stopped."""
        try:
            _neighbours.start(self.stopped)
        except _engine.EngineError as error:
            raise _frame.Unfinished(f"The way back waits for Docker. {error}") from None
        except Refusal:
            pass
