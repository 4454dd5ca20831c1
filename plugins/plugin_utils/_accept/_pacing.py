"""Who visits which node in a round, and how long a test waits for that. Ansible may have fewer forks than nodes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

# Seconds: between two visits of a node, and for two partners to start.
PATIENCE, LONGEST_PATIENCE, WAIT = 30, 300, 20
# What one visit may add to a round, and a node that has stopped answering.
VISIT, LOST = 5, 120


class Pace(NamedTuple):
    # By each host of the play: the nodes that it visits.
    visits: dict[str, list[str]]
    # Whether each visit can stay until its test has ended.
    stays: bool
    patience: int
    wait: int
    # Between two rounds of visits that do not stay.
    pause: int


def of(nodes: Sequence[str], carriers: Sequence[str], forks: int, seconds: int) -> Pace:
    """A node outside --limit is visited by delegation. A burn-in is worth more patience than a short test."""
    wanted = set(nodes)
    visits = {host: [host] * (host in wanted) for host in carriers}
    for host in (host for host in nodes if host not in visits):
        min(visits.values(), key=len).append(host)
    waves = math.ceil(sum(map(bool, visits.values())) / forks) * max(map(len, visits.values()))
    patience, pause = min(max(PATIENCE, seconds // 60), LONGEST_PATIENCE), min(max(1, seconds // 30), PATIENCE)
    if waves == 1:
        return Pace(visits, True, patience, WAIT, 0)
    return Pace(visits, False, patience + LOST + VISIT * waves, WAIT + VISIT * waves, pause)
