"""Asks the node which package managers it has, and their databases what is installed."""

from __future__ import annotations

import re
from pathlib import Path

from .._base._errors import Refusal
from .._base._files import read_end
from .._base._process import run, which

DPKG_STATUS = Path("/var/lib/dpkg/status")
QUERIES = {
    "apt": ["dpkg-query", "-W", "-f", "${db:Status-Status} ${Package} ${Version}\n"],
    "dnf": ["rpm", "-q", "--qf", "installed %{NAME} %{VERSION}-%{RELEASE}\n"],
}


def dnf_program() -> str | None:
    return which("dnf") or which("dnf5")


def managers() -> list[str]:
    """Either family packages the other's tools. Of two, the first is the one whose database holds the system."""
    found = ["apt"] * bool(which("apt-get") and which("dpkg-query")) + ["dnf"] * bool(dnf_program())
    return found if len(found) < 2 or read_end(DPKG_STATUS, 100).strip() else found[::-1]


def ties() -> dict[str, list[str]]:
    """The installed packages that need exactly the present version of another, by that other."""
    if managers()[:1] == ["apt"]:
        lines = run(["dpkg-query", "-W", "-f", "${Package} ${Pre-Depends}, ${Depends}\n"], 60).stdout.splitlines()
        pairs = [(line.split()[0], name) for line in lines for name in re.findall(r"([^\s:]+)\S* \(= ", line)]
    else:
        listed = run(["rpm", "-qa", "--qf", "[%{=NAME} %{REQUIRENAME} %{REQUIREFLAGS:depflags}\n]"], 60).stdout
        pairs = re.findall(r"^(\S+) ([\w.+-]+)(?:\((?:x86|aarch)-64\))? =$", listed, re.MULTILINE)
    found: dict[str, list[str]] = {}
    for dependent, name in sorted(set(pairs)):
        found.setdefault(name, []).append(dependent)
    return found


def installed_versions(names: list[str]) -> dict[str, str]:
    versions: dict[str, str] = {}
    for manager in reversed(managers() or ["dnf"]):
        done = run([*QUERIES[manager], "--", *names], 30)
        if done.trouble == "timeout":
            raise Refusal("The package database did not answer", "Wait for the running package operation to end.")
        versions.update(re.findall(r"^installed (\S+) (\S+)$", done.stdout, re.MULTILINE))
    return versions
