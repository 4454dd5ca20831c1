"""Tells whether the run behind a node's claim still goes on, and what its rival is told."""

from __future__ import annotations

import os
import shlex
import socket
from contextlib import suppress
from dataclasses import dataclass

from ...module_utils._base._processes import boot_id
from ...module_utils._base._values import digest
from .._core._outcome import Entry, NextStep, State
from .._core._settings import Variables

# On the run's board: what a node has said of another operator's rollout.
RIVAL = "rival"


@dataclass(frozen=True)
class Consent:
    overrule: str | None

    @classmethod
    def read(cls, given: Variables) -> Consent:
        return given.fill(cls, "metax_rollout_")


def _place() -> str:
    """The same for two processes only if a PID means the same to both."""
    namespace = ""
    with suppress(OSError):
        namespace = os.readlink("/proc/self/ns/pid")
    return digest([socket.gethostname(), boot_id(), namespace])


def run_of(pid: int) -> str:
    return f"{_place()}/{pid}"


def has_ended(run: str) -> bool:
    """Only a run on this controller can be seen to have ended."""
    place, _separator, pid = run.partition("/")
    if place == _place() and pid.isdigit():
        try:
            os.kill(int(pid), 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
    return False


def refusal(said: str, who: str) -> str:
    consent = shlex.quote(f'metax_rollout_overrule="{who}"')
    return f"{said}, and this run wants something else. Wait for it, or if it has ended add -e {consent}."


def entry(message: str) -> Entry:
    """Its next step is a look: the same command again would undo the other's work."""
    return Entry(State.FAILED, message, NextStep(playbook="status"))
