"""What has to stop while a node's driver changes, and what must not be stopped at all."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Callable, Collection, Iterator, Sequence

from .._base import _processes
from .._base._errors import Deferred, Refusal, tail
from .._base._process import run
from .._container import _containers
from .._docker import _engine
from .._docker._inspected import Container
from .._gpu import _hardware
from .._safety import _gate
from .._safety._gate import Policy, Purpose, Scope


@dataclass(frozen=True)
class Neighbours:
    """Containers by name or ID, and systemd units."""

    containers: Sequence[str]
    units: Sequence[str]

    def existing(self) -> Iterator[Container]:
        return filter(None, map(_engine.container, self.containers))


def _running() -> list[Container]:
    listed = _engine.call("GET", "/containers/json") if _engine.is_present() else []
    return [found for found in (_engine.container(entry["Id"]) for entry in listed) if found]


def _is_removed_on_stop(container: Container) -> bool:
    return bool(container.inspected["HostConfig"].get("AutoRemove"))


def _is_run_by_an_agent(container: Container, agents: Neighbours) -> bool:
    """Such a container ends with its unit, which makes a new one when it starts."""
    if not _is_removed_on_stop(container):
        return False
    shown = "".join(run(["systemctl", "show", "--property=ExecStart", "--", unit], 30).stdout for unit in agents.units)
    return bool(re.search(rf"--name[= ]{re.escape(container.name)}\s", shown))


def _require_restartable(container: Container) -> None:
    if _is_removed_on_stop(container):
        raise Refusal(
            f"The container {container.name} was started with --rm, so stopping it would delete it and its volumes",
            "Start it without --rm, or from a systemd unit that you list in metax_driver_agents.",
        )


def require_idle(gate: Policy, purpose: Purpose, agents: Neighbours, ends_containers: bool) -> None:
    """A reboot or a restart of Docker ends every container, and a stranger's may be a job that holds no GPU yet."""
    _gate.require(gate, purpose)
    for container in _running():
        if container.is_ours:
            _gate.require(gate, Purpose.STEP, Scope(container.name, whole_node=True))
        elif ends_containers and container.name not in agents.containers and not gate.forced:
            if _is_run_by_an_agent(container, agents):
                continue
            raise Deferred(f"busy: the container {container.name} runs, and is not in metax_driver_agent_containers")


def require_consent(gate: Policy, servers: Collection[str]) -> None:
    for container in _running():
        if container.is_ours and container.serves and container.family not in servers and not gate.forced:
            raise Deferred(f"the server {container.family} runs, and is not in metax_driver_stop_servers")


def to_stop(agents: Neighbours) -> Neighbours:
    """Our containers and the agents, as far as they run. It refuses one that could not be started again."""
    named = [item for item in _running() if item.is_ours or item.name in agents.containers]
    containers = [item for item in named if not _is_run_by_an_agent(item, agents)]
    for container in containers:
        _require_restartable(container)
    units = [unit for unit in agents.units if run(["systemctl", "is-active", "--", unit], 30).ok]
    return Neighbours([item.id for item in containers], units)


def holders() -> str:
    """Who has a GPU open, allowed or not. Empty if nobody has, or if that cannot be seen."""
    with suppress(OSError):
        devices = _hardware.device_numbers(())
        return ", ".join([str(item) for item in _processes.living() if item.holds_any(devices)][:3])
    return ""


def systemctl(verb: str, unit: str) -> None:
    done = run(["systemctl", verb, "--", unit], 600)
    if not done.ok:
        raise Refusal(f"systemctl {verb} {unit} failed: {tail(done.output, 1)}", f"See 'journalctl -u {unit}'.")


def thaw(stopped: Neighbours) -> None:
    """A kill may have left one of our containers paused."""
    for container in stopped.existing():
        if container.is_ours:
            _containers.thaw(container)


def stop(stopped: Neighbours, forced: bool) -> None:
    for container in stopped.existing():
        if forced or not container.is_ours:
            _containers.stop(container)
        elif container.running and not _containers.stop_if_idle(container):
            raise Deferred(f"busy: a job has just started in {container.name}")
    for unit in stopped.units:
        systemctl("stop", unit)


def start(stopped: Neighbours) -> None:
    """Starts all that can be started, and then raises the first refusal."""
    starts: list[Callable[[], object]] = [
        *(partial(_containers.start, item) for item in stopped.existing() if not item.running),
        *(partial(systemctl, "start", unit) for unit in stopped.units),
    ]
    refusals = []
    for attempt in starts:
        try:
            attempt()
        except Refusal as refusal:
            refusals.append(refusal)
    if refusals:
        raise refusals[0]
