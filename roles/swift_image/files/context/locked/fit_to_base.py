"""Fits a lock to a base image that we cannot see. Arguments: the lock, and the recipe's constraints.

What the base has may be the vendor's work, whatever its version looks like. So its entry becomes a ceiling: the package
stays as it is, and if something needs a newer one, that is the lock's. What the recipe forbids goes anyway, so there
the entry stays.
"""

from __future__ import annotations

import sys
from importlib import metadata
from pathlib import Path

from pip._vendor.packaging.requirements import Requirement
from pip._vendor.packaging.utils import canonicalize_name
from pip._vendor.packaging.version import InvalidVersion, Version


def fitted(line: str, constraints: list[Requirement]) -> str:
    name, _equals, locked = line.partition("==")
    if "#" in line:
        return line
    try:
        has = Version(metadata.version(name))
    except metadata.PackageNotFoundError:
        return line
    except InvalidVersion:
        return f"# released {line}"
    own = [item.specifier for item in constraints if canonicalize_name(item.name) == name]
    allowed = all(specifier.contains(has, prereleases=True) for specifier in own)
    return f"{name}<={max(Version(locked), has).public}" if allowed else line


if __name__ == "__main__":
    lock, held = Path(sys.argv[1]), list(map(Requirement, sys.argv[2:]))
    lock.write_text("".join(f"{fitted(line, held)}\n" for line in lock.read_text().splitlines()))
