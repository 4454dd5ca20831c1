"""Steps on one container. Each can be repeated, so that work that was cut off can be taken up again."""

from __future__ import annotations

import time
from typing import Any, Dict

from .._base import _processes
from .._base._errors import Refusal
from .._docker import _engine
from .._docker._labels import CONTAINER, RELEASE, is_our_container, labels_of
from .._safety import _gate

Container = Dict[str, Any]


def name_of(container: Container) -> str:
    return str(container["Name"].lstrip("/"))


def release_of(container: Container) -> str:
    return labels_of(container).get(RELEASE, "")


def foreign(name: str) -> Refusal:
    return Refusal(
        f"A container named {name} exists that this collection did not make",
        "It was left alone. Rename it with 'docker rename', or set swift_container_name.",
    )


def ours(name_or_id: str | None, name: str) -> Container | None:
    container = _engine.container(name_or_id) if name_or_id else None
    if container and not is_our_container(container, name):
        raise foreign(name_of(container))
    return container


def start(container: Container) -> Container:
    try:
        _engine.call("POST", f"/containers/{container['Id']}/start", timeout=300)
    except _engine.EngineError as error:
        remedy = "Check the swift_container_* settings that Docker names."
        raise Refusal(f"The container does not start. {error.cause}", remedy) from error
    return _engine.container(container["Id"]) or container


def stop(container: Container) -> None:
    _engine.call("POST", f"/containers/{container['Id']}/stop", t=10)


def stop_when_idle(container: Container, seconds: float) -> bool:
    """False if something still runs in it after that time; it is then left running."""
    deadline = time.monotonic() + seconds
    while _gate.container_work(container["Id"], list(_processes.living())):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.5)
    stop(container)
    return True


def rename(container: Container, name: str) -> None:
    if name_of(_engine.call("GET", f"/containers/{container['Id']}/json")) != name:
        _engine.call("POST", f"/containers/{container['Id']}/rename", name=name)


def retired_name(container: Container) -> str:
    return f"{labels_of(container)[CONTAINER]}-{release_of(container)}-{container['Id'][:6]}"


def drop_if_unused(candidate: Container | None) -> None:
    """A container that never started holds no files. Two operators at once can leave one behind."""
    if candidate and candidate["State"]["Status"] == "created":
        _engine.call("DELETE", f"/containers/{candidate['Id']}")
