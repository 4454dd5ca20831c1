"""Finds variables that were meant for this collection, and that Ansible would ignore in silence."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from ._settings import OPTIONS, ROOT

RESULTS = {f"{role.name}_result" for role in ROOT.glob("roles/*")}
OURS = re.compile(r"(metax|docker_host|swift_(image|container|train|assets))_")
# A name without one of our prefixes must be this much like one of ours.
LIKENESS = 0.92


def _plain(name: str) -> str:
    return re.sub(r"[-. ]", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.strip())).lower()


def misspellings(names: Iterable[str]) -> Iterator[str]:
    for name in sorted(set(map(str, names)) - set(OPTIONS) - RESULTS):
        plain = _plain(name)
        # Comparing every name of a large inventory with all of ours would cost more than the plan.
        candidates = [option for option in OPTIONS if option[0] == plain[:1]]
        for nearest in get_close_matches(plain, candidates, 1, 0 if OURS.match(plain) else LIKENESS):
            yield f"{name} is not a variable of gpufleet.metax, and has no effect. Did you mean {nearest}?"
