"""Which release of the driver is installed."""

from __future__ import annotations

from typing import Any, Mapping

from .._base import _state
from .._packages._installed import installed_versions

PACKAGE = "metax-driver"


def _package(packages: Mapping[str, str] | None = None) -> str | None:
    return (installed_versions([PACKAGE]) if packages is None else packages).get(PACKAGE)


def record(release: str, module: Mapping[str, Any]) -> None:
    version = module["installed_version"]
    _state.update("driver", release=release, module=version, package=None if version else _package(), installing=None)


def installed(module: Mapping[str, Any], packages: Mapping[str, str] | None = None) -> str | None:
    """`packages` is the package database's answer about PACKAGE, where the caller has it already."""
    noted, version = _state.load("driver"), module["installed_version"]
    # A .run file may register no package, so our record counts while the module is the one it was made for.
    fits = module["installed"] and "release" in noted and noted.get("module") == version
    if fits and version:
        return str(noted["release"])
    package = _package(packages)
    # Where the module has no version, only the package can show that somebody else has changed the driver.
    return str(noted["release"]) if fits and noted.get("package") == package else package
