"""Keeps unattended upgrades off the driver's packages."""

from __future__ import annotations

import re
from pathlib import Path

from .._base._errors import Refusal, tail
from .._base._files import read_text, write_atomically
from .._base._process import run
from ._installed import managers

# The state file of the holds that we have `placed`, and of those that are `lifted` for an installer.
RECORD = "driver-holds"
# dnf's versionlock is a plugin that an offline node may lack.
DNF_CONF = Path("/etc/dnf/dnf.conf")
_EXCLUDES = re.compile(r"^\[main\].*\n(?:(?!\[).*\n)*?excludepkgs[ \t]*=(.*)", re.MULTILINE)


def excluded(conf: str) -> list[str]:
    found = _EXCLUDES.search(conf)
    return found.group(1).replace(",", " ").split() if found else []


def with_excluded(conf: str, names: list[str]) -> str:
    found, value = _EXCLUDES.search(conf), ",".join(names)
    if found:
        return conf[: found.start(1)] + value + conf[found.end(1) :]
    conf = conf if re.search(r"^\[main\]", conf, re.MULTILINE) else f"[main]\n{conf}"
    return re.sub(
        r"^\[main\].*", lambda line: f"{line.group()}\nexcludepkgs={value}", conf, count=1, flags=re.MULTILINE
    )


def _selected(states: str) -> list[str]:
    # apt-mark would read every package list first.
    return re.findall(rf"^(\S+)\s+(?:{states})$", run(["dpkg", "--get-selections"], 30).stdout, re.MULTILINE)


def held_by(manager: str) -> list[str]:
    return excluded(read_text(DNF_CONF) or "") if manager == "dnf" else _selected("hold")


def held() -> list[str]:
    return [name for manager in managers() or ["dnf"] for name in held_by(manager)]


def holdable(names: list[str], manager: str) -> list[str]:
    """apt-mark refuses a package that has gone. One that is half installed can be held."""
    return sorted(set(names) & set(_selected("install|hold"))) if names and manager == "apt" else names


def mark(names: list[str], manager: str, hold: bool) -> None:
    """Holds or releases these packages, and leaves every other hold as it is."""
    if manager == "apt":
        done = run(["apt-mark", "hold" if hold else "unhold", "--", *names], 300)
        if not done.ok:
            raise Refusal(f"apt-mark failed: {tail(done.output, 1)}", "Run this again when no other apt runs.")
    else:
        conf = read_text(DNF_CONF) or ""
        others = [name for name in excluded(conf) if name not in names]
        write_atomically(DNF_CONF, with_excluded(conf, others + names * hold).encode())
