"""Gives a container's name to another one. Nothing is deleted, and a journal lets a later run undo half a switch."""

from __future__ import annotations

from typing import Any

from .._base import _state
from .._base._errors import Deferred, Refusal
from .._docker import _engine
from .._gpu import _health
from .._safety import _gate, _operation
from .._safety._operation import Result, Reverted, result
from . import _compose, _containers, _launch
from ._containers import Container, name_of, release_of


def _record(params: dict[str, Any], **values: Any) -> dict[str, Any]:
    state = _state.of_container(params["name"])
    if values:
        _state.update(state, **values)
    return _state.load(state)


def _put_back(params: dict[str, Any], patience: float) -> str:
    journal = _record(params)["unfinished"]
    old, new = (_engine.container(journal[side]) for side in ("from", "to"))
    stopped = not new or _containers.stop_when_idle(new, patience)
    if old:
        _containers.rename(old, params["name"])
        _containers.start(old)
    _record(params, unfinished=None)
    return f"; {name_of(new)} is in use and was left running" if new and not stopped else ""


def _commit(params: dict[str, Any]) -> None:
    journal = _record(params)["unfinished"]
    _compose.write(params["name"], _engine.call("GET", f"/containers/{journal['to']}/json"))
    _record(params, unfinished=None, previous=None if journal.get("rollback") else journal["from"])


def _settle(params: dict[str, Any]) -> None:
    journal, named = _record(params).get("unfinished"), _engine.container(params["name"])
    if journal and named and named["Id"] == journal["to"]:
        _commit(params)
    elif journal:
        # The test of the run that was cut off may still be going.
        _put_back(params, params["verify"]["timeout"] + 5)


def recover(params: dict[str, Any]) -> Result:
    _settle(params)
    _operation.resume(params["hooks"], _state.of_container(params["name"]), "recovered")
    return result("passed", "a switch that was cut off has been settled", True)


def _prove(new: Container, params: dict[str, Any]) -> None:
    # The site's command has had its say, and may take a drained node for a busy one.
    verdict = _launch.verify(new, {**params, "gate": {**params["gate"], "command": []}})
    if not verdict.passes:
        raise Deferred(str(verdict))
    trouble = _health.obstacle(params["health"])
    if trouble:
        raise Refusal(f"After the switch {trouble}", "Run playbooks/health.yml.")


def _exchange(old: Container, new: Container, params: dict[str, Any], rollback: bool) -> str | None:
    """Returns why the restored container of a rollback is unproven, if it is."""
    _record(params, unfinished={"from": old["Id"], "to": new["Id"], "rollback": rollback})
    doubt = None
    try:
        # Once the name is gone nobody can start a job under it, so the last look at the gate comes after that.
        _containers.rename(old, _containers.retired_name(old))
        _gate.require(params["gate"], container=_containers.retired_name(old), command=[])
        _containers.stop(old)
        new = _launch.start(new, params)
        try:
            _prove(new, params)
        except (Refusal, Deferred) as error:
            # The alternative is a release that its operator has rejected.
            if not rollback:
                raise
            doubt = str(error)
        _containers.rename(new, params["name"])
    except Deferred:
        _put_back(params, 5)
        raise
    except Refusal as refusal:
        aside = _put_back(params, 5)
        raise Reverted(
            f"Release {release_of(new)} failed, and the old container runs again{aside}", str(refusal)
        ) from None
    _commit(params)
    return doubt


def _take_turn(old: Container, new: Container, params: dict[str, Any], rollback: bool) -> str | None:
    _gate.require(params["gate"])
    if new["State"]["Running"]:
        _gate.require(params["gate"], container=name_of(new), command=[])
    with _operation.drained(params["hooks"], _state.of_container(params["name"])):
        if params["hooks"]["before"]:
            _gate.require(params["gate"])
        if not rollback:
            _record(params, last={"when": params["stamp"], "releases": [release_of(new)]})
        return _exchange(old, new, params, rollback)


def _current(params: dict[str, Any]) -> Container:
    if _state.load("driver").get("unfinished"):
        raise Deferred("a driver upgrade is unfinished")
    _settle(params)
    current = _containers.ours(params["name"], params["name"])
    if current is None:
        raise Refusal(f"There is no container {params['name']}", "Run site.yml.")
    return current


def switch(params: dict[str, Any]) -> Result:
    name, release = params["name"], params["release"]
    old, new = _current(params), _containers.ours(params["candidate"], name)
    if release_of(old) == release:
        _containers.drop_if_unused(new)
        return result("passed", f"{name} runs {old['Config']['Image']}, switched by another run")
    if release in _record(params).get("rejected", []):
        raise Deferred(f"release {release} has been rejected meanwhile")
    if new is None:
        raise Refusal(f"The candidate {params['candidate']} is gone", "Run the swift_container role from its start.")
    trouble = None if params["gate"]["forced"] else _health.obstacle(params["health"])
    if trouble:
        raise Deferred(trouble)
    _take_turn(old, new, params, rollback=False)
    return result("passed", f"{name} runs {new['Config']['Image']}, switched and verified", True)


def rollback(params: dict[str, Any]) -> Result:
    name, current, record = params["name"], _current(params), _record(params)
    if release_of(current) not in record.get("rejected", []):
        return result("passed", f"{name} stays on release {release_of(current)}")
    previous = _containers.ours(record.get("previous"), name)
    if previous is None:
        raise Refusal("The previous container is gone", "Put the earlier settings into the inventory and run site.yml.")
    doubt = _take_turn(current, previous, params, rollback=True)
    back = f"{name} is back on release {release_of(previous)} ({previous['Config']['Image']})"
    return result("failed", f"{back}, but is not proven: {doubt}", True) if doubt else result("passed", back, True)


def mark(params: dict[str, Any]) -> Result:
    record = _record(params)
    rejected = sorted({*record.get("rejected", []), *params["reject"]} - set(params["accept"]))
    # Also on a node that never had the release, so that a second rollback there is about the same one.
    last = {"when": params["stamp"], "releases": params["reject"]} if params["reject"] else record.get("last")
    _record(params, rejected=rejected or None, last=last)
    return result("passed", f"rejected releases: {', '.join(rejected) or 'none'}", True)


ACTIONS = {action.__name__: action for action in (switch, rollback, recover, mark)}
