"""Asks the package database what is installed."""

from __future__ import annotations

import re

from .._base._errors import Refusal
from .._base._process import run, which


def installed_versions(names: list[str]) -> dict[str, str]:
    if which("dpkg-query") and which("apt-get"):
        done = run(["dpkg-query", "-W", "-f", "${db:Status-Status} ${Package} ${Version}\n", "--", *names], 30)
    else:
        done = run(["rpm", "-q", "--qf", "installed %{NAME} %{VERSION}-%{RELEASE}\n", "--", *names], 30)
    if done.trouble == "timeout":
        raise Refusal("The package database did not answer", "Wait for the running package operation to end.")
    return dict(re.findall(r"^installed (\S+) (\S+)$", done.stdout, re.MULTILINE))
