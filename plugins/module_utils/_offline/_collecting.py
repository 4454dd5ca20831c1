"""Collects a system's packages, with all that they depend on, in a container of that system."""

from __future__ import annotations

import json
import re
import ssl
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator, Sequence

from .._base._errors import Refusal, tail
from .._base._files import read_text, write_atomically
from .._base._process import run
from .._base._values import digest
from .._base._versions import newest_of_release, numbers
from .._packages._packages import Package, Repository, repository_files, specs_of
from ._collectors import ACCESS, CERTIFICATES, COLLECTORS, OUT, Collector

DRIVER = "metax-driver"
# In the folder: the kernels and drivers that its packages are for.
OFFER = "offer.json"
# The driver's releases are chosen by name, and no run installs a kernel.
NEVER_FOLLOW = "metax|mx|linux-(image|generic|headers)|kernel"


@dataclass(frozen=True)
class Need:
    """Of one kind of node."""

    kernel: str
    packages: list[Package]
    # The release that it is to have, and the one that it has.
    driver: str | None
    installed: str | None


@dataclass(frozen=True)
class System:
    image: str
    manager: str
    # The major version.
    release: str
    sources: list[str]
    repositories: list[Repository]
    needs: list[Need]
    # The nodes' packages that must follow the version of another, by that other.
    ties: dict[str, list[str]]


def _docker(what: str, argv: Sequence[str], seconds: float, access: str) -> None:
    done = run(["docker", *argv], seconds, {"DOCKER_CONFIG": access})
    if not done.ok:
        remedy = "Check Docker on metax_offline_maker, and metax_offline_system_image."
        raise Refusal(f"{what} failed: {tail(done.output, 1) or done.trouble}", remedy)


def _settings(system: System, access: str, download: Callable[[str], bytes]) -> dict[str, bytes]:
    """A system's image may have no certificates, so it gets this host's."""
    bundles = [ssl.get_default_verify_paths().cafile, f"{access}/ca"]
    files = {CERTIFICATES: "\n".join(read_text(path) or "" for path in bundles if path).encode()}
    for repository in system.repositories:
        files.update(repository_files(repository, download))
    return files


@contextmanager
def collector(
    system: System, folder: Path, access: str, seconds: tuple[int, int], download: Callable[[str], bytes]
) -> Iterator[Collector]:
    """`seconds` are for all the work, and for one refresh."""
    name = f"metax-collect-{digest(str(folder))}"
    folder.mkdir(parents=True, exist_ok=True)
    # A run that was killed may have left it.
    run(["docker", "rm", "--force", name], 120)
    mounts = ["--security-opt=label=disable", f"--volume={folder}:{OUT}", f"--volume={access}:{ACCESS}:ro"]
    start = ["run", "--detach", "--rm", "--network=host", f"--name={name}", *mounts, "--entrypoint=sleep"]
    _docker(f"Starting {system.image}", [*start, system.image, str(seconds[0])], seconds[0], access)
    try:
        with tempfile.TemporaryDirectory() as root:
            for path, content in _settings(system, access, download).items():
                write_atomically(root + path, content)
            for top in Path(root).iterdir():
                _docker(f"Preparing {system.image}", ["cp", str(top), f"{name}:/"], 120, access)
        manager = COLLECTORS[system.manager](name, *seconds)
        manager.prepare(system.sources, system.release)
        trouble = manager.refresh(None, None)
        if trouble:
            cause = f"A repository cannot be used in {system.image}: {trouble}"
            raise Refusal(cause, "Correct its address, or name the system's repositories in metax_os_sources.")
        yield manager
    finally:
        run(["docker", "rm", "--force", name], 120)


def _drivers(manager: Collector, need: Need) -> list[str]:
    """The wanted release, the one before it, and the installed one, which is the way back."""
    offered = manager.versions(DRIVER) if need.driver else []
    wanted = newest_of_release(offered, need.driver or "")
    if need.driver and not wanted and need.driver != need.installed:
        cause = f"{DRIVER} {need.driver} is not on offer (found: {', '.join(offered) or 'none'})"
        raise Refusal(cause, "Correct metax_driver_version, or give metax_driver_files.")
    before = max((item for item in offered if numbers(item)[:4] < numbers(wanted or "")[:4]), key=numbers, default=None)
    installed = newest_of_release(offered, need.installed) if need.installed else None
    return sorted({item for item in (wanted, before, installed) if item})


def _transaction(manager: Collector, packages: list[Package]) -> list[str]:
    packages = [item for item in packages if not item.optional or manager.versions(item.name)]
    for item in packages:
        if not manager.versions(item.name) and manager.weigh([item.name]) is None:
            raise Refusal(f"{item.name} is not on offer", f"{item.remedy} metax_os_sources names the repositories.")
    return [spec for item in packages for spec in specs_of(manager, item)]


class Choice:
    """The transactions that serve a system's nodes, and the size of each file in them."""

    def __init__(self, manager: Collector, system: System) -> None:
        self.transactions: list[list[str]] = []
        self.sizes: dict[str, int] = {}
        self.offer: dict[str, set[str]] = {"kernels": {need.kernel for need in system.needs}, "drivers": set()}
        for need in system.needs:
            base, drivers = _transaction(manager, need.packages), _drivers(manager, need)
            self.offer["drivers"].update(drivers)
            for specs in [base + manager.pinned(DRIVER, release) for release in drivers] or [base]:
                if not self._add(manager, specs):
                    raise Refusal(
                        f"{', '.join(specs)} cannot be installed together", "Check the repositories.", manager.said
                    )
        self._follow_ties(manager, system.ties)

    def _add(self, manager: Collector, specs: list[str]) -> bool:
        sizes = {} if specs in self.transactions else manager.weigh(specs)
        if sizes and not set(sizes) <= set(self.sizes):
            self.transactions.append(specs)
            self.sizes.update(sizes)
        return sizes is not None

    def _follow_ties(self, manager: Collector, ties: dict[str, list[str]]) -> None:
        """A newer libc6 can be installed only with the libc6-i386 that goes with it, on a node that has one."""
        tried: set[str] = set()
        while True:
            names = set(map(manager.name_of, self.sizes))
            tied = {other for name in names for other in ties.get(name, [])} - names - tried
            if not tied:
                return
            tried |= tied
            for name in sorted(tied):
                if not re.match(NEVER_FOLLOW, name):
                    self._add(manager, [name])


def collect(manager: Collector, choice: Choice, folder: Path) -> dict[str, list[str]]:
    """Adds to what the folder holds. Returns what it is then good for."""
    before = set(folder.glob(manager.PATTERN))
    for specs in choice.transactions:
        done = manager.save(specs)
        if not done.ok:
            raise Refusal(f"Fetching packages failed: {tail(done.output, 1)}", "A rerun goes on where this stopped.")
    old = json.loads(read_text(folder / OFFER) or "{}")
    offer = {key: sorted({*old.get(key, []), *values}) for key, values in choice.offer.items()}
    manager.finish(reindex=offer != old or before != set(folder.glob(manager.PATTERN)) or not manager.has_index(folder))
    if offer != old:
        write_atomically(folder / OFFER, json.dumps(offer).encode())
    return offer
