"""Only the container that bears the name has its restart policy, so Docker never starts an unproven or retired one."""

from __future__ import annotations

from .._base import _state
from .._docker import _engine, _family
from .._docker._inspected import Container
from . import _containers


def _set(container: Container, policy: str) -> None:
    _engine.call("POST", f"/containers/{container.id}/update", {"RestartPolicy": {"Name": policy}})


def suspend(container: Container) -> None:
    policy, proof = _containers.refreshed(container).restart_policy, _state.of_proof(container.id)
    if policy != "no":
        if _state.load(proof).get("restart") != policy:
            _state.update(proof, restart=policy)
        _set(container, "no")


def restore(container: Container) -> Container:
    policy = _state.load(_state.of_proof(container.id)).get("restart")
    if policy and _containers.refreshed(container).restart_policy == "no":
        _set(container, policy)
    return _containers.refreshed(container)


def suspend_retired(name: str) -> None:
    """Unlike `unless-stopped`, `on-failure` brings back at a boot a container that was stopped on purpose."""
    for container in _family.aside(name):
        if container.restart_policy == "on-failure" and not container.never_started:
            suspend(container)
