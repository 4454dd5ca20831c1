"""The campaign on the lab. In a round each node runs the same playbook on its own, and meets a fault of its own."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from lab.waiting import wait_for
from tests.chaos import promises
from tests.chaos.lab_node import SITE, LabNode
from tests.chaos.promises import BrokenPromise, Goal
from tests.support import fleet, hosts, stages

INVENTORY = fleet.ROOT / "tests/chaos/inventory"
# How many changes to containers the work makes, at which a fault can strike.
STEPS = {"rollout": 6, "site": 6, "bad rollout": 6, "rollback": 6, "upgrade_driver": 4, "prune": 1}
FAULTS = ["killed controller", "killed worker", "cut connection", "power cut", "stopped Docker", "frozen Docker"]
FAULTS += ["full disk", "second operator", "job at the worst moment", "sick GPU"]
# These need the work to be under way on the node.
AT_A_STEP = ("killed worker", "second operator", "job at the worst moment")


@dataclass(frozen=True)
class Work:
    kind: str
    goal: Goal

    def start(self, *names, **more):
        env = {"RELEASE": self.goal.release} | ({"BROKEN": "1"} if self.kind == "bad rollout" else {})
        settings = {"swift_container_env": env, "metax_driver_parameters": {"pri_mem_sz": self.goal.driver}}
        playbook = f"playbooks/{self.kind.removeprefix('bad ')}.yml"
        return fleet.start(f"--limit={','.join(names)}", playbook=playbook, **SITE | settings | more)


@dataclass(frozen=True)
class Blow:
    fault: str
    # Before or after which change to a container, or else how many seconds into the run.
    step: tuple[int, str] | None
    delay: float
    busy: bool
    marks: bool

    def __str__(self):
        moment = f"{self.step[1]} change {self.step[0]}" if self.step else f"after {self.delay} s"
        return f"{self.fault} {'at the drain' if self.fault == 'sick GPU' else moment}" + ", beside a job" * self.busy

    @classmethod
    def draw(cls, dice, work):
        fault, delay = dice.choice(FAULTS), round(dice.uniform(1, 6), 1)
        step = dice.randint(1, STEPS[work.kind]), dice.choice(["before", "after"])
        busy = fault not in (*AT_A_STEP, "sick GPU") and dice.random() < 0.3
        if fault == "job at the worst moment":
            step = 1, "before"
        return cls(fault, None if busy or fault == "sick GPU" else step, delay, busy, dice.random() < 0.5)


@dataclass
class Attack:
    """One node's part of a round."""

    node: LabNode
    work: Work
    blow: Blow
    # What mends the fault.
    mending: ExitStack = field(default_factory=ExitStack)

    def _is_due(self, process):
        if self.blow.step:
            return self.node.is_trapped()
        return time.monotonic() - process.started > self.blow.delay

    def _strike(self, process):
        """False if there was nothing to hit."""
        node, name = self.node, self.node.name
        strikes = {
            "killed controller": lambda: fleet.kill(process),
            "killed worker": node.kill_worker,
            "cut connection": lambda: bool(hosts.on_console(name, "pkill -KILL -x sshd-session")),
            "power cut": node.cut_power,
            "stopped Docker": lambda: self.mending.enter_context(hosts.stopped_docker(name)),
            "frozen Docker": lambda: self.mending.enter_context(hosts.frozen_docker(name)),
            "full disk": lambda: self.fill(),
            "second operator": self._rival,
            "job at the worst moment": node.start_job,
            "sick GPU": lambda: None,
        }
        return strikes[self.blow.fault]() is not False

    def _rival(self):
        rival = Work("rollout", replace(self.work.goal, release="rival")).start(self.node.name, metax_operator="rival")
        state = self._row(rival)
        if state not in ("deferred", "failed"):
            raise BrokenPromise(f"a second operator went on beside the first: {state}")

    def _row(self, process):
        outcome = fleet.finish(process, quiet=True)
        self.node.log.append(outcome.output)
        return outcome.states[self.node.name] if outcome.code >= 0 else None

    def carry_out(self):
        """Gives the node's row, or None without a table, and whether the fault struck."""
        node, blow, struck = self.node, self.blow, False
        node.prepare(blow.marks, blow.busy, blow.fault == "sick GPU")
        with self.mending, node.trap(blow.step):
            if blow.fault == "full disk":
                self.fill = self.mending.enter_context(hosts.full_disk(node.name, "/var/lib/metax-fleet", later=True))
            process = self.work.start(node.name)
            wait_for("the moment", lambda: process.poll() is not None or self._is_due(process), 300)
            struck = process.poll() is None and self._strike(process)
            node.release_trap()
            state = self._row(process)
            node.await_worker()
        return state, node.is_sick() if blow.fault == "sick GPU" else struck


