"""Decides what the swift_assets role does."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from ...module_utils._assets._store import MOUNT
from ...module_utils._base._errors import Refusal
from .._core._answers import Assets, HeldAsset, Node, Probes
from .._core._outcome import NextStep, State
from .._core._plan import Plan
from .._core._run import Run
from .._core._settings import Variables
from ._wanted import Asset, Staging, WantedAssets

# On the play's board: the revisions that a host holds.
HELD = "assets"


@dataclass(frozen=True)
class Settings:
    wanted: WantedAssets
    staging: Staging

    @classmethod
    def read(cls, given: Variables) -> Settings:
        return cls(given.read(WantedAssets), given.read(Staging))


def probes(settings: Settings, run: Run) -> Probes:
    return {"assets": settings.wanted.question(run.host)} if settings.wanted.assets else {}


def require_same(asset: Asset, content: str, hosts: Iterable[str], run: Run) -> None:
    """A branch moves, and a folder changes. A job across nodes must not find other weights on some of them."""
    for host in hosts:
        held: HeldAsset | None = (run.reported(host, HELD) or {}).get(asset.revision)
        if held and held["content"] != content:
            pin = f"To keep those files, set its revision to {held['commit']}. " * bool(held["commit"])
            cause = f"Revision {asset.pin} of the asset {asset.name} is no longer what {host} has"
            raise Refusal(cause, f"{pin}To move all nodes on, give it a new revision.")


def _remark_on_folder(asset: Asset, held: HeldAsset, result: Plan) -> None:
    from ._cache import stamp_of  # Most runs have no such asset.

    with suppress(Refusal, OSError):
        if held["stamp"] not in ("", stamp_of(asset)):
            result.note(
                f"{asset.place} has changed since {asset.name} was staged. To ship that, give the asset a new revision."
            )


def _plan_one(asset: Asset, wanted: WantedAssets, found: Assets, run: Run, result: Plan) -> None:
    held, link = found["held"].get(asset.revision), found["links"][asset.name]
    if link == "":
        cause = f"{wanted.folder}/{asset.name} exists, and this collection did not make it"
        raise Refusal(cause, "It was left alone. Move it aside, or give the asset another name.")
    if not (held and held["whole"] and link):
        what = "is not whole" if held and not held["whole"] else "is missing"
        result.add(
            "stage", [*result.arguments.get("stage", []), asset.name], f"stage the asset {asset.name}, which {what}"
        )
    if link not in (None, asset.revision) and run.order.get("keeps_names"):
        result.tell(State.PENDING, f"{MOUNT}/{asset.name} is at an old asset revision", NextStep(playbook="assets"))
    elif link not in (None, asset.revision):
        result.add("move", True, f"move {MOUNT}/{asset.name} to asset revision {asset.pin[:12]}")
    if held and asset.source == "folder":
        _remark_on_folder(asset, held, result)


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    wanted, result = settings.wanted, Plan("assets")
    if not wanted.assets:
        return result
    found = node["assets"]
    result.reports[HELD] = found["held"]
    # Shared storage may have no locks between nodes, and there one node's work serves all.
    result.arguments |= {"parallel": 1 if found["shared"] else settings.staging.parallel, "writable": found["writable"]}
    for asset in wanted.assets:
        _plan_one(asset, wanted, found, run, result)
    if any(asset.may_move and asset.name in result.arguments.get("stage", []) for asset in wanted.assets):
        result.arguments["left_out"] = [host for host in run.fleet() if host not in run.play_hosts]
    if not result.work and found["writable"] and not found["enrolled"]:
        result.add("stage", [wanted.assets[0].name], f"note that this node shares {wanted.folder}")
    if run.order.get("staged") and not found["writable"] and "stage" in result.arguments:
        cause = f"{wanted.folder} lacks {', '.join(result.arguments['stage'])}, and this node may not write there"
        raise Refusal(cause, "Run this with a node that may, or correct swift_assets_folder.")
    if not result.work:
        result.tell(State.OK, f"has {', '.join(asset.name for asset in wanted.assets)}", minor=True)
    return result
