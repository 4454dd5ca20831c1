"""The site's command within the frame, on a node in memory."""

import json
import shutil
from itertools import count

import pytest

from plugins.module_utils._base import _state
from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._gpu import _hardware
from plugins.module_utils._safety import _gate
from plugins.plugin_utils._core._settings import Variables
from plugins.plugin_utils._host import _plan_maintain
from tests.support.memory_node import MemoryNode

PATCH = {"command": ["patch", "--password=hunter2"]}


@pytest.fixture
def node(memory):
    memory.converge()
    return memory


def takes_jobs():
    return _gate.ask(_gate.Policy(_gate.Scope("swift")), _gate.Purpose.JOB).passes


def test_the_command_runs_on_a_drained_node_whose_containers_are_stopped(node):
    seen = []
    node.trap = lambda *at: at == ("before", "patch") and seen.append((node.drained, node.box("swift").running))
    done = node.maintain(**PATCH, reboot=True)
    assert (done["outcome"], done["msg"]) == ("passed", "the command has run, the node has rebooted, verified")
    assert (seen, node.boots, node.outcomes, node.unproven_hand_backs) == ([(True, False)], 2, ["passed"], [])
    assert (node.agent_runs, takes_jobs()) == (True, True)


@pytest.mark.parametrize("start", ["start_job", "start_job_on_the_host"])
def test_a_busy_node_is_left_alone(node, start):
    getattr(node, start)()
    assert (node.maintain(**PATCH, reboot=True)["outcome"], node.dead_jobs()) == ("deferred", [])
    assert {"patch", "before", "docker stop"} & set(node.effects) == set()


def test_a_job_that_starts_during_the_command_keeps_the_reboot_off_until_it_has_ended(node):
    node.trap = lambda *at: at == ("after", "patch") and node.start_job_on_the_host()
    assert (node.maintain(**PATCH, reboot=True)["outcome"], node.boots, node.drained) == ("deferred", 1, True)
    node.end_jobs()
    assert (node.maintain(**PATCH, reboot=True)["outcome"], node.effects.count("patch")) == ("passed", 1)


def test_a_failing_command_is_followed_by_no_reboot(node):
    node.codes["patch"] = 3
    done = node.maintain(**PATCH, reboot=True)
    assert (done["outcome"], "metax_maintain_command failed (3): it said no" in done["msg"]) == ("failed", True)
    assert (node.boots, node.box("swift").running, node.outcomes, node.unproven_hand_backs) == (1, True, ["failed"], [])


@pytest.mark.parametrize("again", [PATCH | {"reboot": True}, {}])
def test_a_driver_that_does_not_load_leaves_the_node_drained_until_it_is_proven(node, again):
    node.codes["modprobe"] = 1
    node.trap = lambda *at: at == ("before", "modprobe") and node.codes and shutil.rmtree(_hardware.MODULE)
    done = node.maintain(**PATCH, reboot=True)
    assert (done["outcome"], node.drained, takes_jobs()) == ("failed", True, False)
    assert ("does not load" in done["msg"], node.box("swift").running) == (True, False)
    assert "stays drained until maintain.yml has proven it" in done["msg"]
    assert "hunter2" not in json.dumps([_state.load("maintenance"), list(_state.audited())])

    del node.codes["modprobe"]
    assert (node.change_driver()["outcome"], node.drained, node.box("swift").running) == ("passed", True, False)
    assert (node.maintain(**again)["outcome"], node.drained, takes_jobs()) == ("passed", False, True)
    assert (node.effects.count("patch"), node.boots, node.unproven_hand_backs) == (1, 2, [])


@pytest.mark.parametrize(("again", "commands"), [(PATCH, 2), ({}, 1)])
def test_a_command_that_fails_and_takes_the_driver_away_starts_no_container_without_gpus(node, again, commands):
    node.codes |= {"patch": 3, "modprobe": 1}
    node.trap = lambda *at: at == ("before", "modprobe") and node.codes and shutil.rmtree(_hardware.MODULE)
    done = node.maintain(**PATCH)
    assert (done["outcome"], node.box("swift").running, node.drained, takes_jobs()) == ("failed", False, True, False)
    assert ("metax_maintain_command failed (3)" in done["msg"], "does not load" in done["msg"]) == (True, True)

    node.codes.clear()
    assert (node.maintain(**again)["outcome"], node.effects.count("patch")) == ("passed", commands)
    assert (node.box("swift").running, node.agent_runs, node.drained, takes_jobs()) == (True, True, False, True)


def test_another_command_runs_on_a_node_that_is_left_unproven(node):
    node.sick = True
    assert node.maintain(**PATCH)["outcome"] == "failed"
    node.trap = lambda *at: at == ("after", "reset") and setattr(node, "sick", False)
    assert (node.maintain(command=["reset"])["outcome"], node.drained) == ("passed", False)


def test_the_controller_is_never_rebooted(node):
    done = node.maintain(**PATCH, reboot=True, controller="boot 1")
    assert ("runs the controller" in done["msg"], "patch" in node.effects) == (True, False)


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_kill_at_any_effect_is_mended_by_the_same_call(tmp_path, moment):
    for number in count():
        with pytest.MonkeyPatch.context() as patch:
            (tmp_path / str(number)).mkdir()
            node, seen = MemoryNode(tmp_path / str(number), patch), count()
            node.converge()
            node.trap = lambda at, _name, node=node, seen=seen, due=number: (
                at == moment and next(seen) == due and node.kill()
            )
            if node.maintain(**PATCH, reboot=True):
                break
            assert node.maintain(**PATCH, reboot=True)["outcome"] == "passed"
            assert (node.box("swift").running, node.agent_runs, node.drained) == (True, True, False)
            assert (node.boots > 1, "patch" in node.effects, node.unproven_hand_backs) == (True, True, [])
    assert number > 15


def test_a_command_may_not_outlast_the_lock():
    with pytest.raises(Refusal, match="Raise metax_lock_timeout too"):
        Variables.of({"metax_maintain_timeout": 9000}).read(_plan_maintain.Settings)
