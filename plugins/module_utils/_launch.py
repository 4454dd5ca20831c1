"""Brings a container of ours from created or stopped to running and verified."""

from __future__ import annotations

from typing import Any

from . import _engine, _gate, _state, _verify
from ._errors import Refusal
from ._labels import is_our_container


def state_name(name: str) -> str:
    return f"containers/{name}"


def foreign(name: str) -> Refusal:
    return Refusal(
        f"A container named {name} exists that this collection did not make",
        "It was left alone. Rename it with 'docker rename', or set swift_container_name.",
    )


def _start(container: dict[str, Any]) -> dict[str, Any]:
    if container["State"]["Running"]:
        return container
    try:
        _engine.call("POST", f"/containers/{container['Id']}/start")
    except _engine.EngineError as error:
        remedy = "Check the swift_container_* settings that Docker names."
        raise Refusal(f"The container does not start. {error.cause}", remedy) from error
    return _engine.container(container["Id"]) or container


def _verified(container: dict[str, Any], params: dict[str, Any]) -> _gate.Verdict:
    _verify.check_surroundings(container["Id"], params["verify"])
    verdict = _gate.ask({**params["gate"], "container": container["Name"].lstrip("/")})
    if verdict.passes:
        _verify.check_computation(container["Id"], params["verify"])
        _state.update(state_name(params["name"]), verified=_verify.receipt(container, params["verify"]))
    return verdict


def launch(params: dict[str, Any]) -> dict[str, Any]:
    """A new container gets its name only once it has passed, so nobody starts a job in one that is then stopped."""
    name = params["name"]
    _state.load(state_name(name))
    named = _engine.container(name)
    container = named or _engine.container(params["candidate"])
    if container is None:
        raise Refusal(
            f"Neither {name} nor {params['candidate']} exists", "Run the swift_container role from its start."
        )
    if not is_our_container(container, name):
        raise foreign(container["Name"].lstrip("/"))
    was_running = container["State"]["Running"]
    container = _start(container)
    try:
        verdict = _verified(container, params)
    except Refusal:
        if not named and not was_running:
            _engine.call("POST", f"/containers/{container['Id']}/stop", t=10)
        raise
    if not named:
        _engine.call("POST", f"/containers/{container['Id']}/rename", name=name)
    _state.audit("launch", container=name, id=container["Id"][:12], verified=verdict.passes)
    return {"changed": not (named and was_running), "verified": verdict.passes, "gate": str(verdict)}
