"""Brings a container of ours from created or stopped to running and verified."""

from __future__ import annotations

from typing import Any

from . import _containers, _gate, _state, _verify
from ._containers import Container
from ._errors import Deferred, Refusal
from ._operation import Result, result


def verify(container: Container, params: dict[str, Any]) -> _gate.Verdict:
    """The test on the GPUs is left out unless the verdict passes."""
    _verify.check_surroundings(container["Id"], params["verify"])
    verdict = _gate.ask({**params["gate"], "container": _containers.name_of(container)})
    if verdict.passes:
        _verify.check_computation(container["Id"], params["verify"])
        _state.update(_state.of_container(params["name"]), verified=_verify.receipt(container, params["verify"]))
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
    container = _containers.start(container)
    try:
        verdict = verify(container, params)
    except Refusal:
        if not named:
            _containers.stop_when_idle(container, 5)
        raise
    _containers.rename(container, name)
    runs, changed = f"{name} runs {container['Config']['Image']}", not (named and was_running)
    if verdict.passes:
        return result("passed", f"{runs}, verified", changed)
    return result("unverified", f"{runs}, not tested on the GPUs; {verdict}", changed)
