"""A recipe's lock: the version of each package that comes from the general index."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

# ansible-core depends on packaging, but ansible-test imports plugins without it.
with suppress(ImportError):
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

FOLDER = Path(__file__).parent / "data" / "locks"


def path(recipe: Mapping[str, object]) -> Path:
    return FOLDER / str(recipe["revision"]) / f"{recipe['line']}-{recipe['mode']}.txt"


def replaced(lock: str, requirements: Iterable[str]) -> str:
    """With a user's requirements in place of their entries. A build never releases an entry that has a comment."""
    own = {canonicalize_name(wanted.name): wanted for wanted in map(Requirement, requirements)}
    lines = []
    for line in lock.splitlines():
        name = canonicalize_name(line.partition("==")[0])
        lines.append(f"{name}{own[name].specifier}  # from swift_image_packages" if name in own else line)
    return "\n".join(lines) + "\n"
