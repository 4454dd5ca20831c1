"""A test leaves nothing behind, and gives way to any job."""

import pytest

from lab.fleet import container_of
from lab.waiting import wait_for
from tests.support import fleet
from tests.support.acceptance import accept, is_loaded, named, traces
from tests.support.fleet import finish, job, play, sh

pytestmark = pytest.mark.usefixtures("converged")
TWO = ["a1", "a2"]


def burn_in(*args):
    running = fleet.start("--limit=a1,a2", *args, playbook="playbooks/accept.yml", metax_accept_duration="20m")
    wait_for("the load", lambda: all(map(is_loaded, TWO)), 120)
    return running


def cut(name, first="true"):
    assert container_of(name).exec_run(["sh", "-c", f"{first}; pkill sshd-session"]).exit_code == 0


@pytest.mark.parametrize("kill", [fleet.kill, lambda running: running.kill()], ids=["all of it", "not its workers"])
def test_a_killed_controller_leaves_no_process_and_no_lock(kill):
    running = burn_in()
    assert "locked by" in play("status", "--limit=a1").rows["a1"].text
    kill(running)
    wait_for("the test's end", lambda: not any(map(traces, TWO)), 60)
    assert ["no longer asked" in sh(name, "tail -1 /var/lib/metax-fleet/audit.log") for name in TWO] == [True, True]


def test_the_test_gives_way_to_a_job_and_ends_with_its_own_keeper():
    running = burn_in()
    # By that session the test knows its ranks while they end.
    pids = [path.split("/")[2] for path in traces("a1") if path.endswith("environ")]
    assert set(sh("a1", f"ps -o sid= -p {','.join(pids)}").split()) in [{pid} for pid in pids]
    with job("a1"):
        sh("a2", "kill -KILL $(grep -o '/[0-9]*/' /var/lib/metax-fleet/lock.json | tr -d /)")
        wait_for("the test's end", lambda: not traces("a1") and len(traces("a2")) < 2, 30)
        outcome = finish(running)
    assert (outcome.states, "gave way" in outcome.rows["a1"].text) == ({"a1": "deferred", "a2": "failed"}, True)


def test_a_job_that_begins_after_the_first_look_is_not_loaded(tmp_path):
    answers = "test ! -e /run/asked && touch /run/asked"
    sh("a1", "rm -f /run/asked")
    outcome, results = accept(tmp_path, "--limit=a1", metax_busy_command=["sh", "-c", answers])
    assert (outcome.states, results["a1"]["measurements"]) == ({"a1": "deferred"}, 0)


def test_a_node_that_goes_silent_holds_up_no_other():
    running = fleet.start("--limit=a1,a2", playbook="playbooks/accept.yml", metax_accept_duration="20s")
    wait_for("the load", lambda: all(map(is_loaded, TWO)), 120)
    cut("a2", "systemctl stop ssh")
    assert finish(running).states == {"a1": "ok", "a2": "unreachable"}


def test_a_connection_that_comes_back_loses_no_test():
    running = fleet.start("--limit=a1", playbook="playbooks/accept.yml", metax_accept_duration="25s")
    wait_for("the load", lambda: is_loaded("a1"), 120)
    cut("a1")
    assert (finish(running).states, sh("a1", "grep -c acceptance /var/lib/metax-fleet/audit.log")) == (
        {"a1": "ok"},
        "2",
    )


def test_fewer_forks_than_nodes(tmp_path):
    outcome, results = accept(tmp_path, "--forks=2")
    assert (set(outcome.states.values()), named(results)) == ({"ok"}, {})
    assert all(result["pairs"] for result in results.values())


def test_check_mode_loads_nothing_and_no_secret_is_shown(tmp_path):
    assert play("accept", "--check", "--limit=a1").states == {"a1": "planned"}
    assert "acceptance" not in sh("a1", "cat /var/lib/metax-fleet/audit.log")
    (tmp_path / "env.yml").write_text("swift_train_env: {MACA_TOKEN: hunter22, MCCL_DEBUG: WARN}")
    outcome, results = accept(tmp_path, "--limit=a1", "-vvv", "-e", f"@{tmp_path}/env.yml")
    assert (results["a1"]["env"]["MCCL_DEBUG"], "hunter22" in outcome.output + str(results)) == ("WARN", False)
