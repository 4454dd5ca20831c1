"""Whether a volume's folder on the host is the one that the site means, or the bare spot where a mount belongs.

Only mount tables are read, since a look at a dead NFS mount would never return.
"""

from __future__ import annotations

import posixpath
import re
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple, Sequence

from .._base._errors import Refusal
from .._base._files import read_text
from .._base._process import run
from .._docker._inspected import Container

FSTAB = Path("/etc/fstab")
UNITS = Path("/etc/systemd/system")


class Mount(NamedTuple):
    point: str
    device: str
    kind: str


class Expected(NamedTuple):
    point: str
    # The file that asks for it.
    origin: str
    at_boot: bool = True


def _unescaped(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path)


def _covers(folder: str, path: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def _table(process: object) -> list[Mount]:
    rows = [line.split(" ") for line in (read_text(f"/proc/{process}/mountinfo") or "").split("\n") if line]
    return [Mount(_unescaped(row[4]), row[2], row[row.index("-") + 1]) for row in rows]


def _holder(mounts: Sequence[Mount], path: str) -> Mount | None:
    """Of the mounts on one point, the last is on top."""
    covering = (mount for mount in reversed(mounts) if _covers(mount.point, path))
    return max(covering, key=lambda mount: len(mount.point), default=None)


def _expected() -> Iterator[Expected]:
    for fields in map(str.split, (read_text(FSTAB) or "").lstrip("\ufeff").splitlines()):
        if len(fields) > 1 and fields[0][0] != "#" and fields[1][0] == "/" and fields[2:3] != ["swap"]:
            on_request = "noauto" in "".join(fields[3:4]).split(",")
            yield Expected(posixpath.normpath(_unescaped(fields[1])), str(FSTAB), not on_request)
    for unit in sorted(UNITS.glob("*.target.*/*.mount")):
        for point in re.findall(r"^\s*Where\s*=\s*(/.*\S)", read_text(unit) or "", re.MULTILINE):
            yield Expected(posixpath.normpath(point), unit.name)


def _resolved(paths: Sequence[str]) -> list[str]:
    """With symbolic links followed."""
    done = run(["realpath", "-mz", "--", *paths], 20) if paths else None
    if done and not done.ok:
        cause = f"The folders {', '.join(paths)} cannot be looked at ({done.trouble or done.output})"
        raise Refusal(cause, "Mend their mounts on the node.")
    return done.stdout.split("\0")[:-1] if done else []


def require_mounted(folders: Iterable[str]) -> None:
    """Docker would make a missing folder on the disk below, and the mount would later hide all that is in it."""
    folders, mounted = sorted(folders), {mount.point for mount in _table("self")}
    absent = [item for item in _expected() if item.point not in mounted] if folders else []
    real = _resolved([*folders, *(item.point for item in absent)]) if absent else []
    for expected, point in zip(absent, real[len(folders) :]):
        for folder, path in zip(folders, real):
            if point not in mounted and (_covers(point, path) or (expected.at_boot and _covers(path, point))):
                cause = f"The volume {folder} needs {expected.point}, which is in {expected.origin} but not mounted"
                raise Refusal(cause, "Mount it, or correct swift_container_volumes.")


def kind_under(folder: str) -> str:
    """The type of the file system."""
    holder = _holder(_table("self"), _resolved([folder])[0])
    return holder.kind if holder else ""


def require_current(container: Container) -> None:
    """A container that started before a mount goes on seeing the folder below it."""
    binds = container.binds if container.pid else {}
    # Docker's mount is the first on its point; a privileged container may put its own on top.
    outside, inside = _table("self"), {mount.point: mount for mount in reversed(_table(container.pid))}
    for (target, folder), path in zip(binds.items(), _resolved(list(binds.values()))):
        meant, seen = _holder(outside, path), inside.get(target)
        # The host lets go of an automount that only the container uses.
        if meant and seen and meant.kind != "autofs" and meant.device != seen.device:
            raise Refusal(
                f"{container.name} started before {meant.point} was mounted, so its {target} is not {folder}",
                f"Copy its files out with 'docker cp'; when it is idle, run 'docker restart {container.name}'.",
            )


def require_sound(container: Container) -> None:
    require_mounted(container.binds.values())
    require_current(container)
