"""Brings a container of ours from created or stopped to running and verified."""

from __future__ import annotations

from typing import Any

from .._base import _state
from .._base._errors import Deferred, Refusal
from .._docker._labels import gpus_of, serves
from .._safety import _gate
from .._safety._operation import Result, result
from . import _compose, _containers, _verify
from ._containers import Container


def gate_for(container: Container, params: dict[str, Any]) -> dict[str, Any]:
    return {**params["gate"], "container": _containers.name_of(container), "gpus": gpus_of(container)}


def start(container: Container, params: dict[str, Any]) -> Container:
    url = params["verify"]["ready_url"]
    if serves(container) and not container["State"]["Running"]:
        # Unlike the idle process, a server takes its GPUs at once.
        _gate.require(gate_for(container, params), command=[])
        if url and _verify.is_ready(url):
            raise Refusal(f"Something else already answers {url}", "Give the server a port of its own.")
    return _containers.start(container)


def verify(container: Container, params: dict[str, Any]) -> _gate.Verdict:
    """The tests on the GPUs are left out unless the verdict passes."""
    check = params["verify"]
    if serves(container) and check["ready_url"]:
        _verify.check_readiness(container, check)
    _verify.check_surroundings(container, check)
    verdict = _gate.ask(gate_for(container, params))
    if verdict.passes:
        for command in filter(None, (check["command"], check["smoke"])):
            _verify.check_computation(container, check, command)
        _state.update(_state.of_container(params["name"]), verified=_verify.receipt(container, check))
    return verdict


def launch(params: dict[str, Any]) -> Result:
    """A new container gets its name only once it has passed, so nobody starts a job in one that is then stopped."""
    name = params["name"]
    if _state.load(_state.of_container(name)).get("unfinished") or _state.load("driver").get("unfinished"):
        raise Deferred("other work on the node is unfinished")
    named = _containers.ours(name, name)
    container = named or _containers.ours(params["candidate"], name)
    if container is None:
        raise Refusal(f"Neither {name} nor its candidate exists", "Run the swift_container role from its start.")
    was_running = container["State"]["Running"]
    container = start(container, params)
    try:
        verdict = verify(container, params)
    except Refusal:
        if not named:
            _containers.stop_when_idle(container, 5)
        raise
    _containers.rename(container, name)
    _compose.write(name, container)
    runs, changed = f"{name} runs {container['Config']['Image']}", not (named and was_running)
    if verdict.passes:
        return result("passed", f"{runs}, verified", changed)
    return result("unverified", f"{runs}, not tested on the GPUs; {verdict}", changed)
