"""Keeps unattended upgrades off the driver's packages."""

from __future__ import annotations

import re
from pathlib import Path

from .._base._errors import Refusal, tail
from .._base._files import read_text, write_atomically
from .._base._process import run
from ._installed import managers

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


def _held_by(manager: str) -> list[str]:
    if manager == "dnf":
        return excluded(read_text(DNF_CONF) or "")
    # apt-mark would read every package list first.
    return re.findall(r"^(\S+)\s+hold$", run(["dpkg", "--get-selections"], 30).stdout, re.MULTILINE)


def held() -> list[str]:
    return [name for manager in managers() or ["dnf"] for name in _held_by(manager)]


def hold(names: list[str], manager: str) -> None:
    already = _held_by(manager)
    missing = [name for name in names if name not in already]
    if missing and manager == "apt":
        done = run(["apt-mark", "hold", "--", *missing], 300)
        if not done.ok:
            raise Refusal(f"apt-mark failed: {tail(done.output, 1)}", "Run this again when no other apt runs.")
    elif missing:
        write_atomically(DNF_CONF, with_excluded(read_text(DNF_CONF) or "", [*already, *missing]).encode())
