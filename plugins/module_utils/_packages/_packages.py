"""Adds a repository and packages, and takes nothing away."""

from __future__ import annotations

import base64
import os
import re
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from http.client import HTTPException
from pathlib import Path
from typing import Callable, Iterator, Mapping

from .._base import _state
from .._base._errors import Refusal, tail
from .._base._files import write_atomically
from .._base._redact import redact
from .._base._versions import newest_of_release, numbers
from . import _apt_sources
from ._apt_sources import Source
from ._package_managers import MANAGERS, Apt, Manager, Transaction

# An upgrade of these restarts the engine under running jobs.
ENGINE_PACKAGES = ("docker-ce", "docker.io", "docker-engine", "docker", "moby", "moby-engine", "containerd*", "runc")
KERNEL_PACKAGES = ("linux-image-*", "kernel", "kernel-core", "kernel-*-core")
RUNTIME_UNITS = Path("/run/systemd/system")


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
            "optional": {"type": "bool", "default": False},
            "minimum": {"type": "str"},
        },
    },
    "forbidden": {"type": "list", "elements": "str", "default": []},
    "not_started": {"type": "list", "elements": "str", "default": []},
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
    optional: bool = False
    minimum: str | None = None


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
    if disruptive:
        raise Refusal(f"{subject} change {', '.join(disruptive)}", "Install it yourself while the node is idle.")
    kernels = [name for name in plan.installs if any(fnmatch(name, kernel) for kernel in KERNEL_PACKAGES)]
    if kernels:
        raise Refusal(
            f"{subject} change {', '.join(kernels)}, and with it the kernel of the next boot",
            "Add a repository that still has the packages of the running kernel, or move to the new kernel first.",
        )
    unwanted = [name for name in plan.installs if name in forbidden]
    if unwanted:
        raise Refusal(f"{subject} bring in {', '.join(unwanted)}", "That must not be on this node; check the mirror.")


def _put(path: str, content: bytes | None) -> None:
    if content is None:
        os.unlink(path)
    else:
        write_atomically(path, content)


@contextmanager
def files_on_trial(files: Mapping[str, bytes | None]) -> Iterator[bool]:
    """Write the files, or remove those given as None, and undo that if the block fails. Yields whether any changed."""
    before = {path: Path(path).read_bytes() if os.path.exists(path) else None for path in files}
    changed = [path for path in files if before[path] != files[path]]
    for path in changed:
        _put(path, files[path])
    try:
        yield bool(changed)
    except Refusal:
        for path in changed:
            _put(path, before[path])
        raise


@contextmanager
def kept_from_starting(units: list[str]) -> Iterator[None]:
    """A deb starts its service at once. Under a condition that does not hold, systemd skips that without an error."""
    drop_ins = [RUNTIME_UNITS / f"{unit}.d" / "gpufleet-installing.conf" for unit in units]
    try:
        for path in drop_ins:
            # Once the file is gone the condition holds, whether or not systemd has noticed.
            write_atomically(path, f"[Unit]\nConditionPathExists=!{path}\n".encode())
        yield
    finally:
        for path in filter(Path.exists, drop_ins):
            path.unlink()


def _unusable(repository: Repository, detail: str) -> Refusal:
    remedy = f"Set {repository.variable} to a mirror that this node can reach."
    return Refusal(f"The repository {repository.url} cannot be used: {detail}", remedy)


def repository_files(repository: Repository, download: Callable[[str], bytes]) -> dict[str, bytes]:
    files = {repository.path: repository.content.encode()}
    if repository.key_url and repository.key_path:
        try:
            files[repository.key_path] = binary_key(download(repository.key_url))
        except (OSError, HTTPException, ValueError) as error:
            raise _unusable(repository, f"no key at {repository.key_url} ({error})") from error
    return files


def _existing_source(manager: Manager, repository: Repository) -> Source | None:
    """The site's own entry for the same repository, beside which ours would break apt."""
    ours = next(_apt_sources.in_lines("", repository.content), None) if isinstance(manager, Apt) else None
    if ours is None:
        return None
    on_node = [item for item in _apt_sources.on_node() if item.origin != repository.path]
    given = list(_apt_sources.in_lines("metax_os_sources", "\n".join(manager.sources)))
    same = [item for item in [*given, *on_node] if item.places & ours.places]
    fit = [item for item in same if item.components >= ours.components and (item in given or not manager.sources)]
    if same and not fit:
        needed = " ".join(sorted(ours.components))
        remedy = "Add its line to metax_os_sources" if manager.sources else f"Make it offer the packages of {needed}"
        cause = f"{same[0].origin} already names {repository.url}, and a second entry would break apt"
        raise Refusal(cause, f"{remedy}, or remove it.")
    return fit[0] if fit else None


def _refresh_existing(manager: Manager, repository: Repository, source: Source) -> None:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=source.suffix) as alone:
        alone.write(f"{source.text}\n")
        alone.flush()
        trouble = manager.refresh(alone.name, repository.name)
    if trouble:
        cause = f"{source.origin} already names {repository.url}, but cannot be used: {redact(trouble, [])}"
        raise Refusal(cause, "Mend that entry or its key, or remove it so that the collection adds its own.")


def specs_of(manager: Manager, package: Package) -> list[str]:
    if package.minimum:
        newest = max(manager.versions(package.name), key=numbers, default=None)
        if newest and numbers(newest) < numbers(package.minimum):
            raise Refusal(
                f"{package.name} is on offer as {newest}, which is older than {package.minimum}", package.remedy
            )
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
    packages = [package for package in packages if not package.optional or manager.versions(package.name)]
    if not packages:
        return []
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
    existing = _existing_source(manager, repository) if repository else None
    files: Mapping[str, bytes | None] = {}
    if repository:
        files = {repository.path: None} if existing else repository_files(repository, download)
    with files_on_trial(files) as files_changed:
        if repository and existing:
            _refresh_existing(manager, repository, existing)
        elif repository:
            trouble = manager.refresh(repository.path, repository.name)
            if trouble:
                raise _unusable(repository, trouble)
        installed = _install(manager, packages, forbidden) if packages else []
    if repository:
        # A file that is gone cannot tell whether it ever was ours.
        _state.update("repositories", **{repository.name: None if existing else repository.path})
    return {"changed": files_changed or bool(installed), "installed": installed}
