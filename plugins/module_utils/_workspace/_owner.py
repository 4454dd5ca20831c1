"""Makes a container fit for the user that it runs as: folders on the host, a name, and a home."""

from __future__ import annotations

import io
import re
import tarfile
import time
from pathlib import PurePosixPath

from .._base._process import run
from .._docker import _engine
from .._docker._inspected import Container

# The image keeps cu-bridge here, and the caches' volumes lie here, so this is the user's home too.
HOME = "/root"
PASSWD = "/etc/passwd"
OUTPUT_FOLDER = "/workspace/ms-swift/output"
# As the user first, since shared storage may refuse root. A folder that exists is left as it is.
MAKE_FOLDER = 'chroot --userspec="$1:$2" / mkdir -p -- "$3" || test -e "$3" || install -d -o "$1" -g "$2" -- "$3"'


def _lies_in(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def touched(container: Container) -> list[str]:
    """What `prepare` changes in the container. A path on a volume would be the host's."""
    homes = {HOME, f"{HOME}/.cache", *(str(up) for path in container.volumes for up in PurePosixPath(path).parents)}
    paths = [PASSWD, *sorted(path for path in homes if _lies_in(path, HOME))] if container.chosen_user else []
    return [path for path in paths if not any(_lies_in(path, volume) for volume in container.volumes)]


def _passwd(container: Container, uid: int, gid: int) -> bytes:
    with tarfile.open(fileobj=io.BytesIO(_engine.archive(container.id, PASSWD))) as archive:
        text = (archive.extractfile("passwd") or io.BytesIO()).read()
    if re.search(rb"^[^:]*:[^:]*:%d:" % uid, text, re.MULTILINE):
        return text
    return text.rstrip(b"\n") + f"\nuser{uid}:x:{uid}:{gid}::{HOME}:/bin/bash\n".encode()


def _move_in(container: Container, uid: int, gid: int) -> None:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path in touched(container):
            entry, content = tarfile.TarInfo(path[1:]), _passwd(container, uid, gid) if path == PASSWD else b""
            entry.size, entry.mtime = len(content), int(time.time())
            if path != PASSWD:
                entry.type, entry.mode, entry.uid, entry.gid = tarfile.DIRTYPE, 0o755, uid, gid
            archive.addfile(entry, io.BytesIO(content))
    _engine.unpack(container.id, buffer.getvalue())


def prepare(container: Container) -> None:
    """Before a start, at which Docker would make the missing folders for root. A name is the image's own business."""
    ids = re.fullmatch(r"([1-9]\d*)(?::(?:(\d+)|.+))?", container.chosen_user)
    if not ids:
        return
    uid, gid = ids[1], ids[2] or "0"
    for folder in container.binds.values():
        run(["sh", "-c", MAKE_FOLDER, "sh", uid, gid, folder], 60)
    if container.never_started and not container.inspected["HostConfig"].get("ReadonlyRootfs"):
        _move_in(container, int(uid), int(gid))


def complaint(container: Container) -> str:
    """Words for the row, if the user cannot write to the volumes of the output or the caches."""
    user = container.chosen_user
    closed = [
        folder
        for path, folder in container.binds.items()
        if user and (_lies_in(OUTPUT_FOLDER, path) or _lies_in(path, HOME))
        if not _engine.execute(container.id, ["test", "-w", path], 30).ok
    ]
    return f" (user {user} cannot write to {', '.join(sorted(closed))}; give them that with chown)" if closed else ""
