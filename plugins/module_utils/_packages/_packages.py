"""Adds a repository and packages, and takes nothing away."""

from __future__ import annotations

import base64
import os
import re
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Callable, Iterator

from .._base import _state
from .._base._errors import Refusal, tail
from .._base._files import write_atomically
from .._base._versions import newest_of_release
from ._package_managers import MANAGERS, Manager, Transaction

# An upgrade of these restarts the engine under running jobs.
ENGINE_PACKAGES = ("docker-ce", "docker.io", "docker-engine", "docker", "moby-engine", "containerd*", "runc")
KERNEL_PACKAGES = ("linux-image-*", "kernel", "kernel-core")


TEXT = {"type": "str", "required": True}
OPTIONS = {
    "manager": {"type": "str", "choices": list(MANAGERS), "required": True},
    "packages": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {
            "name": TEXT,
            "version": {"type": "str"},
            "remedy": {"type": "str", "default": ""},
            "last": {"type": "bool", "default": False},
        },
    },
    "forbidden": {"type": "list", "elements": "str", "default": []},
    "repository": {
        "type": "dict",
        "options": {
            **dict.fromkeys(("name", "url", "variable", "content"), TEXT),
            "path": {"type": "path", "required": True},
            "key_url": {"type": "str", "no_log": False},
            "key_path": {"type": "path", "no_log": False},
        },
    },
    "sources": {"type": "list", "elements": "str", "default": []},
    "timeout": {"type": "int", "default": 1800},
    "refresh_timeout": {"type": "int", "default": 180},
}


@dataclass(frozen=True)
class Package:
    name: str
    version: str | None
    remedy: str
    last: bool


@dataclass(frozen=True)
class Repository:
    name: str
    url: str
    variable: str
    content: str
    path: str
    key_url: str | None
    key_path: str | None


def binary_key(key: bytes) -> bytes:
    """apt tells an armoured key from a binary one by the file's name, so every key is stored binary."""
    blocks = re.findall(rb"-----BEGIN PGP PUBLIC KEY BLOCK-----(.*?)-----END", key, re.DOTALL)
    lines = [[line for line in map(bytes.strip, block.splitlines()) if b":" not in line] for block in blocks]
    binary = b"".join(base64.b64decode(b"".join(line for line in body if line[:1] != b"=")) for body in lines) or key
    if binary[:1] not in (b"\x98", b"\x99", b"\x9a", b"\xc6"):
        raise ValueError("it is not an OpenPGP public key")
    return binary


def check_transaction(plan: Transaction, wanted: list[str], forbidden: list[str]) -> None:
    subject = f"Installing {', '.join(wanted)} would"
    if plan.removes:
        raise Refusal(
            f"{subject} remove the conflicting {', '.join(plan.removes)}",
            "Nothing was removed. Remove it yourself if nothing needs it, or choose another package source.",
        )
    disruptive = [name for name in plan.upgrades if any(fnmatch(name, engine) for engine in ENGINE_PACKAGES)]
    disruptive += [name for name in plan.installs if any(fnmatch(name, kernel) for kernel in KERNEL_PACKAGES)]
    if disruptive:
        raise Refusal(f"{subject} change {', '.join(disruptive)}", "Install it yourself while the node is idle.")
    unwanted = [name for name in plan.installs if name in forbidden]
    if unwanted:
        raise Refusal(f"{subject} bring in {', '.join(unwanted)}", "That must not be on this host; check the mirror.")


@contextmanager
def files_on_trial(files: dict[str, bytes]) -> Iterator[bool]:
    """Write the files, and put back what was there if the block fails. Yields whether any changed."""
    before = {path: Path(path).read_bytes() if os.path.exists(path) else None for path in files}
    changed = [path for path in files if before[path] != files[path]]
    for path in changed:
        write_atomically(path, files[path])
    try:
        yield bool(changed)
    except Refusal:
        for path in changed:
            old = before[path]
            if old is None:
                os.unlink(path)
            else:
                write_atomically(path, old)
        raise


def _unusable(repository: Repository, detail: str) -> Refusal:
    remedy = f"Set {repository.variable} to a mirror that this node can reach."
    return Refusal(f"The repository {repository.url} cannot be used: {detail}", remedy)


def _repository_files(repository: Repository, download: Callable[[str], bytes]) -> dict[str, bytes]:
    files = {repository.path: repository.content.encode()}
    if repository.key_url and repository.key_path:
        try:
            files[repository.key_path] = binary_key(download(repository.key_url))
        except (OSError, ValueError) as error:
            raise _unusable(repository, f"no key at {repository.key_url} ({error})") from error
    return files


def specs_of(manager: Manager, package: Package) -> list[str]:
    if not package.version:
        return [package.name]
    offered = manager.versions(package.name)
    version = newest_of_release(offered, package.version)
    if version is None:
        cause = f"{package.name} {package.version} is not on offer (found: {', '.join(offered) or 'none'})"
        raise Refusal(cause, package.remedy)
    return manager.pinned(package.name, version)


def _install(manager: Manager, packages: list[Package], forbidden: list[str]) -> list[str]:
    # A dead default repository matters only if a package then cannot be found.
    stale = manager.refresh(None, None)
    specs = {package.name: specs_of(manager, package) for package in packages}
    everything = [spec for group in specs.values() for spec in group]
    plan, output = manager.simulate(everything)
    if plan is None:
        culprit = next((item for item in packages if manager.simulate(specs[item.name])[0] is None), packages[-1])
        conflict = re.search(r"^.*\b[Cc]onflicts\b.*", output, re.MULTILINE)
        if conflict:
            raise Refusal(
                f"{culprit.name} conflicts with an installed package ({conflict.group().strip(' -')})",
                "Nothing was removed. Remove it yourself if nothing needs it, or choose another package source.",
            )
        why = f" (a repository could not be refreshed: {stale})" if stale else ""
        raise Refusal(f"{culprit.name} cannot be installed{why}", culprit.remedy, tail(output, 8))
    check_transaction(plan, list(specs), forbidden)
    # One transaction may run the driver's build script before it has unpacked the headers and the compiler.
    early = [spec for item in packages if not item.last for spec in specs[item.name]]
    rounds = [early, everything] if 0 < len(early) < len(everything) else [everything]
    for group in rounds if plan.installs or plan.upgrades else []:
        done = manager.install(group)
        if not done.ok:
            cause = f"Installing {', '.join(group)} failed: {tail(done.output, 1)}"
            raise Refusal(cause, "Mend what the output names, then run this again.", tail(done.output))
    return plan.installs + plan.upgrades


def ensure(
    manager: Manager,
    repository: Repository | None,
    packages: list[Package],
    forbidden: list[str],
    download: Callable[[str], bytes],
) -> dict[str, object]:
    with files_on_trial(_repository_files(repository, download) if repository else {}) as files_changed:
        trouble = manager.refresh(repository.path, repository.name) if repository else None
        if repository and trouble:
            raise _unusable(repository, trouble)
        installed = _install(manager, packages, forbidden) if packages else []
    if repository:
        # A file that is gone cannot tell whether it ever was ours.
        _state.update("repositories", **{repository.name: repository.path})
    return {"changed": files_changed or bool(installed), "installed": installed}
