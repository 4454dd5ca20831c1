"""Whether a node may take the turn that its role has planned. Without a turn, whether a pool's member is at work."""

from __future__ import annotations

from dataclasses import dataclass

from .._core._answers import Node, Probes
from .._core._plan import Plan
from .._core._run import Run
from .._core._safety import Gate, gate_obstacle
from .._core._settings import Variables
from .._health._judging import Judging
from ._rollout import PLACE, Member


@dataclass(frozen=True)
class Settings:
    gate: Gate
    pool: str | None
    judging: Judging | None
    # What the gate is asked, besides the site's settings.
    scope: dict[str, object]

    @classmethod
    def read(cls, given: Variables) -> Settings:
        turn, name = given.run.turn, given.run.order.get("container")
        # For one of several containers, a pool waits only for those of the same name.
        scope: dict[str, object] = (
            {"container": name, "scoped": True} if name in given.entries else {"whole_node": True}
        )
        scope = {key: turn[key] for key in ("container", "gpus") if key in turn} if turn else scope
        return cls(given.read(Gate), given["metax_pool"], given.read(Judging) if turn.get("kind") else None, scope)


def probes(settings: Settings, run: Run) -> Probes:
    gate = settings.gate.question(run.turn.get("purpose", "peer"), **settings.scope)
    return {"gate": gate, **(settings.judging.probes() if settings.judging else {})}


def member(settings: Settings, node: Node, run: Run) -> Member:
    sick, busy = settings.judging.objection(node) if settings.judging else None, gate_obstacle(node["gate"])
    obstacle = None if settings.gate.forced else busy or (sick if run.turn.get("needs_health") else None)
    pool, until = None if settings.gate.forced else settings.pool, "healthy" if obstacle and not busy else "idle"
    return Member(run.host, obstacle, run.turn.get("kind"), pool, bool(sick), until)


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    found, result = member(settings, node, run), Plan("place")
    result.arguments["obstacle"] = found.obstacle
    if run.turn:
        wish = {key: run.turn[key] for key in ("purpose", "subject", "pace")}
        result.shared[PLACE] = {"member": found, "goal": run.turn.get("goal") or wish["purpose"], **wish}
    return result