def _next_work(dice, number, now, previous):
    kind = dice.choice(
        ["rollout", "rollout", "site", "bad rollout", "upgrade_driver", "prune"] + ["rollback"] * 2 * bool(previous)
    )
    changes = {"prune": {}, "rollback": {"release": previous}, "upgrade_driver": {"driver": str(24 - int(now.driver))}}
    return Work(kind, replace(now, **changes.get(kind, {"release": f"r{number}"})))


def _rerun(nodes, work):
    """A bad release is mended first."""
    work = replace(work, kind=work.kind.removeprefix("bad "))
    for _attempt in range(2):
        outcome = fleet.finish(work.start(*(node.name for node in nodes)), quiet=True)
        for node in nodes:
            node.log.append(outcome.output)
        # That run has finished the way back of a driver change.
        if work.kind != "upgrade_driver" or "reverted" not in outcome.states.values():
            break
    return outcome.states


def _play_round(pool, nodes, work, blows, now, struck):
    attacks = [Attack(node, work, blow) for node, blow in zip(nodes, blows, strict=True)]
    results = list(pool.map(Attack.carry_out, attacks))
    for attack, (state, hit), truth in zip(attacks, results, pool.map(LabNode.truth, nodes), strict=True):
        print(f"  {attack.node.name}: {attack.blow}{'' if hit else ', missed'} -> {state}", flush=True)
        struck[attack.blow.fault] += bool(hit)
        promises.nothing_is_lost(truth)
        promises.the_row_is_true(state, truth, now, work.goal)
        attack.node.mend()
    states = _rerun(nodes, work)
    for node, truth in zip(nodes, pool.map(LabNode.truth, nodes), strict=True):
        promises.nothing_is_lost(truth)
        promises.the_rerun_converged(states[node.name], truth, work.goal)


def run(seed, faults, minutes):
    """Gives the faults that struck, by kind. It ends early when the time is up."""
    stages.enter(INVENTORY)
    stages.converged()
    stages.spoil()
    dice, struck, deadline = random.Random(seed), Counter(), time.monotonic() + 60 * minutes
    nodes, now, previous = [LabNode(name) for name in fleet.nodes()], Goal("r0", "8"), None
    for kind in ("rollout", "upgrade_driver"):
        assert set(_rerun(nodes, Work(kind, now)).values()) == {"ok"}, nodes[0].log[-1]
    with ThreadPoolExecutor(len(nodes)) as pool:
        for number in range(1, 10 * faults):
            work = _next_work(dice, number, now, previous)
            print(f"Round {number}: {work.kind} to {work.goal}; {struck.total()} faults so far", flush=True)
            try:
                _play_round(pool, nodes, work, [Blow.draw(dice, work) for _node in nodes], now, struck)
            except BrokenPromise as broken:
                logs = ", ".join(node.save_log() for node in nodes)
                raise BrokenPromise(
                    f"{broken}\nThe runs' output: {logs}\nRepeat it with: make chaos SEED={seed}"
                ) from None
            if work.goal.release != now.release:
                previous = None if work.kind == "rollback" else now.release
            now = work.goal
            if struck.total() >= faults or time.monotonic() > deadline:
                break
    return struck
