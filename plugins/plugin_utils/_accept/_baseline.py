"""The file that keeps a fleet's medians, so that a node can be judged alone."""

from __future__ import annotations

import json
import math
from pathlib import Path

from ...module_utils._base._errors import Refusal
from ...module_utils._base._files import write_atomically
from .._report._destinations import writable
from . import _ports
from ._course import Course
from ._kinds import FEWEST_NODES, Baseline
from ._pairs import NETWORK

NAME, FORMAT = "metax_accept_baseline", 1


def load(name: str | None, to_write: bool) -> Baseline:
    path = Path(name or "").expanduser()
    if not name or not path.exists():
        if name and to_write:
            writable(NAME, name)
        return {}
    try:
        document = json.loads(path.read_bytes())
        kinds = {kind: {key: float(value) for key, value in own.items()} for kind, own in document["kinds"].items()}
        if document["format"] == FORMAT and all(
            0 < value < math.inf for own in kinds.values() for value in own.values()
        ):
            return kinds
        why = f"it needs format {FORMAT}, and figures above 0"
    except (OSError, ValueError) as error:
        why = str(error)
    except (KeyError, TypeError, AttributeError):
        why = "it has no figures under the key kinds"
    raise Refusal(
        f"{NAME} names {path}, which is no baseline: {why}", "Mend it, or name a new file for accept.yml to write."
    )


def additions(course: Course, passed: set[str]) -> Baseline:
    """The kinds that it lacks. A median counts only if enough of its nodes have passed, and most."""
    groups = {
        peers.kind: (peers.dossiers, peers.medians | {_ports.SAVED: peers.ports.active})
        for peers in course.peers.values()
    }
    groups |= {fabric.kind: (fabric.dossiers, {NETWORK: fabric.median}) for fabric in course.fabrics.values()}
    found = {}
    for kind, (members, figures) in groups.items():
        count = len(passed.intersection(members))
        if kind not in course.baseline and count >= FEWEST_NODES and 2 * count > len(members):
            found[kind] = {name: value for name, value in figures.items() if value}
    return {kind: figures for kind, figures in found.items() if figures}


def extend(name: str, kinds: Baseline) -> Path:
    """What the file has stays as it is."""
    path, document = writable(NAME, name), {"format": FORMAT, "kinds": {**kinds, **load(name, True)}}
    write_atomically(path, (json.dumps(document, indent=2, sort_keys=True) + "\n").encode())
    return path
