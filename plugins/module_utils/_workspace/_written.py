"""What was written in a container outside its volumes, and which of it nobody would miss."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from typing import Any, Callable, Iterable, Mapping, NamedTuple, Sequence

from .._docker import _engine
from .._docker._inspected import Container

SLOW = 1800  # Docker walks every file to tell a size or a difference.
DELETED = 2
# Only what its program makes again by itself. A download is none of these: a site may have no route to its source.
CACHES = re.compile(
    r"""(
        ^/root/\.cache/(pip|uv|torch_extensions|torch/kernels|vllm/torch_compile_cache|matplotlib|fontconfig)
      | ^/root/(\.triton|_nvcc)
      | ^(/root|/home/[^/]+)/(\.metax/shadercache|mxlog)
      | ^/root/\.(bash_history|python_history|viminfo|lesshst)
      | ^/var/cache/(apt|dnf|yum|debconf|ldconfig|fontconfig|man)
      | ^/tmp/torchinductor_[^/]+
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


def of(container: Container) -> Written:
    changes = _engine.call("GET", f"/containers/{container.id}/changes", timeout=SLOW) or []
    mounts = [*container.volumes, container.inspected["Config"]["WorkingDir"]]
    return sort(
        changes, mounts, lambda path: _engine.holds_bytes(container.id, path), moved_caches(container.environment)
    )


def places(files: Sequence[str]) -> str:
    """In a few words. Files that share their first three folders are named by the folder that holds them all."""
    groups = defaultdict(list)
    for path in files:
        groups[tuple(path.split("/")[:4])].append(path)
    named = [posixpath.commonpath(paths) for paths in sorted(groups.values(), key=len, reverse=True)]
    return ", ".join(named[:5]) + f" and {len(named) - 5} more" * (len(named) > 5)
