"""Moves names to new revisions or, for prune.yml, removes old ones, once `_plan_use` has run on all nodes."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._assets._store import MOUNT, name_of
from .._core._answers import Assets, Node, Probes
from .._core._outcome import WHEN_IDLE, State
from .._core._plan import Plan, operation
from .._core._run import Run
from .._core._safety import Gate, Lease
from .._core._settings import Variables
from ._plan_use import USE, Report
from ._wanted import WantedAssets


@dataclass(frozen=True)
class Settings:
    wanted: WantedAssets
    gate: Gate
    lease: Lease

    @classmethod
    def read(cls, given: Variables) -> Settings:
        return cls(given.read(WantedAssets), given.read(Gate), given.read(Lease))


def probes(settings: Settings, run: Run) -> Probes:
    return {}


def _may_share(own: Assets, other: Report | None) -> bool:
    """To a node that exports the folder it looks local, so there the word of a node that mounts one counts."""
    if not other:
        return own["shared"]
    return other["found"]["shared"] and (own["shared"] or not own["held"].keys().isdisjoint(other["found"]["held"]))


def _sharers(own: Report, run: Run) -> dict[str, Report | None]:
    reports = {host: run.reported(host, USE) for host in run.fleet()}
    return {host: report for host, report in reports.items() if _may_share(own["found"], report)} | {run.host: own}


def _obstacle(sharers: dict[str, Report | None], run: Run) -> str | None:
    for host, report in sorted(sharers.items(), key=lambda item: item[0] != run.host):
        if not report:
            return f"{host} may share the folder, and has not said whether it is idle"
        if report["use"]["obstacle"]:
            return report["use"]["obstacle"] if host == run.host else f"{host} is {report['use']['obstacle']}"
    return None


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    own: Report | None = run.reported(run.host, USE)
    if not own:
        return Plan("assets upkeep")
    found, prunes = own["found"], bool(run.order.get("prunes"))
    result = Plan("assets upkeep")
    stored = {*found["held"], *found["drafts"]}
    # Most nodes of a prune have only what they want, and need not read the whole fleet's reports.
    if not (stored - set(own["wanted"]) if prunes else stored):
        return result
    sharers = _sharers(own, run)
    reports = {host: report for host, report in sharers.items() if report}
    wanted = sorted({revision for report in reports.values() for revision in report["wanted"]})
    moving = [revision for revision in own["wanted"] if found["links"][name_of(revision)] not in (None, "", revision)]
    if not (stored - set(wanted) if prunes else moving):
        return result
    result.arguments["unasked"] = [host for host in sharers if host not in reports]
    rivals = [other for other in wanted if other not in own["wanted"] and name_of(other) in map(name_of, moving)]
    obstacle = _obstacle(sharers, run)
    if rivals and not prunes:
        obstacle = f"nodes that share the folder want different revisions of the asset {name_of(rivals[0])}"
    if obstacle:
        what = (
            "old assets stay" if prunes else f"{MOUNT}/{name_of(moving[0])} keeps its files, beside {MOUNT}/{moving[0]}"
        )
        result.tell(State.DEFERRED, f"{what}, since {obstacle}", WHEN_IDLE)
    elif found["writable"] or not any(report["found"]["writable"] for report in reports.values()):
        others = [(host, report["use"]["users"]) for host, report in reports.items() if host != run.host]
        result.arguments["step"] = operation(
            "prune_assets" if prunes else "move_assets",
            folder=settings.wanted.folder,
            revisions=wanted if prunes else moving,
            elsewhere={entry: f"{user} on {host}" for host, users in others for entry, user in users.items()},
            gate=settings.gate,
            lease=settings.lease,
        )
    return result
