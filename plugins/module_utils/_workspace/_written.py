"""What was written in a container outside its volumes, and which of it nobody would miss."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections import defaultdict
from typing import Any, Callable, Iterable, Mapping, NamedTuple, Sequence

from .._docker import _engine
from .._docker._inspected import Container
from . import _owner

SLOW = 1800  # Docker walks every file to tell a size or a difference.
DELETED = 2
# Only what its program makes again by itself. A download is none of these: a site may have no route to its source.
CACHES = re.compile(
    r"""(
        ^/root/\.cache/(pip|uv|torch_extensions|torch/kernels|vllm/torch_compile_cache|matplotlib|fontconfig)
      | ^/root/(\.triton|_nvcc)
      | ^(/root|/home/[^/]+)/(\.metax/shadercache|mxlog)
      | ^/root/\.(bash_history|python_history|viminfo|lesshst)
      | ^/root/(\.local/share/jupyter/(runtime|nbsignatures\.db|notebook_secret)|\.jupyter/(migrated|lab/workspaces))
      | ^/root/\.ipython(?=(/profile_default/(history\.sqlite|startup/README|security|log|pid|db))?$)
      | ^/var/cache/(apt|dnf|yum|debconf|ldconfig|fontconfig|man)
      | ^/tmp/(torchinductor_[^/]+|\.tensorboard-info)
      | (?<=/)__pycache__
    )(?=/|$)""",
    re.VERBOSE,
)
# MACA_CACHE_PATH may name a folder that holds a user's files too, such as /tmp. Its name must show that it does not.
MACA_CACHE = re.compile(r"(?=.*cache).*(maca|metax|shader)[^/]*$", re.IGNORECASE)
INIT = ("/sbin/docker-init", "/usr/sbin/docker-init")
# Programs leave locks, sockets and empty folders here. Anything with content is a user's.
TEMPORARY = ("/tmp", "/var/tmp", "/run")
MOST_LOOKS = 200
MOST_PLACES = 5
# For a list that only informs, and that a drained node may be waiting for.
SECONDS_TO_TELL = 120


class Written(NamedTuple):
    own: Sequence[str] = ()
    # By name.
    caches: Sequence[str] = ()


def _leaves(changes: Iterable[dict[str, Any]], mounts: Iterable[str]) -> list[str]:
    """What was added or changed, less the folders on the way to it or to a mount point."""
    kinds = {change["Path"]: change["Kind"] for change in changes}
    folders = {path.rpartition("/")[0] for path in kinds}
    folders.update(point[: match.start()] for point in (*mounts, *INIT) for match in re.finditer("/|$", point))
    return sorted(path for path, kind in kinds.items() if kind != DELETED and path not in folders)


def moved_caches(environment: Mapping[str, str]) -> list[str]:
    """Where a container's environment makes MACA write its shader cache and its logs."""
    home, cache = (posixpath.normpath(environment.get(name, "")) for name in ("HOME", "MACA_CACHE_PATH"))
    in_home = [posixpath.join(home, name) for name in (".metax/shadercache", "mxlog")]
    return [*in_home, cache] if MACA_CACHE.match(cache) else in_home


def _cache_of(path: str, moved: Sequence[str]) -> str | None:
    known = CACHES.search(path)
    return known[0] if known else next((folder for folder in moved if f"{path}/".startswith(f"{folder}/")), None)


def sort(
    changes: Iterable[dict[str, Any]],
    mounts: Iterable[str],
    holds_bytes: Callable[[str], bool],
    moved: Sequence[str] = (),
) -> Written:
    """`changes` are those of `docker diff`."""
    own, caches, looks = [], set(), 0
    for path in _leaves(changes, mounts):
        cache, temporary = _cache_of(path, moved), f"{path}/".startswith(tuple(f"{top}/" for top in TEMPORARY))
        looks += temporary and not cache
        if cache:
            caches.add(cache)
        elif temporary and looks <= MOST_LOOKS and not holds_bytes(path):
            caches.add("empty temporary files")
        else:
            own.append(path)
    return Written(own, sorted(caches))


def of(container: Container, timeout: int = SLOW) -> Written:
    changes = _engine.call("GET", f"/containers/{container.id}/changes", timeout=timeout) or []
    in_memory = container.inspected["HostConfig"].get("Tmpfs") or {}
    mounts = [*container.volumes, *in_memory, container.inspected["Config"]["WorkingDir"], *_owner.touched(container)]
    return sort(
        changes, mounts, lambda path: _engine.holds_bytes(container.id, path), moved_caches(container.environment)
    )


def _folders(files: Sequence[str]) -> list[str]:
    """Files that share their first three folders are named by the folder that holds them all."""
    groups = defaultdict(list)
    for path in files:
        groups[tuple(path.split("/")[:4])].append(path)
    return [posixpath.commonpath(paths) for paths in sorted(groups.values(), key=len, reverse=True)]


def places(files: Sequence[str]) -> str:
    """In a few words."""
    named = _folders(files)
    return ", ".join(named[:MOST_PLACES]) + f" and {len(named) - MOST_PLACES} more" * (len(named) > MOST_PLACES)


def left_in(container: Container) -> list[str]:
    """Lines for the operator: the files outside the volumes, and the commands that fetch them."""
    list_all = f"$ docker diff {container.name}"
    try:
        named = _folders(of(container, SECONDS_TO_TELL).own)
    except _engine.EngineError as error:
        return [f"{container.name} may hold files outside its volumes ({error.cause}). On the node:", list_all]
    lines = [f"$ docker cp {shlex.quote(f'{container.name}:{path}')} ." for path in named[:MOST_PLACES]]
    lines += [f"{list_all}  # for {len(named) - MOST_PLACES} more"] * (len(named) > MOST_PLACES)
    return [f"{container.name} holds files outside its volumes. To fetch them, on the node:", *lines] if lines else []
