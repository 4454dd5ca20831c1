"""The frame hands a node back only when it is proven, and says all that happened."""

import re
import shutil

import pytest

from plugins.module_utils._base import _state
from plugins.module_utils._driver import _driver_store
from plugins.module_utils._service import _hold
from tests.support.memory_node import DEFAULTS, SHM, URL, VERIFY
from tests.support.modules import ROOT

OLD_DRIVER = DEFAULTS["driver"] | {"version": "3.8.0"}


def lose_the_way_back(node):
    """The new driver is unhealthy, and the old one's installer then fails."""
    node.converge()
    node.broken.add("3.9.0")
    node.trap = lambda *at: at == ("after", "driver.run") and node.codes.update({"driver.run": 1})
    assert node.change_driver()["outcome"] == "failed"
    node.trap = lambda *_: None
    node.codes.clear()


def switched(node, old=VERIFY, new=VERIFY, **facts):
    node.converge(verify=old)
    node.create("new", **facts)
    assert node.switch("new", verify=new)["outcome"] == "passed"
    node.run("mark", reject=["new"])
    node.outcomes.clear()


@pytest.mark.parametrize("obstacle", ["a job", "a hook that fails"])
def test_a_second_attempt_that_is_stopped_does_not_hand_back_a_broken_node(memory, obstacle):
    lose_the_way_back(memory)
    if obstacle == "a job":
        memory.trap = lambda *at: at == ("after", "before") and memory.start_job_on_the_host()
    else:
        memory.codes["before"] = 1
    done = memory.change_driver(driver=OLD_DRIVER)
    assert (done["outcome"] in ("deferred", "failed"), "stays drained" in done["msg"]) == (True, True)
    assert (memory.drained, memory.outcomes) == (True, [])


def test_an_installer_that_fails_with_no_way_back_keeps_the_node_drained(memory):
    memory.converge()
    shutil.rmtree(_driver_store.STORE / "3.8.0")
    memory.codes["driver.run"] = 1
    done = memory.change_driver(one_way=True)
    assert (done["outcome"], "no way back" in done["msg"], memory.drained) == ("failed", True, True)


def test_a_revert_leaves_a_job_in_the_candidate_running(memory):
    memory.converge()
    memory.create("new")
    memory.trap = lambda *at: at == ("after", "docker start") and not memory.jobs and memory.start_job("swift-new")
    assert (memory.switch("new")["outcome"], memory.release) == ("deferred", "old")
    assert (len(memory.jobs), memory.dead_jobs()) == (1, [])


def test_a_driver_that_is_proven_at_last_hands_the_node_back(memory):
    lose_the_way_back(memory)
    assert memory.change_driver(driver=OLD_DRIVER)["outcome"] == "passed"
    assert (memory.drained, memory.outcomes, memory.unproven_hand_backs) == (False, ["passed"], [])


def test_a_container_that_passes_does_not_end_the_drivers_drain(memory):
    lose_the_way_back(memory)
    memory.broken.clear()
    memory.create("new")
    done = memory.switch("new")
    assert (done["outcome"], "upgrade_driver.yml" in done["msg"], memory.outcomes) == ("passed", True, [])


def test_a_driver_that_0_1_0_gave_up_on_keeps_the_node_drained(memory):
    memory.converge()
    _state.update("driver", drained=True)
    memory.create("new")
    memory.switch("new")
    assert (memory.drained, memory.outcomes) == (True, [])


def test_a_rollback_that_fails_its_checks_keeps_the_node_drained_until_it_passes(memory):
    switched(memory)
    memory.broken.add("old")
    assert (memory.run("rollback")["outcome"], memory.release, memory.outcomes) == ("failed", "old", [])
    assert memory.probe("releases", name="swift")["unproven"].startswith("The GPU test in the container failed")
    assert (memory.run("recover")["outcome"], memory.drained) == ("failed", True)
    memory.broken.clear()
    assert (memory.run("recover")["outcome"], memory.outcomes) == ("passed", ["recovered"])


def test_an_old_driver_that_is_back_but_unhealthy_is_not_handed_back(memory):
    memory.converge()
    memory.trap = lambda *at: at == ("after", "driver.run") and setattr(memory, "sick", True)
    done = memory.change_driver()
    assert (done["outcome"], "not proven" in done["msg"], memory.outcomes) == ("failed", True, [])


def test_a_hook_that_fails_hides_no_revert(memory):
    memory.converge()
    memory.create("new")
    memory.broken.add("new")
    memory.codes["after"] = 1
    done = memory.switch("new")
    assert (done["outcome"], done["changed"]) == ("failed", True)
    assert re.match(r".*the old container runs again.*metax_rollout_after_command failed", done["msg"])


@pytest.mark.parametrize(
    ("setting", "container"),
    [
        ({"shm_bytes": 2 * SHM}, {"shm_bytes": 2 * SHM}),
        ({"ready_url": URL}, {"url": URL}),
        ({"command": ["new-test"]}, {}),
    ],
    ids=["shm", "ready URL", "verify command"],
)
def test_a_rollback_verifies_the_old_container_by_its_own_settings(memory, setting, container):
    program = memory.engine.program
    memory.engine.program = lambda box, argv: (
        (int("new" not in box.labels.values()), "") if argv == ["new-test"] else program(box, argv)
    )
    switched(memory, new=VERIFY | setting, **container)
    assert (memory.run("rollback", verify=VERIFY | setting)["outcome"], memory.release) == ("passed", "old")


def test_a_container_of_0_1_0_is_verified_by_what_it_shows(memory):
    bigger = VERIFY | {"shm_bytes": 2 * SHM, "ready_url": URL}
    switched(memory, new=bigger, shm_bytes=2 * SHM, url=URL)
    for identity in memory.engine.boxes:
        _state.remove(_state.of_proof(identity))
    assert memory.run("rollback", verify=bigger)["outcome"] == "passed"


def test_a_hold_defers_a_switch_before_the_node_is_drained(memory):
    memory.converge()
    memory.create("new")
    _hold.place("ops", "a new riser", dry=False)
    assert (memory.switch("new")["outcome"], "before" in memory.commands) == ("deferred", False)


def test_only_the_journal_names_its_keys():
    sources = (ROOT / "plugins/module_utils").rglob("*.py")
    touching = re.compile(r"\b(?:unfinished|drained)=|(?:get\(|\[)\"(?:unfinished|drained)\"")
    assert [path.name for path in sources if touching.search(path.read_text())] == ["_journal.py"]
