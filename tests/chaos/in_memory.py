"""The campaign on a node in memory. One node goes through several rounds, and a round may meet several faults."""

import random
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path

import pytest

from plugins.module_utils._docker import _labels
from tests.chaos import promises
from tests.chaos.promises import BrokenPromise, Goal, Truth
from tests.support.memory_node import DEFAULTS, MODULES, MemoryNode

ROUNDS_PER_NODE = 8
DRIVERS = {module: release for release, module in MODULES.items()}
STATES = {"passed": "ok"}


def second_operator(node):
    candidate = node.create(f"rival{len(node.engine.boxes)}")
    node.switch(candidate.labels[_labels.RELEASE], lease={"owner": "night shift"})
    node.run("prune", lease={"owner": "night shift"})


def power_cut(node):
    node.end_jobs()
    node.cut_the_power()


# One that returns False has not struck.
FAULTS = {
    "killed worker": MemoryNode.kill,
    "power cut": power_cut,
    "stopped Docker": lambda node: setattr(node, "docker", "stopped"),
    "frozen Docker": lambda node: setattr(node, "docker", "frozen"),
    "full disk": lambda node: setattr(node, "disk_is_full", True),
    "second operator": lambda node: node.holds_lock() and second_operator(node),
    "job in the container": lambda node: bool(node.start_job()),
    "job on the host": MemoryNode.start_job_on_the_host,
    "sick GPU": lambda node: setattr(node, "sick", True),
}


class Campaign:
    def __init__(self, node, dice, struck):
        self.node, self.dice, self.struck = node, dice, struck
        self.markers, self.numbers, self.story = {}, count(), []
        node.converge(policy=dice.choice(["unless-stopped", "on-failure"]))
        self.now, self.previous = Goal("old", "3.8.0"), None

    def truth(self):
        node, box = self.node, self.node.box("swift")
        return Truth(
            release=node.release if box and box.status == "running" else None,
            driver=DRIVERS.get(node.loaded),
            running=[item.name for item in node.engine.boxes.values() if item.running],
            drained=node.drained,
            unfit_hand_backs=node.unproven_hand_backs,
            dead_jobs=list(map(str, node.dead_jobs())),
            lost_markers=[path for path, identity in self.markers.items() if identity not in node.engine.boxes],
        )

    def _settle(self):
        record = self.node.look("releases", name="swift")
        return self.node.run("recover") if record and (record["cut_off"] or record["unproven"]) else None

    def _roll_out(self, release):
        """As the role does it: settle, create, and then launch or switch."""
        node = self.node
        self._settle()
        if not any(box.labels[_labels.RELEASE] == release for box in node.engine.boxes.values()):
            node.create(release, policy=self.dice.choice(["unless-stopped", "on-failure"]))
        if node.box("swift") and node.release != release:
            return node.switch(release)
        return node.run("launch", candidate=f"swift-{release}")

    def _roll_back(self):
        self._settle()
        self.node.run("mark", reject=[self.now.release])
        done = self.node.run("rollback")
        rejected = (self.node.look("releases", name="swift") or {}).get("rejected", [])
        if self.now.release not in rejected:
            return None
        return self._settle() or done if done and done["outcome"] == "passed" else done

    def _choose(self):
        """A piece of work, and where it leads."""
        kind = self.dice.choice(
            ["rollout"] * 3 + ["bad rollout", "prune", "driver"] + ["rollback"] * 2 * bool(self.previous)
        )
        release, now = f"r{next(self.numbers)}", self.now
        if kind == "prune":
            return kind, lambda: self.node.run("prune"), now
        if kind == "rollback":
            return kind, self._roll_back, Goal(self.previous, now.driver)
        if kind == "driver":
            (other,) = set(MODULES) - {now.driver}
            driver = DEFAULTS["driver"] | {"version": other}
            return kind, lambda: self.node.change_driver(driver=driver), Goal(now.release, other)
        self.node.broken = {release} if kind == "bad rollout" else set()
        return kind, lambda: self._roll_out(release), Goal(release, now.driver)

    def _under_fire(self, work):
        blows = {self.dice.randrange(60): self.dice.choice(list(FAULTS)) for _ in range(self.dice.randint(1, 4))}
        points, node = count(), self.node

        def trap(moment, effect):
            fault = blows.get(next(points))
            # No look can see a GPU that fails in the instant of the hand-back.
            if fault and (fault, effect) != ("sick GPU", "after"):
                self.story.append(f"{fault} {moment} {effect}")
                self.struck[fault] += 1
                if FAULTS[fault](node) is False:
                    self.struck[fault] -= 1
                    self.story.pop()

        node.trap = trap
        done = work()
        node.trap = lambda *_: None
        return self._state(done)

    def _state(self, done):
        self.story.append(f"-> {done['outcome']}: {done['msg']}" if done else "-> no answer")
        return done and STATES.get(done["outcome"], done["outcome"])

    def play_round(self):
        node, (kind, work, wanted) = self.node, self._choose()
        self.story.append(f"{kind} to {wanted}")
        node.disturbed = False
        if self.dice.random() < 0.5:
            path = f"/root/marker-{next(self.numbers)}"
            node.box("swift").files[path], self.markers[path] = "1", node.box("swift").id
        if self.dice.random() < 0.15:
            node.start_job()
        state = self._under_fire(work)
        promises.nothing_is_lost(self.truth())
        promises.the_row_is_true(state, self.truth(), self.now, wanted)
        # Somebody tries again too soon.
        self._under_fire(work) if state != "ok" else None
        promises.nothing_is_lost(self.truth())

        node.end_jobs()
        node.docker, node.disk_is_full, node.sick, node.broken = "running", False, False, set()
        state = self._state(work())
        if state == "reverted" and kind == "driver":
            # That run has finished a way back.
            state = self._state(work())
        promises.nothing_is_lost(self.truth())
        promises.the_rerun_converged(state, self.truth(), wanted)
        self.previous = {"rollback": None, "prune": self.previous, "driver": self.previous}.get(kind, self.now.release)
        self.now = wanted


def run(seed, faults):
    """Gives the faults that struck, by kind."""
    struck = Counter()
    for number in count():
        with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
            campaign = Campaign(MemoryNode(Path(folder), patch), random.Random(f"{seed}/{number}"), struck)
            for _round in range(ROUNDS_PER_NODE):
                campaign.story.clear()
                try:
                    campaign.play_round()
                except BrokenPromise as broken:
                    story = "\n  ".join(campaign.story)
                    raise BrokenPromise(f"{broken}\n  {story}\nRepeat it with: make chaos SEED={seed}") from None
                if struck.total() >= faults:
                    return struck
    return struck
