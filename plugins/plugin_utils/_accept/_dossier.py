"""All that an acceptance has learnt of one node, and what the node is told to do."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypedDict

from ...module_utils._gpu._findings import fails
from .._core._answers import Health

# On the play's board: what the acceptance is about; each node's dossier, and its order until that is done.
ABOUT, DOSSIER, ORDER = "acceptance", "dossier", "order"
LOOK, LOAD, PAIR, LOOK_AGAIN = "look", "load", "pair", "look again"


class Trouble(TypedDict):
    kind: str
    stage: str
    ranks: list[int]
    said: str


class Run(TypedDict, total=False):
    """The result of load_test.py. Where that gave none, there is only `trouble`."""

    version: int
    torch: str
    env: dict[str, str]
    trouble: Trouble | None
    # By each figure's name: one value for each device, or one for the node.
    figures: dict[str, list[float]]
    # By each check's name: the devices that have failed it.
    wrong: dict[str, list[int]]
    bus_ids: list[str | None]
    digests: list[str]
    vendor: dict[str, Any] | None
    # Whether a process has outlived SIGKILL.
    stuck: bool
    # Of a pair's test.
    partner: str
    round: int


class Link(TypedDict):
    """How a job would reach the node."""

    interface: str | None
    address: str | None
    port: int
    subnet: str | None
    mtu: int | None
    env: dict[str, str]


class Dossier(TypedDict, total=False):
    image: str
    ranks: int
    link: Link
    # The playbook that would let jobs back onto the node.
    release: str | None
    before: Health
    after: Health
    ignore: list[str]
    loads: list[Run]
    pairs: list[Run]
    # The state and the reason with which the node has dropped out.
    out: tuple[str, str]


Dossiers = Mapping[str, Dossier]


class Order(TypedDict, total=False):
    do: str
    seconds: int
    pair: dict[str, object]
    partner: str
    round: int
    # Once it is handed out: its name, and the seconds that it waits for the controller and for its partner.
    token: str
    patience: int
    wait: int
    # Whether the node has taken it, when the node last answered, and why it has not since.
    started: bool
    heard: float
    said: str


def is_testable(dossier: Dossier) -> bool:
    """A GPU that is known to be sick is not loaded."""
    return "out" not in dossier and "before" in dossier and not fails(dossier["before"]["status"], "unknown")
