"""Rolling work and quarantine with real Slurm. The hosts have full names, and Slurm calls each in another way."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from lab.waiting import wait_for
from tests.support import cluster
from tests.support.cluster import slurm
from tests.support.fleet import faults, inspect, play, run, sh
from tests.support.jobs import train
from tests.support.monitor import is_quarantined, metrics, tick, wait_for_metric
from tests.support.releases import new_release

ALL = ONE, TWO, THREE = tuple(f"m{number}.lab.example" for number in (1, 2, 3))
WORK = "gpufleet.metax: being changed"


def note_in(path):
    """A hook that writes down what Slurm says of all nodes."""
    return ["sh", "-c", f"sinfo -h -N -o '%N|%T|%E' >{path}"]


def drained():
    return [name for name, (state, _reason) in slurm().items() if state.startswith("drain")]


def test_a_rollout_defers_a_job_drains_an_idle_node_and_keeps_an_administrators_drain():
    job = cluster.submit(ONE)
    cluster.update(THREE, "state=drain reason='fan 3, do not resume'")
    before = {name: inspect(name, "swift")["Id"] for name in ALL}
    outcome = play("rollout", metax_rollout_after_command=note_in("/run/seen"), **new_release())
    assert outcome.states == {ONE: "deferred", TWO: "ok", THREE: "ok"}
    assert (f"Slurm runs job {job}" in outcome.rows[ONE].text, "fan 3" in outcome.rows[THREE].text) == (True, True)
    assert [inspect(name, "swift")["Id"] != before[name] for name in ALL] == [False, True, True]
    assert f"rack1-b|drained|{WORK}" in sh(TWO, "cat /run/seen")
    assert [state for state, _reason in slurm().values()] == ["mixed", "idle", "drained"]
    assert (slurm()[THREE][1], cluster.job_state(job)) == ("fan 3, do not resume", "RUNNING")


def test_a_drain_that_an_administrator_takes_over_during_the_work_stays():
    taking = ["scontrol", "update", "nodename=rack1-b", "state=drain", f"reason={WORK}; and I need it afterwards"]
    outcome = play("maintain", f"--limit={TWO},{THREE}", metax_maintain_command=taking)
    assert (outcome.code, drained(), "afterwards" in slurm()[TWO][1]) == (0, [TWO], True)


def test_a_node_that_has_rebooted_within_our_drain_is_resumed():
    """With -b, slurmd reports a reboot. Without a drain, Slurm would take the node down for it."""
    rebooting = """booted() { scontrol show node rack1-b | grep -o 'BootTime=[^ ]*'; }; before=$(booted)
        systemctl stop slurmd; sleep 3; systemd-run --unit=rebooted slurmd -D -b -N rack1-b
        while [ "$(booted)" = "$before" ]; do sleep 1; done"""
    task = {"metax_maintain_command": ["sh", "-c", rebooting], "metax_maintain_timeout": 60}
    outcome = play("maintain", f"--limit={TWO}", **task)
    sh(TWO, "systemctl stop rebooted; systemctl start slurmd")
    assert (outcome.states, slurm()[TWO][0]) == ({TWO: "ok"}, "idle")


def test_a_slurm_that_does_not_answer_is_unknown():
    sh(ONE, "systemctl stop slurmctld")
    outcome = play("rollout", f"--limit={TWO}", **new_release())
    assert (outcome.states, "unknown: Slurm's squeue failed" in outcome.rows[TWO].text) == ({TWO: "deferred"}, True)
    with faults(TWO, "link-down"):
        wait_for_metric(TWO, 'metax_node_quarantine_drain{state="unknown"}', seconds=180)
    assert metrics(TWO)['metax_node_gate{state="unknown"}'] == 1
    sh(ONE, "systemctl start slurmctld")
    wait_for("the drain that was owed", lambda: drained() == [TWO], 120)


def test_a_faulty_node_is_drained_while_its_job_runs_on_and_stays_so_until_a_person_clears_it():
    job = cluster.submit(THREE)
    with faults(THREE, "link-down"):
        wait_for("the drain", lambda: drained() == [THREE], 60)
        assert (slurm()[THREE][0], "quarantine: 0000:5b:00.0" in slurm()[THREE][1]) == ("draining", True)
        refused = play("unquarantine", f"--limit={THREE}")
        assert (refused.states[THREE], "health is unhealthy" in refused.rows[THREE].text) == ("failed", True)
    assert (tick(THREE, 3)['metax_node_health{status="healthy"}'], cluster.job_state(job)) == (1, "RUNNING")
    sh(ONE, f"scancel {job}")
    wait_for("the job's end", lambda: slurm()[THREE][0] == "drained", 60)

    assert play("rollout", f"--limit={THREE}", **new_release()).states == {THREE: "ok"}
    assert (play("unhold").code, drained(), "quarantine" in slurm()[THREE][1]) == (0, [THREE], True)
    assert "quarantined by the monitor" in train("run", f"--limit={THREE}", args={"max_steps": 1}).rows[THREE].text
    shown = play("status", f"--limit={THREE}").rows[THREE].text
    assert [part for part in ("began: 0000:5b", "ended: 0000:5b", "drained in Slurm") if part not in shown] == []
    assert (play("unquarantine").code, drained(), is_quarantined(THREE)) == (0, [], False)


def test_a_quarantine_neither_takes_nor_lifts_an_administrators_drain():
    cluster.update(TWO, "state=drain reason=mine")
    with faults(TWO, "hot"):
        wait_for_metric(TWO, 'metax_node_quarantine_drain{state="foreign"}')
    assert (play("unquarantine").code, is_quarantined(TWO), slurm()[TWO]) == (0, False, ("drained", "mine"))


def test_with_every_node_faulty_at_the_same_moment_the_cap_holds():
    for name in ALL:
        sh(name, "systemctl stop metax-monitor.timer metax-monitor.service")
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        for name in ALL:
            stack.enter_context(faults(name, "hot"))
        for _round in range(6):
            list(pool.map(tick, ALL))
            assert len(drained()) <= 1
        capped = [name for name in ALL if metrics(name).get('metax_node_quarantine_drain{state="capped"}')]
        assert (len(drained()), len(capped), all(map(is_quarantined, ALL))) == (1, 2, True)

        run("--tags=monitor", metax_quarantine_max_share="100%", metax_quarantine_max_nodes=2)
        list(pool.map(lambda name: tick(name, 2), ALL))
        assert len(drained()) == 2
    assert (play("unquarantine").code, drained()) == (0, [])
