"""Nodes on paper for the course of an acceptance. Their figures are near published ones, with seeded noise."""

import json
import random
from dataclasses import dataclass, field
from functools import cache

from lab.sim.faults import server_with
from plugins.plugin_utils._accept import _visit
from plugins.plugin_utils._accept._course import Course
from plugins.plugin_utils._accept._terms import Terms
from plugins.plugin_utils._accept._verdict import Verdict
from plugins.plugin_utils._core._outcome import summary
from plugins.plugin_utils._core._settings import Variables
from tests.support.modules import health_of

OF_A_GPU = {"product": 200, "memory": 1450, "host_copy": 50}
NOMINAL = OF_A_GPU | {"all_reduce": 64, "network": 40}


@cache
def health(*faults):
    return health_of(server_with(*faults))


@dataclass
class Node:
    # By a figure and a GPU, or None for all: its share of the nominal.
    speeds: dict = field(default_factory=dict)
    # What its runs have in place of the usual.
    load: dict = field(default_factory=dict)
    link: dict = field(default_factory=dict)
    image: str = "swift:4.4-fast"
    health: dict = field(default_factory=health)
    # What a call to it comes to, and after how many tests it is busy.
    calls: str = ""
    busy_after: int = 99
    tests: int = 0


def slow(share=0.85, *figures, gpu=None):
    return Node({(name, gpu): share for name in figures or NOMINAL})


class Fleet:
    def __init__(self, size, seed=0, noise=0.02, baseline=None, **variables):
        self.nodes = {f"gpu{number:02}": Node() for number in range(1, size + 1)}
        self.dice, self.noise, self.baseline = random.Random(seed), noise, baseline or {}
        self.terms = Variables.of({f"metax_accept_{name}": value for name, value in variables.items()}).read(Terms)
        self.rounds = []

    def _figure(self, node, name, gpu=None):
        share = node.speeds.get((name, gpu), node.speeds.get((name, None), 1))
        return NOMINAL[name] * share * self.dice.gauss(1, self.noise)

    def _look(self, host):
        node, number = self.nodes[host], list(self.nodes).index(host)
        link = {"interface": "eth0", "address": f"10.0.{number}", "port": 29500, "subnet": "10/8", "mtu": 9000}
        known = {"image": node.image, "ranks": 8, "release": None, "before": node.health, "ignore": []}
        return known | {"link": link | {"env": {}} | node.link}

    def _load(self, node):
        figures = {name: [self._figure(node, name, gpu) for gpu in range(8)] for name in OF_A_GPU}
        figures["all_reduce"] = [self._figure(node, "all_reduce")]
        buses = [gpu["bus_id"] for gpu in node.health["gpus"]]
        return {"figures": figures, "digests": ["same"] * 8, "bus_ids": buses} | node.load

    def _pair(self, node, other, shared):
        if node.calls or other.calls or other.tests > other.busy_after:
            kind = other.calls or "unheard"
            return {"trouble": {"kind": kind, "stage": "greet", "ranks": [], "said": ""}}
        slower = min(node, other, key=lambda item: item.speeds.get(("network", None), 1))
        figure = shared.setdefault(frozenset((id(node), id(other))), self._figure(slower, "network"))
        return {"figures": {"network": [figure]}}

    def _test(self, host, order, shared):
        node = self.nodes[host]
        if node.tests > node.busy_after:
            return {"outcome": "deferred", "msg": "busy: a job"}
        run = self._pair(node, self.nodes[order["partner"]], shared) if "partner" in order else self._load(node)
        usual = {"version": 1, "torch": "2.8.0+metax", "env": {}, "figures": {}, "wrong": {}, "trouble": None}
        return {"outcome": "passed", "msg": "", "details": [json.dumps(usual | run)]}

    def run(self):
        dossiers = {host: {} for host in self.nodes}
        while orders := Course(self.terms, dossiers, self.baseline).orders():
            self.rounds.append(next(iter(orders.values()))["do"])
            assert len(self.rounds) < 20
            shared = {}
            for host in orders:
                self.nodes[host].tests += self.rounds[-1] in ("load", "pair")
            for host, order in orders.items():
                if order["do"] == "look":
                    dossiers[host] = self._look(host)
                elif order["do"] == "look again":
                    dossiers[host]["after"] = self.nodes[host].health
                else:
                    dossiers[host] = _visit.filed(dossiers[host], order, self._test(host, order, shared))
        self.course = Course(self.terms, dossiers, self.baseline)
        self.verdicts = {host: Verdict(self.course, host) for host in dossiers}
        return self

    def given(self, **nodes):
        self.nodes |= nodes
        return self

    @property
    def named(self):
        found = {
            host: [(item["code"], item.get("gpu")) for item in own.findings] for host, own in self.verdicts.items()
        }
        return {host: list(dict.fromkeys(codes)) for host, codes in found.items() if codes}

    @property
    def rows(self):
        return {host: summary(verdict.entries(for_job=False)) for host, verdict in self.verdicts.items()}


def rack():
    return Fleet(64, noise=0.012).given(
        gpu07=slow(0.8, "product", gpu=6),
        gpu19=slow(0.85, *OF_A_GPU),
        gpu23=Node(load={"digests": ["same"] * 3 + ["other"] + ["same"] * 4}),
        gpu30=slow(0.5, "host_copy", gpu=2),
        gpu38=slow(0.935, "all_reduce"),
        gpu41=slow(0.55, "network"),
        gpu52=Node(calls="dropped"),
        gpu60=Node(busy_after=0),
    )
