"""Removes leftovers. No volume and no folder of the host's is ever among them."""

from __future__ import annotations

import json
import shutil

from .._base import _state
from .._base._errors import Deferred, Refusal
from .._base._outcome import Outcome, Result
from .._docker import _engine, _family
from .._image import _access
from .._monitor import _installation
from .._safety import _claims, _gate, _journal
from .._safety._gate import Policy, Purpose, Scope
from .._workspace import _written
from .._workspace._written import SLOW
from . import _containers, _leftovers
from ._leftovers import Choice, Item


def describe(item: Item) -> str:
    what = f"{item.kind} {item.name}, {item.bytes / 2**20:.0f} MiB"
    return f"keep {what}: {item.kept}" if item.kept else f"remove {what}" + f", with {item.drops}" * bool(item.drops)


def _remove(item: Item) -> None:
    """Never with force, so Docker itself refuses whatever has come into use meanwhile."""
    if item.kind == "container":
        _engine.call("DELETE", f"/containers/{item.id}", timeout=SLOW)
        _state.remove(_state.of_proof(item.id))
    elif item.kind == "image":
        for tag in item.tags:
            _engine.call("DELETE", f"/images/{tag}", timeout=SLOW)
    else:
        # The value is matched as a pattern, and only one is allowed.
        _engine.call("POST", "/build/prune", timeout=SLOW, all=1, filters=json.dumps({"id": ["|".join(item.tags)]}))


def _stop_all(items: list[Item], gate: Policy) -> None:
    containers = [item for item in items if item.kind == "container"]
    for item in containers:
        if item.kept:
            remedy = "Nothing was removed. Copy them out with 'docker cp', then name it in metax_prune_containers."
            raise Refusal(f"The container {item.name} {item.kept}", remedy)
    for item in containers:
        _gate.require(gate, Purpose.STEP, Scope(item.name, whole_node=True))
    for item in containers:
        _gate.require(gate, Purpose.STEP, Scope(item.name, whole_node=True))
        container = _engine.container(item.id)
        if container:
            _containers.stop(container)


def _forget() -> None:
    """A hold, a quarantine, the audit log and what is known of the host stay."""
    of_the_host = {"hold", "quarantine", "lock", "driver", "driver-holds", "maintenance", "docker", "repositories"}
    for name in set(_state.names()) - of_the_host:
        _state.remove(name)
    for folder in ("builds", "compose", "offline", _state.PROOFS):
        shutil.rmtree(_state.STATE_DIR / folder, ignore_errors=True)
    for certificate in _access.CERTS.glob(f"*/{_access.CA_NAME}"):
        certificate.unlink()


def unstage(name: str, release: str) -> Result:
    """Removes what was staged for other releases. It has never run, so this is safe beside a job."""
    _claims.require_unclaimed(_claims.of_container(name), f"release {release}")
    in_use = _journal.of_container(name).entries.values()
    earlier = [item for item in _family.aside(name, "created") if item.release != release and item.id not in in_use]
    # `docker cp` can put files into a container that has never run.
    going = [item for item in earlier if not _written.of(item).own]
    for container in going:
        _remove(Item("container", container.name, container.id, 0))
    return Result(Outcome.PASSED, "", bool(going))


def preview(choice: Choice, gate: Policy) -> Result:
    _gate.require_no_other_operation(gate, Purpose.PRUNE)
    try:
        items = _leftovers.survey(choice)
    except _engine.EngineError as error:
        # It does not answer, or somebody has removed an item during the look.
        if error.status in (None, 404):
            raise Deferred(f"unknown: {error.cause}") from error
        raise
    going = sum(not item.kept for item in items)
    said = f"would remove {going} of {len(items)} items"
    return Result(Outcome.PLANNED, said, going > 0, [describe(item) for item in items])


def prune(choice: Choice, gate: Policy) -> Result:
    _gate.require(gate, Purpose.PRUNE)
    items = _leftovers.survey(choice)
    if choice.everything:
        _stop_all(items, gate)
        # A file may have been written since the first look.
        items = _leftovers.survey(choice)
    going = [item for item in items if not item.kept]
    for item in going:
        _remove(item)
    if choice.everything:
        _installation.remove()
        _forget()
    said = f"removed {len(going)} of {len(items)} items"
    said += "; take the node out of the inventory" * choice.everything
    return Result(Outcome.PASSED, said, bool(going), [describe(item) for item in items])
