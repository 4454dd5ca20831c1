"""What disruptive work has left on a node: unfinished steps, the drain, and doubt. Only the frame writes these."""

from __future__ import annotations

from typing import Any

from .._base import _state

DRIVER, MAINTENANCE = "driver", "maintenance"
# Release 0.1.0 marked a drain with `true`, and reads any true value as one.
_DRAINED = "node"


class Journal:
    """The record of one subject, which is the driver, maintenance or a container. Every read goes to the disk."""

    def __init__(self, subject: str) -> None:
        self.subject = subject

    @property
    def entries(self) -> dict[str, Any]:
        """What the unfinished work has noted; empty if there is none."""
        return dict(_state.load(self.subject).get("unfinished", {}))

    @property
    def drained(self) -> bool:
        return bool(_state.load(self.subject).get("drained"))

    @property
    def doubt(self) -> str | None:
        """Why the subject is unproven, or None."""
        record = _state.load(self.subject)
        # This is all that 0.1.0 left when the way back from a driver had failed.
        given_up = self.subject == DRIVER and record.get("drained") is True and not record.get("unfinished")
        return record.get("unproven") or ("a change of the driver has left it unproven" if given_up else None)

    @property
    def is_settled(self) -> bool:
        return not self.entries and not self.doubt

    def _save(self, **values: object) -> None:
        _state.update(self.subject, **{"drained": _DRAINED if self.drained else None, "unproven": self.doubt, **values})

    def note(self, **entries: object) -> None:
        self._save(unfinished={**self.entries, **entries})

    def close(self) -> None:
        self._save(unfinished=None)

    def set_doubt(self, reason: str | None) -> None:
        if reason != self.doubt:
            self._save(unproven=reason)

    def set_drained(self, drained: bool) -> None:
        self._save(drained=_DRAINED if drained else None)


def of_driver() -> Journal:
    return Journal(DRIVER)


def of_maintenance() -> Journal:
    return Journal(MAINTENANCE)


def of_container(name: str) -> Journal:
    return Journal(_state.of_container(name))


def of_containers() -> list[Journal]:
    return [Journal(name) for name in _state.names() if name.startswith(_state.of_container(""))]


def of_node() -> list[Journal]:
    return [of_driver(), of_maintenance(), *of_containers()]
