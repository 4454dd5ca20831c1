"""A bad release stops, and an interrupted one is taken up again."""

from contextlib import ExitStack

import pytest

from lab import fleet
from tests.support.fleet import finish, inspect, kill, play, run, sh, start
from tests.support.releases import identity, new_release, running, runs, sprung, trap, unlocked

pytestmark = pytest.mark.usefixtures("converged")
NODES = ["n1", "n2", "n3"]
HOOKS = {
    "metax_rollout_before_command": ["sh", "-c", "echo drain $METAX_NODE >>/run/hooks"],
    "metax_rollout_after_command": ["sh", "-c", "echo resume $METAX_OUTCOME >>/run/hooks"],
}


def hooks(name):
    return sh(name, "cat /run/hooks; rm /run/hooks").splitlines()


def test_a_release_that_fails_verification_is_reverted_and_stops_the_rest():
    before = [identity(name) for name in NODES]
    outcome = play("rollout", swift_image_ref="{{ lab_images }}/not-metax:1", metax_rollout_max_failures=3, **HOOKS)
    assert (outcome.code, outcome.states) == (2, {"n1": "reverted", "n2": "halted", "n3": "halted"})
    assert "The GPU test in the container failed" in outcome.rows["n1"].text
    assert (identity("n1")[:2], identity("n2"), identity("n3")) == (before[0][:2], *before[1:])
    assert (running("n1"), hooks("n1")) == (["swift"], ["drain n1", "resume reverted"])


@pytest.mark.parametrize(("budget", "last"), [(0, "halted"), (1, "ok")])
@pytest.mark.full
def test_health_after_a_switch_counts_against_the_budget(budget, last):
    breaks_n2 = ["sh", "-c", "[ $(hostname) != n2 ] || echo ecc-uncorrectable >/dev/shm/lab-faults"]
    outcome = play(
        "rollout", swift_container_verify_command=breaks_n2, metax_rollout_max_failures=budget, **new_release()
    )
    assert (outcome.code, outcome.states) == (2, {"n1": "ok", "n2": "reverted", "n3": last})
    assert [running(name) for name in NODES] == [["swift"]] * 3


@pytest.mark.full
def test_a_canary_that_goes_unreachable_stops_the_rest_and_finishes_by_itself():
    before, release = [identity(name) for name in NODES], new_release()
    cut = "systemctl stop ssh; pkill -f 'sshd-session: ops'"
    with trap("n1", 3, "before", "wait"):
        # Without pipelining the module has a terminal, so the cut sends it a hang-up.
        process = start(playbook="playbooks/rollout.yml", ansible_pipelining=False, **release)
        sprung("n1")
        fleet.container_of("n1").exec_run(["sh", "-c", cut])
        outcome = finish(process)
        fleet.container_of("n1").exec_run(["sh", "-c", "touch /run/go; systemctl start ssh"])
        unlocked("n1")
    assert outcome.code != 0
    assert outcome.states == {"n1": "unreachable", "n2": "halted", "n3": "halted"}
    assert runs("n1", release)
    assert [identity("n2"), identity("n3")] == before[1:]


# In order: rename the old one, stop it, start the new one, two looks inside, rename the new one.
EARLY, LATE = [(1, "before"), (2, "before"), (3, "before")], [(5, "before"), (6, "before"), (6, "after")]


@pytest.mark.full
@pytest.mark.parametrize("steps", [EARLY, LATE], ids=["early", "late"])
@pytest.mark.parametrize("victim", ["node", "controller"])
def test_a_kill_at_each_step_loses_nothing_and_a_rerun_converges(steps, victim):
    release, old = new_release() | HOOKS, {name: inspect(name, "swift")["Id"] for name in NODES}
    with ExitStack() as stack:
        for name, step in zip(NODES, steps, strict=True):
            sh(name, f"docker exec swift sh -c 'echo {old[name]} >/root/notes'")
            stack.enter_context(trap(name, *step, "kill" if victim == "node" else "wait"))
        processes = {name: start("--tags=container", f"--limit={name}", **release) for name in NODES}
        for name, process in processes.items():
            sprung(name)
            if victim == "node":
                assert "was killed" in finish(process).rows[name].text
                continue
            kill(process)
            fleet.container_of(name).exec_run(["sh", "-c", "pkill -f 'sshd-session: ops'; touch /run/go"])
            unlocked(name)
    outcome = run("--tags=container", **release)
    assert (outcome.code, set(outcome.states.values())) == (0, {"ok"})
    for name in NODES:
        assert (runs(name, release), running(name), hooks(name)[-1][:6]) == (True, ["swift"], "resume")
        assert sh(name, f"docker cp {old[name]}:/root/notes - | tar -xO") == old[name]
        assert old[name] in sh(name, "grep previous /var/lib/metax-fleet/containers/swift.json")


@pytest.mark.full
def test_two_rollouts_at_once_switch_each_node_once():
    release = new_release() | HOOKS
    with trap("n1", 3, "before", "wait"):
        first = start("--tags=container", metax_operator="day shift", **release)
        sprung("n1")
        second = run("--tags=container", **release)
        sh("n1", "touch /run/go")
        first = finish(first)
    assert (second.code, second.states) == (0, {"n1": "deferred", "n2": "ok", "n3": "ok"})
    assert "locked by day shift for switch swift" in second.rows["n1"].text
    assert (first.code, set(first.states.values())) == (0, {"ok"})
    assert [hooks(name) for name in NODES] == [[f"drain {name}", "resume passed"] for name in NODES]

    release = new_release() | HOOKS
    racing = [start("--tags=container", **release) for _ in range(2)]
    assert [finish(process).code for process in racing] == [0, 0]
    assert [(runs(name, release), len(hooks(name))) for name in NODES] == [(True, 2)] * 3
