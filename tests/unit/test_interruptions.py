"""Each operation is killed, made to fail, and met by a new job, before and after each of its effects."""

import errno
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import pytest

from plugins.module_utils._base import _state
from plugins.module_utils._safety import _journal
from tests.support.memory_node import DEFAULTS, MODULES, URL, VERIFY, WITH_HELPER, MemoryNode

SERVER = {"url": URL, "workers": ("worker --port 1", "worker --port 2")}
SERVED = VERIFY | {"ready_url": URL}


def settle(node, verify=VERIFY):
    """What site.yml does before it plans."""
    record = node.probe("releases", name="swift")
    if record["cut_off"] or record["unproven"]:
        node.run("recover", verify=verify)


def nothing(node):
    node.create("new")


def old_and_new(node):
    node.converge()
    node.create("new")


def old_and_broken(node):
    old_and_new(node)
    node.broken.add("new")


def two_servers(node):
    node.converge(verify=SERVED, **SERVER)
    node.create("new", **SERVER)


def two_with_helpers(node):
    node.converge(**WITH_HELPER)
    node.create("new", **WITH_HELPER)


def rejected(node):
    old_and_new(node)
    node.switch("new")
    node.run("mark", reject=["new"])


def cut_off(node):
    old_and_new(node)
    node.trap = lambda *at: at == ("after", "docker start") and node.kill()
    assert node.switch("new") is None


def broken_driver(node):
    node.converge()
    node.broken.add("3.9.0")


def launch(node):
    return node.run("launch", candidate="swift-new")


def switch(node, verify=VERIFY):
    settle(node, verify)
    return node.switch("new", verify=verify)


def rollback(node):
    settle(node)
    return node.run("rollback")


def recover(node):
    return node.run("recover")


def reboot(node):
    return node.change_driver(reboot="always")


@dataclass
class Story:
    prepare: Callable
    act: Callable
    outcome: str
    release: str
    driver: str = "3.8.0"


STORIES = {
    "launch": Story(nothing, launch, "passed", "new"),
    "switch": Story(old_and_new, switch, "passed", "new"),
    "switch to a bad release": Story(old_and_broken, switch, "reverted", "old"),
    "switch of a server": Story(two_servers, lambda node: switch(node, SERVED), "passed", "new"),
    "switch with helpers": Story(two_with_helpers, switch, "passed", "new"),
    "rollback": Story(rejected, rollback, "passed", "old"),
    "recover": Story(cut_off, recover, "passed", "old"),
    "driver": Story(MemoryNode.converge, MemoryNode.change_driver, "passed", "old", "3.9.0"),
    "bad driver": Story(broken_driver, MemoryNode.change_driver, "reverted", "old"),
    "driver with a reboot": Story(MemoryNode.converge, reboot, "passed", "old", "3.9.0"),
    "bad driver with reboots": Story(broken_driver, reboot, "reverted", "old"),
}
LONG = {"bad driver", "driver with a reboot", "bad driver with reboots"}


def fail(_node):
    raise OSError(errno.EIO, "Input/output error")


BLOWS = {
    "kill": MemoryNode.kill,
    "power cut": MemoryNode.cut_the_power,
    "failure": fail,
    "job": MemoryNode.start_job,
    "job on the host": MemoryNode.start_job_on_the_host,
}


def strike(node, blow, point, act):
    """Acts, and again if a job has come. Returns the point as a list, which is empty after the last."""
    node.effects.clear()
    points, struck = count(), []

    def trap(moment, effect):
        if next(points) == point:
            struck.append(f"{moment} {effect}")
            blow(node)

    node.trap = trap
    act(node)
    node.trap = lambda *_: None
    if node.jobs:
        act(node)
    return struck


def play(node, story, blow, point):
    """Strikes at one point of the story and checks the promises. Returns that point, or None after the last."""
    story.prepare(node)
    boxes = set(node.engine.boxes)
    struck = strike(node, blow, point, story.act)
    # No look on the node can see a job that starts outside our containers after the last one before a reboot.
    unseen = blow is MemoryNode.start_job_on_the_host and struck and node.boots > 1 and is_last_moment(node, point)
    assert node.dead_jobs() == [] or unseen, struck
    node.end_jobs()

    if blow is fail and _journal.of_driver().doubt and not _journal.of_driver().entries:
        # The way back has failed too. The operator asks for the old release, as the table says.
        assert node.drained, struck
        old = DEFAULTS["driver"] | {"version": "3.8.0"}
        assert node.change_driver(driver=old, one_way=True)["outcome"] == "passed", struck
    done = story.act(node)
    if done["outcome"] != story.outcome:
        # The first rerun may have to finish a way back.
        done = story.act(node)
    assert done["outcome"] == story.outcome, (struck, done["msg"])
    assert set(node.engine.boxes) == boxes, struck
    assert [box.name for box in node.engine.boxes.values() if box.running] == ["swift"], struck
    assert (node.release, node.loaded, node.agent_runs) == (story.release, MODULES[story.driver], True), struck
    assert (node.unproven_hand_backs, node.drained) == ([], False), struck
    assert all(journal.is_settled and not journal.drained for journal in _journal.of_node()), struck
    if story.release == "new" and len(boxes) > 1:
        assert {_state.load("containers/swift")["previous"], node.box("swift").id} == boxes, struck
    return struck[0] if struck else None


def is_last_moment(node, point):
    """Whether the point lies at the request for a reboot, or at the effect on either side of it."""
    return "systemd-run" in node.effects[max(point // 2 - 1, 0) : point // 2 + 2]


def at_each_point(folder, tell):
    struck = []
    while None not in struck:
        with pytest.MonkeyPatch.context() as patch:
            struck.append(tell(MemoryNode(folder / str(len(struck)), patch), len(struck)))
    return set(struck)


@pytest.mark.parametrize("blow", BLOWS)
@pytest.mark.parametrize("story", [pytest.param(name, marks=[pytest.mark.full] * (name in LONG)) for name in STORIES])
def test_no_job_dies_nothing_is_lost_and_a_rerun_converges(story, blow, tmp_path):
    struck = at_each_point(tmp_path, lambda node, point: play(node, STORIES[story], BLOWS[blow], point))
    assert {"before docker start", "after docker start"} <= struck


def test_a_kernel_that_starts_through_a_helper_outlives_a_switch(tmp_path):
    story = STORIES["switch with helpers"]
    struck = at_each_point(tmp_path, lambda node, point: play(node, story, MemoryNode.start_kernel, point))
    assert {"after docker rename", "before docker stop", "after docker start"} <= struck


@pytest.mark.parametrize("blow", [*BLOWS.values(), MemoryNode.start_kernel], ids=[*BLOWS, "kernel"])
def test_a_retirement_spares_jobs_and_a_rerun_finishes_it(blow, tmp_path):
    def retire(node, point):
        two_with_helpers(node)
        boxes, struck = set(node.engine.boxes), strike(node, blow, point, lambda node: node.run("retire"))
        assert node.dead_jobs() == [], struck
        node.end_jobs()
        assert node.run("retire")["outcome"] == "passed", struck
        node.reboot()
        assert (set(node.engine.boxes), node.box("swift")) == (boxes, None), struck
        assert [box.name for box in node.engine.boxes.values() if box.running] == [], struck
        return struck[0] if struck else None

    assert {"after docker rename", "before docker stop"} <= at_each_point(tmp_path, retire)
