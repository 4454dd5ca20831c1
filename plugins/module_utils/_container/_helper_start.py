"""Watches the first start of a container's helpers."""

from __future__ import annotations

import time

from .._base import _processes
from .._base._errors import Refusal, tail
from .._base._redact import redact, secrets_of
from .._docker import _engine
from .._docker._inspected import Container
from .._safety import _helpers
from .._safety._helpers import Helper
from . import _containers

# A helper has all its workers once it has rested for this long. One that never rests gets the longer time.
REST_SECONDS, RESTLESS_SECONDS = 2, 30


def require_free_ports(container: Container) -> None:
    on_the_host = container.inspected["HostConfig"]["NetworkMode"] == "host"
    for name, port in container.helpers.items():
        if port and on_the_host and port in _processes.listening_ports():
            cause = f"Something else already listens on port {port}, which the helper {name} needs"
            raise Refusal(cause, "Give it a port of its own in swift_container_services.")


def _look(container: Container) -> list[Helper]:
    return _helpers.running(container, [item for item in _processes.living() if item.is_in_container(container.id)])


def _failure(container: Container, name: str, what: str) -> Refusal:
    lines = _engine.last_output(container, 200).splitlines()
    own = [line for line in lines if line.startswith(f"[{name}]")] or lines
    output = redact("\n".join(own), secrets_of(container.environment, container.command))
    cause = f"The helper {name} {what}, and its last output is: {' '.join(tail(output, 2).splitlines()) or 'none'}"
    return Refusal(cause, "Its command must be in the image, and stay in the foreground.", tail(output))


def _await_rest(container: Container, timeout: int) -> None:
    began = stirred = time.monotonic()
    before: list[Helper] = []
    while True:
        helpers, now = _look(container), time.monotonic()
        for helper in (item for item in helpers if item.has_ended):
            raise _failure(container, helper.name, "has ended")
        started = [helper.name for helper in helpers if helper.command]
        missing = [name for name in container.helpers if name not in started] + _helpers.silent(container)
        if missing and not _containers.refreshed(container).running:
            raise _failure(container, missing[0], "has ended with its container")
        if missing and now > began + timeout:
            raise _failure(container, missing[0], f"did not start and open its port within {timeout} s")
        if helpers != before or any(item.is_active() for own in helpers for item in (*own.command, *own.offspring)):
            stirred = now
        if not missing and now > min(stirred + REST_SECONDS, began + RESTLESS_SECONDS):
            return
        before = helpers
        time.sleep(0.25)


def await_helpers(container: Container, timeout: int, just_started: bool) -> None:
    """The workers are recorded after a failure too, or they would keep the container from being stopped."""
    try:
        _await_rest(container, timeout)
    finally:
        if just_started:
            _helpers.record_workers(container, _look(container))
