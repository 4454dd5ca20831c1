"""Fits a lock to a base image that we cannot see. Argument: the lock.

What the base has may be the vendor's work, whatever its version looks like. So its entry becomes a ceiling: the package
stays as it is, and if something needs a newer one, that is the lock's.
"""

from __future__ import annotations

import sys
from importlib import metadata
from pathlib import Path

from pip._vendor.packaging.version import InvalidVersion, Version


def fitted(line: str) -> str:
    name, _equals, locked = line.partition("==")
    if "#" in line:
        return line
    try:
        return f"{name}<={max(Version(locked), Version(metadata.version(name))).public}"
    except metadata.PackageNotFoundError:
        return line
    except InvalidVersion:
        return f"# released {line}"


if __name__ == "__main__":
    lock = Path(sys.argv[1])
    lock.write_text("".join(f"{fitted(line)}\n" for line in lock.read_text().splitlines()))
