"""What an acceptance asks of one node, by that node's own settings, and what it makes of the answers."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from functools import cache

from ...module_utils._gpu import _dies
from .._core._answers import Node, Probes, Result
from .._core._outcome import State
from .._core._run import Run
from .._core._safety import Gate, Lease, gate_obstacle
from .._core._settings import ROOT, Variables
from .._health._judging import Judging
from .._job import _wiring
from . import _dossier, _runs
from ._dossier import PAIR, Dossier, Link, Order
from ._terms import Terms

CPU_RANKS = 2
# No run has so many stages that can each take the whole timeout.
STAGES = 12


@cache
def program() -> str:
    return (ROOT / "roles" / "metax_accept" / "files" / "load_test.py").read_text("utf-8")


@dataclass(frozen=True)
class Settings:
    gate: Gate
    lease: Lease
    judging: Judging
    wiring: _wiring.Wiring

    @classmethod
    def read(cls, given: Variables) -> Settings:
        gate = replace(given.read(Gate), forced=False)
        return cls(gate, given.read(Lease), given.read(Judging), given.read(_wiring.Wiring))


def probes(settings: Settings, run: Run, job: str | None) -> Probes:
    return {
        "gate": settings.gate.question("test", job=job, scoped=bool(job), whole_node=not job),
        "test_bed": {"name": settings.gate.container},
        "network": {"address": run.address},
        "quarantine": {},
        **settings.judging.probes(),
    }


def opened(settings: Settings, terms: Terms, node: Node) -> Dossier:
    health, bed = settings.judging.judge(node), node["test_bed"]
    env, dies = bed["env"] | settings.wiring.env, _dies.of_boards(health["gpus"])
    devices, route = (
        _dies.devices(bed["boards"] or list(dies), dies),
        _wiring.route(settings.wiring, env, node["network"]),
    )
    known = node["network"]["links"].get(route.interface or "", {})
    dossier = Dossier(
        image=bed["image"],
        ranks=CPU_RANKS if terms.device == "cpu" else max(1, min(devices, _dies.chosen(env) or devices)),
        link=Link(
            interface=route.interface,
            address=route.address,
            port=route.port,
            subnet=known.get("subnet"),
            mtu=known.get("mtu"),
            env=route.env,
        ),
        release="unquarantine" if node["quarantine"] else "unhold" if node["gate"]["hold"] else None,
        before=health,
        ignore=settings.judging.limits.ignore,
    )
    obstacle = gate_obstacle(node["gate"])
    return dossier | Dossier(out=(State.DEFERRED.value, obstacle)) if obstacle else dossier


def start(terms: Terms, dossier: Dossier, order: Order) -> dict[str, object]:
    """The module's option of that name. As for a job, a node that works alone gets no variables for the network."""
    own = {name: getattr(terms, name) for name in ("device", "timeout", "perf_paths", "perf_launcher")}
    own |= {"ranks": dossier["ranks"], "seconds": order["seconds"]}
    own |= {"pair": {**order["pair"], "wait": order["wait"], "token": order["token"]}} if order["do"] == PAIR else {}
    return {
        "program": program(),
        "order": own,
        "env": dossier["link"]["env"] if order["do"] == PAIR else {},
        "limit": order["seconds"] + order["wait"] + STAGES * terms.timeout,
        "patience": order["patience"],
    }


def filed(dossier: Dossier, order: Order, done: Result) -> Dossier:
    """With the module's result for a test that has ended."""
    said = done["msg"].partition("\n")[0]
    if done["outcome"] == "passed":
        result = json.loads(done["details"][0])
        run = (
            _runs.silent("setup", result["silence"]) | _dossier.Run(stuck=result["stuck"])
            if "silence" in result
            else result
        )
    elif done["outcome"] == "rebooting":
        run = _runs.silent(_runs.REBOOTED, "the node went down during the test")
    else:
        return dossier | Dossier(out=(done["outcome"], said))
    if order["do"] == PAIR:
        run |= _dossier.Run(partner=order["partner"], round=order["round"])
        return dossier | Dossier(pairs=[*dossier.get("pairs", []), run])
    return dossier | Dossier(loads=[*dossier.get("loads", []), _runs.with_vendor_figure(run)])
