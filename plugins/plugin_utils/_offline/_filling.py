"""The folder of a bundle while it is filled. A part enters the manifest only when all its files are in place."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...module_utils._base._errors import Refusal
from ...module_utils._base._files import exclusively, write_atomically
from ...module_utils._transfer import _manifest
from ...module_utils._transfer._listing import Listing
from ...module_utils._transfer._manifest import Part
from .._core._settings import ROOT, Variables
from .._report._destinations import writable
from .._transfer._bundle import CONTROLLER
from . import _opening

NAME = "metax_offline_bundle"
# All that a bundle has at its top. A folder with anything else in it is somebody's own.
OURS = (_manifest.NAME, "setup.sh", "controller", "systems", "installers", "images", "assets", "lost+found")


class Filling:
    def __init__(self, given: Variables) -> None:
        if not given[NAME]:
            raise Refusal(f"{NAME} is not set", f"Name the folder to fill, as in -e {NAME}=/mnt/disk/bundle.")
        self.name = given[NAME].strip().rstrip("/")
        self.folder = writable(NAME, f"{self.name}/{_manifest.NAME}").parent
        if self.folder.resolve().is_relative_to(ROOT) and not self.folder.resolve().is_relative_to(ROOT / "dist"):
            raise Refusal(
                f"{NAME} is {self.folder}, which lies in the collection that it is to hold", "Name another folder."
            )
        others = [path.name for path in self.folder.glob("[!.]*") if path.name not in OURS]
        if others and not (self.folder / _manifest.NAME).exists():
            raise Refusal(
                f"{NAME} is {self.folder}, which holds {min(others)} and no offline bundle",
                "Name a new or empty folder.",
            )

    @property
    def parts(self) -> dict[str, Part]:
        return _manifest.read(self.folder) or {}

    @contextmanager
    def _changing(self) -> Iterator[dict[str, Part]]:
        self.folder.mkdir(parents=True, exist_ok=True)
        with exclusively(self.folder, 600):
            parts = self.parts
            yield parts
            write_atomically(self.folder / _manifest.NAME, _manifest.text_of(parts).encode())

    def withdraw(self, name: str) -> Path:
        """Before its files change. Gives its folder."""
        with self._changing() as parts:
            parts.pop(name, None)
        (self.folder / name).mkdir(parents=True, exist_ok=True)
        return self.folder / name

    def add(self, name: str, files: Listing, **facts: object) -> None:
        with self._changing() as parts:
            parts[name] = {**facts, "files": {file: list(entry) for file, entry in files.items()}}
            fresh = [_manifest.stamp(self.folder / name / file, entry[1]) for file, entry in files.items()]
            _opening.keep_stamps(CONTROLLER, self.name, [*_opening.stamps(CONTROLLER, self.name), *fresh])

    def faults(self) -> dict[str, str]:
        found = _manifest.check(self.folder, self.parts, set(_opening.stamps(CONTROLLER, self.name)))
        _opening.keep_stamps(CONTROLLER, self.name, found.stamps)
        return found.faults

    def sound_parts(self, faults: dict[str, str]) -> dict[str, Part]:
        return {
            name: part for name, part in self.parts.items() if not any(file.startswith(f"{name}/") for file in faults)
        }

    def discard(self, faults: dict[str, str]) -> None:
        for name in set(self.parts) - set(self.sound_parts(faults)):
            self.withdraw(name)
        for file in faults:
            (self.folder / file).unlink(missing_ok=True)
