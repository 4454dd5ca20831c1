"""What real playbooks tell the chats."""

import json
import shutil

import pytest

from tests.support import chats, stages, timers
from tests.support.fleet import ROOT, faults, paste, play
from tests.support.jobs import failing, train
from tests.support.releases import new_release

ONE, TWO, THREE = (f"m{number}.lab.example" for number in (1, 2, 3))


@pytest.fixture
def bots():
    with chats.bots() as made:
        yield made
    assert [(bot.messages, bot.refusals) for bot in made[1:]] == [(made[0].messages, [])] * 3


def lines(bots):
    return [line for text in bots[0].messages for line in text.splitlines()[1:]]


def test_the_timers_command_tells_of_a_sick_node_once(bots, tmp_path):
    with stages.at_risk(ONE):
        arguments = timers.fired(ONE, "metax-sweep", times=1, code=2)
    shutil.copytree(ROOT / "molecule/monitor/inventory", tmp_path / "inventory")
    (tmp_path / "inventory/group_vars/metax_gpu.json").write_text(json.dumps(chats.settings(bots, tmp_path / "told")))
    sweep = timers.command(tmp_path, arguments)
    with faults(TWO, "smi-empty"):
        assert [paste(sweep).code for _run in range(2)] == [2, 2]
    assert paste(sweep).code == 0
    assert lines(bots) == [f"Sick: {TWO} - unknown: smi_not_understood", f"Well again: {TWO}"]


def test_a_rollout_that_halts_and_one_that_is_done(bots, tmp_path):
    told = chats.settings(bots, tmp_path) | new_release()
    for _run in range(2):
        assert play("rollout", **told, swift_container_verify_command=["false"]).code != 0
    outcomes = [play("rollout", "-vvv", **told) for _run in range(2)]
    halted, done = lines(bots)
    assert (halted.startswith("Rollout halted: release "), f"2 halted, {ONE} failed" in halted) == (True, True)
    assert (done.startswith("Rollout done: release "), done.endswith(" - 3 changed")) == (True, True)
    assert chats.leaks(bots, outcomes[0].output) == []


def test_a_job_is_told_of_once_by_whichever_run_sees_it_first(bots, tmp_path):
    told, steps = chats.settings(bots, tmp_path), {"max_steps": 40, "save_steps": 5, "lab_step_seconds": 0.4}
    killed = steps | failing("kill", lab_fault_times=1)
    assert train("healed", f"--limit={TWO}", action="supervise", args=killed, **told).code == 0
    assert train("watched", f"--limit={TWO}", args=failing("exception"), **told).code != 0
    assert train("unwatched", f"--limit={THREE}", args={"max_steps": 3}).code == 0
    assert play("sweep", **told).code == 0
    assert [line.partition(" - ")[0] for line in lines(bots)] == [
        *("Job resumed: healed", "Job finished: healed"),
        *("Job failed: watched", "Job finished: unwatched"),
    ]
