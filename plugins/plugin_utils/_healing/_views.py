"""What nodes tell a job's supervisor, and what they are told."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypedDict

from .._core._outcome import Tested
from .._job._account import Ending, Origin, Progress
from .._job._causes import Rank
from .._job._job_verdict import Look
from .._job._training import Request

Deed = dict[str, object]


class Claim(Origin):
    hosts: list[str]
    request: Request


class Part(TypedDict):
    """A node's record of the job."""

    id: str
    attempt: int
    hosts: list[str]
    container: str
    request: Request
    origin: Origin
    running: bool
    stopped: str | None
    # What a supervisor found before it ended the ranks, and why none carries the job on.
    ended: Ending | None
    closed: dict[str, str] | None
    # What the job ran on before it lent the node, and why it has failed since. The loan holds while it is `lent`.
    loan: dict[str, Any] | None
    lent: bool


class View(TypedDict, total=False):
    """A node that does not answer has only `lost`, `said` and `sign`."""

    lost: bool
    said: str
    sign: str
    part: Part | None
    rank: Rank | None
    folder: dict[str, Any] | None
    reserved: dict[str, Any] | None
    # The reason of the node's quarantine.
    quarantine: str | None
    means: dict[str, object] | None
    # For each deed of the errand, why it was not done, or nothing.
    did: dict[str, str]
    # If it was asked for: the node's plan for a start, or why it has none, and what its health objects.
    offer: dict[str, Any] | None
    unfit: str
    sick: str | None
    # How it has done in this run's acceptance since the attempt began.
    tested: Tested


Views = Mapping[str, View]


@dataclass(frozen=True)
class Errand:
    """What one node does in a round. It always ends with a view."""

    deeds: list[Deed] = field(default_factory=list)
    offer: bool = False
    # Whether a support bundle is saved first.
    bundle: bool = False
    # It waits for so many seconds for the node's view to lose this sign.
    seconds: int = 0
    sign: str | None = None

    def plus(self, more: Deed) -> Errand:
        return replace(self, deeds=[*self.deeds, more])


def deed(name: str, **options: object) -> Deed:
    return {"deed": name, **options}


def _claim_of(part: Part) -> Claim:
    known = {key: part[key] for key in ("id", "hosts", "request", "container")}
    return {**part["origin"], **known, "number": part["attempt"]}  # type: ignore[typeddict-item]


def claims(views: Iterable[View]) -> list[Claim]:
    views = list(views)
    own = [_claim_of(part) for view in views if (part := view.get("part"))]
    return own + [folder["holder"] for view in views if (folder := view.get("folder")) and folder["holder"]]


def newest(found: Iterable[Claim]) -> Claim | None:
    return max(found, key=lambda claim: claim["number"], default=None)


def latest(known: Claim, views: Views) -> Claim:
    """The last attempt of that job."""
    return newest([*(claim for claim in claims(views.values()) if claim["id"] == known["id"]), known]) or known


@dataclass(frozen=True)
class Job:
    """One attempt, as the views of a round show it."""

    name: str
    claim: Claim
    views: Views
    now: float

    @property
    def hosts(self) -> list[str]:
        return self.claim["hosts"]

    @cached_property
    def lost(self) -> list[str]:
        return [host for host in self.hosts if self.views[host].get("lost")]

    @property
    def reached(self) -> list[str]:
        return [host for host in self.hosts if host not in self.lost]

    def part(self, host: str) -> Part | None:
        """Of any attempt of this job."""
        part = self.views.get(host, {}).get("part")
        return part if part and part["id"] == self.claim["id"] else None

    @cached_property
    def parts(self) -> dict[str, Part]:
        found = {host: self.part(host) for host in self.hosts}
        return {host: part for host, part in found.items() if part and part["attempt"] == self.claim["number"]}

    @cached_property
    def ranks(self) -> dict[str, Rank]:
        found = {host: self.views[host].get("rank") for host in self.parts}
        return {host: rank for host, rank in found.items() if rank and rank["attempt"] == self.claim["number"]}

    @property
    def looks(self) -> dict[str, Look]:
        return {
            host: Look(rank=self.ranks.get(host), lost=host in self.lost, said=self.views[host].get("said", ""))
            for host in self.hosts
        }

    @cached_property
    def folders(self) -> dict[str, dict[str, Any]]:
        """Of the nodes that see this attempt's folder."""
        found = {host: folder for host, view in self.views.items() if (folder := view.get("folder"))}
        return {
            host: folder
            for host, folder in found.items()
            if (folder["holder"] or {}).get("token") == self.claim.get("token")
            and (folder["holder"] or folder["has_results"] or host in self.parts)
        }

    @property
    def progress(self) -> Progress:
        seen = [Progress(folder["pace"], folder["run"]) for folder in self.folders.values()]
        best = max(seen, key=lambda item: (item.saved, item.step), default=Progress({}, {}))
        # The folder's log may still end with an earlier attempt's steps.
        logged = max((rank["run"]["step"] or 0 for rank in self.ranks.values()), default=0)
        return Progress(best.pace, {**best.run, "step": logged})

    def has_done(self, host: str, name: str) -> bool:
        """Whether the host's last errand had that deed, however it went."""
        return name in self.views.get(host, {}).get("did", {})

    def trouble(self, host: str, name: str) -> str:
        return self.views.get(host, {}).get("did", {}).get(name, "")

    def result(self, host: str) -> str | None:
        """The kind of its result in an acceptance."""
        tested = self.views.get(host, {}).get("tested")
        return tested["kind"] if tested else None

    def watching(self, host: str, seconds: int, *deeds: Deed) -> Errand:
        return Errand(list(deeds), seconds=seconds, sign=self.views.get(host, {}).get("sign"))
