"""The settings by which a container is verified, and what the node remembers of them."""

from __future__ import annotations

import hashlib
import json
from typing import NamedTuple, Sequence

from .._base import _state
from .._docker._inspected import Container
from .._gpu import _dies

ARGUMENT = {
    "type": "dict",
    "required": True,
    "options": {
        "command": {"type": "list", "elements": "str", "required": True},
        "timeout": {"type": "int", "required": True},
        "gpus": {"type": "int", "required": True},
        "visible_gpus": {"type": "int", "required": True},
        "smoke": {"type": "list", "elements": "str", "default": []},
        "ready_url": {"type": "str"},
        "ready_timeout": {"type": "int", "default": 900},
        "shm_bytes": {"type": "int", "required": True},
    },
}
# The number of GPUs is the node's, and may change while the container stays.
_RECORDED = ("command", "smoke", "timeout", "ready_url", "ready_timeout", "shm_bytes")


class Verification(NamedTuple):
    command: Sequence[str]
    timeout: int
    gpus: int
    visible_gpus: int
    shm_bytes: int
    smoke: Sequence[str] = ()
    ready_url: str | None = None
    ready_timeout: int = 900

    def without_tests(self) -> Verification:
        return self._replace(command=(), smoke=(), ready_url=None)


def receipt(container: Container, command: Sequence[str], smoke: Sequence[str], gpus: int) -> str:
    """Names one verification of one start of one container, so that a restart or a new check asks for another."""
    facts = [container.id, container.started_at, [*command, *smoke], gpus]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]


def mark_verified(container: Container, check: Verification) -> None:
    _state.update(
        _state.of_container(container.family), verified=receipt(container, check.command, check.smoke, check.gpus)
    )


def record(container: Container, check: Verification) -> None:
    _state.update(_state.of_proof(container.id), verification={key: getattr(check, key) for key in _RECORDED})


def is_new(container: Container) -> bool:
    """Whether it has neither passed its verification nor borne its name."""
    return not container.is_current and "verification" not in _state.load(_state.of_proof(container.id))


def own(container: Container, fallback: Verification) -> Verification:
    """The container's recorded settings. Without a record, what it shows itself, and `fallback` for the rest."""
    recorded = _state.load(_state.of_proof(container.id)).get("verification", {})
    shown = fallback._replace(
        visible_gpus=_dies.chosen(container.environment) or fallback.gpus,
        shm_bytes=container.shm_bytes,
        ready_url=fallback.ready_url if container.serves else None,
    )
    return shown._replace(**{key: recorded[key] for key in _RECORDED if key in recorded})
