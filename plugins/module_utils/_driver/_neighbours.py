"""What has to stop while a node's driver changes, and what must not be stopped at all."""

from __future__ import annotations

from typing import Any

from .._base._errors import Deferred, Refusal, tail
from .._base._process import run
from .._container import _containers
from .._container._containers import Container, name_of
from .._docker import _engine
from .._docker._labels import CONTAINER, RELEASE, is_our_container, labels_of
from .._safety import _gate


def _running() -> list[Container]:
    listed = _engine.call("GET", "/containers/json") if _engine.is_present() else []
    return [found for found in (_engine.container(entry["Id"]) for entry in listed) if found]


def _is_ours(container: Container) -> bool:
    labels = labels_of(container)
    return RELEASE in labels and is_our_container(container, labels.get(CONTAINER, ""))


def require_idle(params: dict[str, Any], ends_containers: bool) -> None:
    """A reboot or a restart of Docker ends every container, and a stranger's may be a job that holds no GPU yet."""
    _gate.require(params["gate"])
    for container in _running():
        if _is_ours(container):
            _gate.require(params["gate"], container=name_of(container), command=[])
        elif ends_containers and name_of(container) not in params["agent_containers"] and not params["gate"]["forced"]:
            raise Deferred(
                f"busy: the container {name_of(container)} runs, and is not in metax_driver_agent_containers"
            )


def survey(params: dict[str, Any]) -> dict[str, list[str]]:
    mine = [item for item in _running() if _is_ours(item) or name_of(item) in params["agent_containers"]]
    return {
        "containers": [container["Id"] for container in mine],
        "units": [unit for unit in params["agents"] if run(["systemctl", "is-active", "--", unit], 30).ok],
    }


def systemctl(verb: str, unit: str) -> None:
    done = run(["systemctl", verb, "--", unit], 600)
    if not done.ok:
        raise Refusal(f"systemctl {verb} {unit} failed: {tail(done.output, 1)}", f"See 'journalctl -u {unit}'.")


def stop(stopped: dict[str, list[str]], forced: bool) -> None:
    for container in filter(None, map(_engine.container, stopped["containers"])):
        if forced or not _is_ours(container):
            _containers.stop(container)
        elif not _containers.stop_when_idle(container, 0):
            raise Deferred(f"busy: a job has just started in {name_of(container)}")
    for unit in stopped["units"]:
        systemctl("stop", unit)


def start(stopped: dict[str, list[str]]) -> None:
    for container in filter(None, map(_engine.container, stopped["containers"])):
        _containers.start(container)
    for unit in stopped["units"]:
        systemctl("start", unit)
