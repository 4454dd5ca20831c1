"""apt and dnf in a throwaway container. It forgets what it has installed, so that they fetch every dependency."""

from __future__ import annotations

import re
import time
from pathlib import Path
from typing import Sequence

from .._base._errors import Refusal, tail
from .._base._process import Completed, run
from .._packages._package_managers import Apt, Dnf, Manager

# In the container.
OUT, ACCESS, CERTIFICATES = "/out", "/access", "/etc/gpufleet-ca.pem"
SHELL = f"export LC_ALL=C DEBIAN_FRONTEND=noninteractive; . {ACCESS}/proxy; set -e; umask 022; "
UNITS = {"": 0, "k": 10, "m": 20, "g": 30}


class Collector(Manager):
    PATTERN = INDEX = PREPARE = REINDEX = ""

    def __init__(self, container: str, timeout: int, refresh_timeout: int) -> None:
        super().__init__(timeout, refresh_timeout)
        self.container = container
        # The end of the last dry run's output.
        self.said = ""

    def _shell(self, script: str, words: Sequence[str] = (), limit: float | None = None) -> Completed:
        seconds = min(limit or self.timeout, max(self.deadline - time.monotonic(), 1))
        done = run(["docker", "exec", self.container, "sh", "-c", SHELL + script, "-", *words], seconds)
        return done._replace(stderr=f"{done.stderr}\nNo answer within {seconds:.0f} s") if done.trouble else done

    def _run(self, argv: list[str], limit: float | None = None, cwd: Path | None = None) -> Completed:
        return self._shell('exec "$@"', argv, limit)

    def _require(self, what: str, done: Completed) -> None:
        if not done.ok:
            remedy = "Check metax_offline_system_image and metax_os_sources."
            raise Refusal(f"{what} failed: {tail(done.output, 1)}", remedy, tail(done.output))

    def prepare(self, sources: Sequence[str], release: str) -> None:
        self._require("Preparing the package manager", self._shell(self.PREPARE, ["\n".join(sources), release]))

    def has_index(self, folder: Path) -> bool:
        return (folder / self.INDEX).exists()

    def finish(self, reindex: bool) -> None:
        index = self.REINDEX if reindex else ":"
        script = f"cd {OUT}; rm -rf partial lock; {index}; chmod -R a+rX .; chown -R --reference=. ."
        self._require("Writing the packages' index", self._shell(script))

    def name_of(self, file: str) -> str:
        raise NotImplementedError

    def weigh(self, specs: list[str]) -> dict[str, int] | None:
        """The size of each file that a bare system needs for these. None if they cannot be installed."""
        raise NotImplementedError

    def save(self, specs: list[str]) -> Completed:
        raise NotImplementedError


class AptCollector(Collector, Apt):
    PATTERN, INDEX = "*.deb", "Packages"
    PREPARE = f"""cd /etc/apt; rm -f apt.conf.d/docker-clean; : >/var/lib/dpkg/status
        if [ -n "$1" ]; then find sources.list.d -type f ! -name 'gpufleet-*' -delete
        printf '%s\\n' "$1" >sources.list; fi
        printf '%s\\n' 'Acquire::https::CAInfo "{CERTIFICATES}";' 'Dir::Etc::netrc "{ACCESS}/netrc";' \\
            'APT::Sandbox::User "root";' >apt.conf.d/99gpufleet"""
    REINDEX = """for deb in *.deb; do
            dpkg-deb --field "$deb"; echo "Filename: ./$deb"; stat -c 'Size: %s' "$deb"
            printf 'SHA256: %.64s\\n\\n' "$(sha256sum <"$deb")"
        done >.index; mv .index Packages"""

    def name_of(self, file: str) -> str:
        return file.partition("_")[0]

    def weigh(self, specs: list[str]) -> dict[str, int] | None:
        done = self._run([*self.GET, "--yes", "--print-uris", "install", "--", *specs])
        self.said, rows = tail(done.output, 8), re.findall(r"^'\S+' (\S+) (\d+)", done.stdout, re.MULTILINE)
        return {name: int(size) for name, size in rows} if done.ok else None

    def save(self, specs: list[str]) -> Completed:
        fetch = [*self.GET, "--yes", "--download-only", f"-oDir::Cache::archives={OUT}", "install", "--", *specs]
        return self._shell(f'mkdir -p {OUT}/partial; exec "$@"', fetch)


class DnfCollector(Collector, Dnf):
    PATTERN, INDEX = "*.rpm", "repodata/repomd.xml"
    # dkms is in EPEL. The release is otherwise read from the database.
    PREPARE = f"""mkdir -p /etc/dnf/vars; cd /etc/yum.repos.d
        [ -e /etc/dnf/vars/releasever ] || echo "$2" >/etc/dnf/vars/releasever
        grep -qs '^.main.' /etc/dnf/dnf.conf || echo '[main]' >>/etc/dnf/dnf.conf
        sed -i '/^.main./a sslcacert={CERTIFICATES}' /etc/dnf/dnf.conf
        if [ -n "$1" ]; then find . -type f ! -name 'gpufleet-*' -delete; printf '%s\\n' "$1" >site.repo
        else dnf -qy install epel-release || true; fi
        command -v createrepo_c || dnf -qy install createrepo_c
        rm -rf "$(rpm --eval %_dbpath)"/* /var/lib/dnf/history*; rpm --initdb"""
    REINDEX = "rm -rf .repodata; createrepo_c --quiet ."

    def name_of(self, file: str) -> str:
        return file.rsplit("-", 2)[0]

    def weigh(self, specs: list[str]) -> dict[str, int] | None:
        plan, output = self.simulate(specs)
        self.said = tail(output, 8)
        rows = re.findall(r"^ (\S+)\s+(\S+)\s+(?:\d+:)?(\S+)\s+\S+\s+([\d.]+) +([kKMG]?)", output, re.MULTILINE)
        sizes = {
            f"{name}-{version}.{arch}.rpm": float(size) * 2 ** UNITS[unit.lower()]
            for name, arch, version, size, unit in rows
        }
        return {name: int(size) for name, size in sizes.items()} if plan else None

    def save(self, specs: list[str]) -> Completed:
        # Only dnf 4's `install` checks signatures without installing. That of dnf 5 takes no folder.
        script = f"""if dnf --version | grep -q ^dnf5; then how='download --resolve --destdir={OUT}'
            else how='install --downloadonly --downloaddir={OUT}'; fi
            exec {" ".join(self.DNF)} --setopt=keepcache=True -y $how "$@" """
        return self._shell(script, specs)


COLLECTORS = {"apt": AptCollector, "dnf": DnfCollector}
