"""Which release of the driver is installed."""

from __future__ import annotations

from typing import Mapping

from .._base import _state
from .._packages._installed import installed_versions

PACKAGE = "metax-driver"


def installed(module_version: str | None, packages: Mapping[str, str] | None = None) -> str | None:
    """`packages` is the package database's answer about PACKAGE, where the caller has it already."""
    record = _state.load("driver")
    # A .run file may register no package, so our record counts while the module is the one it was made for.
    if module_version and record.get("module") == module_version:
        return str(record["release"])
    return (installed_versions([PACKAGE]) if packages is None else packages).get(PACKAGE)
