"""What the tasks of one run share, as files in Ansible's temporary folder.

Each task runs in a process of its own, and Ansible neither keeps the facts of a failed task nor ever clears a
registered variable. Ansible removes the folder when the run ends.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

from ...module_utils._base._errors import Refusal, refusal_of
from ...module_utils._base._files import exclusively, read_text
from ...module_utils._base._process import deadline
from ...module_utils._base._values import digest
from ._outcome import Entry, NextStep, State

# Writing this part starts a subject afresh.
PLAN = "plan"
T = TypeVar("T")


def _encode(entry: Entry) -> dict[str, object]:
    return {**vars(entry), "state": entry.state.value, "next": entry.next and vars(entry.next)}


def _decode(data: Mapping[str, Any]) -> Entry:
    return Entry(
        State(data["state"]),
        data["reason"],
        NextStep.decode(data["next"]) if data["next"] else None,
        tuple(data["details"]),
        tuple(data["notes"]),
        data["facts"],
        data["minor"],
    )


@dataclass(frozen=True)
class Ledger:
    """Each node's entries, by subject (such as a container) and by the part of the work that made them."""

    folder: Path

    def _path(self, host: str) -> Path:
        return self.folder / digest(host)

    def write(self, host: str, subject: str, part: str, entries: Iterable[Entry]) -> None:
        """Replaces what that part said before."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._path(host).open("a", encoding="utf-8") as lines:
            lines.write(json.dumps([subject, part, list(map(_encode, entries))]) + "\n")

    def read(self, host: str, only: str | None = None, closed_too: bool = False) -> list[Entry]:
        """`only` is a subject, or the first word of several.

        With `closed_too`, a node that has had no entry since its last table gives those of that table.
        """
        text = read_text(self._path(host))
        if text is None and closed_too:
            text = read_text(self._path(host).with_suffix(".closed"))
        subjects: dict[str, dict[str, list[Entry]]] = {}
        for subject, part, entries in map(json.loads, (text or "").splitlines()):
            if only in (None, subject, subject.partition(" ")[0]):
                kept = {} if part == PLAN else subjects.get(subject, {})
                subjects[subject] = kept | {part: list(map(_decode, entries))}
        return [entry for parts in subjects.values() for entries in parts.values() for entry in entries]

    def has_deferred(self, host: str) -> bool:
        return any(entry.state is State.DEFERRED for entry in self.read(host))

    def is_empty(self, host: str) -> bool:
        return not self._path(host).exists()

    def close(self, host: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self._path(host).touch()
        self._path(host).replace(self._path(host).with_suffix(".closed"))


@dataclass(frozen=True)
class Board:
    """Values that one task leaves about a host for a later task, or for another host's."""

    folder: Path

    def _path(self, host: str, name: str) -> Path:
        return self.folder / digest([host, name])

    def pin(self, host: str, name: str, value: object) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        # Another host's task may be reading it, or writing it too.
        draft = self._path(host, name).with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(value), encoding="utf-8")
        draft.replace(self._path(host, name))

    def look(self, host: str, name: str) -> Any:
        return json.loads(read_text(self._path(host, name)) or "null")

    def once(self, about: str, name: str, seconds: float, work: Callable[[], T]) -> T:
        """For the tasks of several hosts that need one piece of work. The first does it, and all get its refusal."""
        lock = self._path(about, name).with_suffix(".lock")
        lock.mkdir(parents=True, exist_ok=True)
        with exclusively(lock, seconds + 60):
            if self.look(about, name) is None:
                try:
                    with deadline(seconds):
                        self.pin(about, name, {"value": work()})
                except (Refusal, OSError) as error:
                    self.pin(about, name, {"refusal": str(error if isinstance(error, Refusal) else refusal_of(error))})
        done = self.look(about, name)
        if "refusal" in done:
            raise Refusal(done["refusal"], "")
        return cast(T, done["value"])

    def take(self, host: str, name: str) -> Any:
        value = self.look(host, name)
        self._path(host, name).unlink(missing_ok=True)
        return value
