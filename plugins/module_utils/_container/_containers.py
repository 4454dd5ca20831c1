"""Steps on one container. Each can be repeated, so that work that was cut off can be taken up again."""

from __future__ import annotations

import time
from contextlib import suppress

from .._base._errors import Deferred, Refusal
from .._docker import _engine
from .._docker._inspected import Container
from .._safety import _gate, _members
from .._workspace import _mounts, _owner


def foreign(name: str) -> Refusal:
    return Refusal(
        f"A container named {name} exists that this collection did not make",
        "It was left alone. Rename it with 'docker rename', or set swift_container_name.",
    )


def ours(name_or_id: str | None, name: str) -> Container | None:
    container = _engine.container(name_or_id) if name_or_id else None
    if container and not container.is_ours_as(name):
        raise foreign(container.name)
    return container


def refreshed(container: Container) -> Container:
    return Container(_engine.call("GET", f"/containers/{container.id}/json"))


def start(container: Container) -> Container:
    if container.is_ours and not container.running:
        _mounts.require_mounted(container.binds.values())
        _owner.prepare(container)
    try:
        _engine.call("POST", f"/containers/{container.id}/start", timeout=300)
    except _engine.EngineError as error:
        remedy = "Check the swift_container_* settings that Docker names."
        raise Refusal(f"The container does not start. {error.cause}", remedy) from error
    return refreshed(container)


def stop(container: Container) -> None:
    seconds = container.inspected["Config"].get("StopTimeout") or 10
    _engine.call("POST", f"/containers/{container.id}/stop", timeout=seconds + 50, t=seconds)


def stop_when_idle(container: Container, seconds: float) -> bool:
    """False if something still runs in it after that time; it is then left running."""
    deadline = time.monotonic() + seconds
    while _gate.work_in(container.id):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.5)
    stop(container)
    return True


def stop_unserved(container: Container) -> None:
    """For a server or a helper that has not come up since we started it. What it has started itself is no work."""
    if not _members.of(container.id, unserved=True).work:
        stop(container)


def thaw(container: Container) -> None:
    if refreshed(container).paused:
        _engine.call("POST", f"/containers/{container.id}/unpause")


def stop_if_idle(container: Container) -> bool:
    """Stops a container that users know by name. It is paused for the last look, so no job can start in between."""
    if _gate.work_in(container.id):
        return False
    # An engine that cannot pause leaves the moment between the look and the stop open.
    with suppress(_engine.EngineError):
        _engine.call("POST", f"/containers/{container.id}/pause")
    try:
        idle = not _gate.work_in(container.id)
        if idle:
            stop(container)
        return idle
    finally:
        thaw(container)


def stop_after_last_look(container: Container, gate: _gate.Policy) -> None:
    """For a container that has given up its name. People can still reach it through a helper."""
    _gate.require(gate, _gate.Purpose.STEP, _gate.Scope(retired_name(container), gate.scope.gpus))
    if gate.forced or not container.helpers:
        stop(container)
    elif not stop_if_idle(container):
        raise Deferred(f"busy: a job has just started in {container.family}")


def rename(container: Container, name: str) -> None:
    before = refreshed(container)
    if before.name == name:
        return
    try:
        _engine.call("POST", f"/containers/{container.id}/rename", name=name)
    except _engine.EngineError:
        # Docker cannot rename a container between two restarts, when it has no processes.
        if not (before.restarting or refreshed(container).restarting):
            raise
        stop(container)
        _engine.call("POST", f"/containers/{container.id}/rename", name=name)


def retired_name(container: Container) -> str:
    return f"{container.family}-{container.release}-{container.id[:6]}"


def drop_if_unused(candidate: Container | None) -> None:
    """A container that never started holds no files. Two operators at once can leave one behind."""
    if candidate and candidate.never_started:
        _engine.call("DELETE", f"/containers/{candidate.id}")


def running(name: str) -> Container:
    container = ours(name, name)
    if not container or not container.running:
        raise Refusal(f"The container {name} does not run", "Run site.yml.")
    return container
