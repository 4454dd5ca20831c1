"""apt and dnf, each call bounded in time.

Ansible's own modules cannot refresh one repository alone, have no deadline, and need bindings that a bare node lacks.
"""

from __future__ import annotations

import re
import shutil
import tempfile
import time
from dataclasses import dataclass, field
from glob import glob
from pathlib import Path
from typing import Sequence

from .._base._errors import Refusal, tail
from .._base._process import Completed, run
from .._base._state import STATE_DIR
from ._installed import dnf_program

# needrestart must only list services, or any install could restart Docker.
ENVIRONMENT = {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_MODE": "l", "NEEDRESTART_SUSPEND": "1"}
STALL_SECONDS = 20
# The node's copy of an offline bundle's packages. Beside it, not even this collection's repositories are asked.
OFFLINE_FOLDER = f"{STATE_DIR}/offline/packages"
LOCK_PAUSE_SECONDS = 3


@dataclass
class Transaction:
    installs: list[str] = field(default_factory=list)
    upgrades: list[str] = field(default_factory=list)
    removes: list[str] = field(default_factory=list)


def parse_apt_simulation(text: str) -> Transaction:
    plan = Transaction()
    for verb, name, old in re.findall(r"^(Inst|Remv) ([^\s:]+)\S*( \[)?", text, re.MULTILINE):
        (plan.removes if verb == "Remv" else plan.upgrades if old else plan.installs).append(name)
    return plan


def parse_dnf_transaction(text: str) -> Transaction:
    plan = Transaction()
    sections = {"Installing": plan.installs, "Upgrading": plan.upgrades, "Downgrading": plan.upgrades}
    current: list[str] = []
    for line in text.partition("\nTransaction Summary")[0].splitlines():
        words = line.split()
        if line.endswith(":") and not line.startswith(" "):
            title = words[0].rstrip(":")
            current = plan.removes if title == "Removing" else sections.get(title, [])
        elif words[:1] == ["replacing"] and len(words) > 1:
            # dnf 4 joins the architecture to the name. dnf 5 also says this of every upgrade's old version.
            name = re.sub(r"\.(noarch|x86_64|i686|aarch64|ppc64le|loongarch64)$", "", words[1])
            plan.removes += [name] * ([name] != current[-1:])
        elif re.match(r" \S", line):
            current.append(words[0])
    return plan


class Manager:
    OWN_FILES = ""

    def __init__(
        self, timeout: int, refresh_timeout: int, scratch: str | None = None, sources: Sequence[str] = ()
    ) -> None:
        """With `scratch`, package lists and logs go into that folder and the node's own are left alone.

        `sources` are the lines of a repository file that takes the place of all but this collection's.
        """
        self.options = self.scratch_options(scratch) if scratch else []
        self.timeout = timeout
        self.refresh_timeout = refresh_timeout
        self.deadline = time.monotonic() + timeout
        self.sources = sources
        self.takes_own_files = not any(OFFLINE_FOLDER in line for line in sources)

    def _run(self, argv: list[str], limit: float | None = None, cwd: Path | None = None) -> Completed:
        with tempfile.TemporaryDirectory() as folder:
            for own in glob(self.OWN_FILES) if self.takes_own_files else []:
                shutil.copy(own, folder)
            Path(folder, "site" + Path(self.OWN_FILES).suffix).write_text("\n".join([*self.sources, ""]), "utf-8")
            only = self.source_options(folder) if self.sources else []
            seconds = min(limit or self.timeout, max(self.deadline - time.monotonic(), 1))
            done = run([argv[0], *self.options, *only, *argv[1:]], seconds, ENVIRONMENT, cwd=cwd)
        if done.trouble == "timeout":
            return done._replace(stderr=f"{done.stderr}\nNo answer within {limit or self.timeout:g} s")
        return done

    def scratch_options(self, folder: str) -> list[str]:
        raise NotImplementedError

    def source_options(self, folder: str) -> list[str]:
        raise NotImplementedError

    def download(self, specs: list[str], folder: Path) -> Completed:
        """Saves just these packages, installed or not."""
        raise NotImplementedError

    def past_holds(self) -> None:
        """From here on, held packages are on offer too."""

    def mend(self) -> None:
        """After an installation that was cut off."""

    def refresh(self, path: str | None, name: str | None) -> str | None:
        """Refresh one repository, or with None all. Returns what went wrong, if anything."""
        raise NotImplementedError

    def versions(self, name: str) -> list[str]:
        raise NotImplementedError

    def pinned(self, name: str, version: str) -> list[str]:
        raise NotImplementedError

    def simulate(self, specs: list[str]) -> tuple[Transaction | None, str]:
        raise NotImplementedError

    def install(self, specs: list[str]) -> Completed:
        raise NotImplementedError


class Apt(Manager):
    OWN_FILES = "/etc/apt/sources.list.d/gpufleet-*.list"
    # Whether these are wanted is decided on the dry run's result.
    ANY_VERSION = ("--allow-downgrades", "--allow-change-held-packages")
    GET = (
        *("apt-get", "-q", "--no-install-recommends", f"-oAcquire::http::Timeout={STALL_SECONDS}"),
        *("-oAcquire::Retries=1", "-oDPkg::Lock::Timeout=300", "-oDPkg::Options::=--force-confold"),
    )

    def _run(self, argv: list[str], limit: float | None = None, cwd: Path | None = None) -> Completed:
        """apt itself waits for dpkg's lock alone, and its daily timer holds those of the lists and the archives."""
        end = min(self.deadline, time.monotonic() + (limit or self.timeout))
        while True:
            done = super()._run(argv, limit, cwd)
            locked = re.search(r"^E: (Could not get lock.*)", done.output, re.MULTILINE)
            if done.ok or not locked:
                return done
            if time.monotonic() + LOCK_PAUSE_SECONDS > end:
                raise Refusal(f"Another program keeps apt locked ({locked[1]})", "Run this again when it has ended.")
            time.sleep(LOCK_PAUSE_SECONDS)

    def scratch_options(self, folder: str) -> list[str]:
        return [f"-oDir::State::Lists={folder}", f"-oDir::Cache={folder}"]

    def source_options(self, folder: str) -> list[str]:
        return ["-oDir::Etc::SourceList=/dev/null", f"-oDir::Etc::SourceParts={folder}", "-oAPT::Get::List-Cleanup=0"]

    def download(self, specs: list[str], folder: Path) -> Completed:
        return self._run([*self.GET, "-oAPT::Sandbox::User=root", "download", "--", *specs], cwd=folder)

    def mend(self) -> None:
        run(["dpkg", "--configure", "--pending"], self.timeout, ENVIRONMENT)

    def refresh(self, path: str | None, name: str | None) -> str | None:
        only = [f"-oDir::Etc::SourceList={path}", "-oDir::Etc::SourceParts=-", "-oAPT::Get::List-Cleanup=0"]
        done = self._run([*self.GET, *(only if path else []), "update"], self.refresh_timeout)
        # apt-get exits 0 when it could not reach a server.
        errors = re.findall(r"^(?:E:|W: Failed to fetch|W: GPG error).*", done.output, re.MULTILINE)
        return None if done.ok and not errors else errors[0] if errors else tail(done.output, 1)

    def versions(self, name: str) -> list[str]:
        rows = [line.split("|") for line in self._run(["apt-cache", "madison", name]).stdout.splitlines()]
        return [row[1].strip() for row in rows if len(row) == 3]

    def pinned(self, name: str, version: str) -> list[str]:
        """apt takes the newest version of each dependency, so those needed in an exact one are named too."""
        specs, looked_at = [f"{name}={version}"], 0
        while looked_at < len(specs):
            shown = self._run(["apt-cache", "show", specs[looked_at]]).stdout
            looked_at += 1
            depends = ",".join(re.findall(r"^(?:Pre-)?Depends:(.*)", shown, re.MULTILINE))
            for item in depends.split(","):
                exact = re.fullmatch(r"(\S+) \(= (\S+)\)", item.strip())
                if exact and "=".join(exact.groups()) not in specs:
                    specs.append("=".join(exact.groups()))
        return specs

    def simulate(self, specs: list[str]) -> tuple[Transaction | None, str]:
        done = self._run([*self.GET, *self.ANY_VERSION, "--simulate", "install", "--", *specs])
        return parse_apt_simulation(done.stdout) if done.ok else None, done.output

    def install(self, specs: list[str]) -> Completed:
        return self._run([*self.GET, *self.ANY_VERSION, "--yes", "--no-remove", "install", "--", *specs])


class Dnf(Manager):
    OWN_FILES = "/etc/yum.repos.d/gpufleet-*.repo"
    DNF = ("dnf", "--setopt=install_weak_deps=False", f"--setopt=timeout={STALL_SECONDS}", "--setopt=retries=2")
    TOLERANT = (*DNF, "--setopt=*.skip_if_unavailable=True")

    def _run(self, argv: list[str], limit: float | None = None, cwd: Path | None = None) -> Completed:
        return super()._run([dnf_program() or argv[0], *argv[1:]], limit, cwd)

    def source_options(self, folder: str) -> list[str]:
        return [f"--setopt=reposdir={folder}"]

    def past_holds(self) -> None:
        self.options.append("--setopt=disable_excludes=main")

    def download(self, specs: list[str], folder: Path) -> Completed:
        installed = run(["rpm", "-q", "--", *specs], 30).ok
        if Path(dnf_program() or "dnf").resolve().name == "dnf5":
            needed = [] if installed else ["--resolve"]
            return self._run([*self.TOLERANT, "-y", "download", f"--destdir={folder}", *needed, *specs])
        # In dnf 4 `download` is a plugin, and `install` skips what is installed.
        fetch = [*self.TOLERANT, "-y", "--downloadonly", f"--downloaddir={folder}"]
        return self._run([*fetch, "reinstall" if installed else "install", *specs])

    def scratch_options(self, folder: str) -> list[str]:
        return [f"--setopt={name}={folder}" for name in ("cachedir", "logdir", "persistdir")]

    def refresh(self, path: str | None, name: str | None) -> str | None:
        only = [*self.DNF, f"--repo={name}", f"--setopt={name}.skip_if_unavailable=False", "--refresh"]
        done = self._run([*(only if name else self.TOLERANT), "-y", "makecache"], self.refresh_timeout)
        errors = re.findall(r"^\s*(?:- |>>> |Ignoring repositories)(.*)", done.output, re.MULTILINE)
        if done.ok and not re.search("Ignoring repositories|>>> Librepo error", done.output):
            return None
        return errors[0] if errors else tail(done.output, 1)

    def versions(self, name: str) -> list[str]:
        query = ["-q", "repoquery", "--qf", "offered %{version}-%{release}\n", name]
        return re.findall(r"^offered (\S+)", self._run([*self.TOLERANT, *query]).stdout, re.MULTILINE)

    def pinned(self, name: str, version: str) -> list[str]:
        return [f"{name}-{version}"]

    def simulate(self, specs: list[str]) -> tuple[Transaction | None, str]:
        done = self._run([*self.TOLERANT, "--assumeno", "install", *specs])
        resolved = done.ok or "\nTransaction Summary" in done.stdout
        return parse_dnf_transaction(done.stdout) if resolved else None, done.output

    def install(self, specs: list[str]) -> Completed:
        return self._run([*self.TOLERANT, "-y", "install", *specs])


MANAGERS = {"apt": Apt, "dnf": Dnf}
