"""The rows about jobs that heal: the plugin's cost, the time to resume, and the time that is kept."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lab.waiting import wait_for
from plugins.module_utils._agent._job_view import POLL_SECONDS
from tests.bench.measure import Row, timed
from tests.bench.on_the_lab import call, play
from tests.support import real_swift
from tests.support.fleet import ROOT, faults, finish, sh, start, use
from tests.support.jobs import kill_rank, steps_of, train, wait_for_step

INVENTORY = ROOT / "molecule/healing/inventory"
STEP_SECONDS = 0.2
# Two real ranks over gloo. A step ends with a collective, as one of training does, and only the plugin is timed.
RANK = f"""
import time, torch, job_callback
torch.distributed.init_process_group("gloo")
steps, spent = job_callback.Steps(0, "cpu"), 0
for step in range(1, 151):
    time.sleep({STEP_SECONDS})
    torch.distributed.barrier()
    began = time.perf_counter()
    steps.end(step)
    steps.begin()
    spent += time.perf_counter() - began
print(spent / 150)
"""


def plugin():
    python = real_swift.installed() / "bin/python"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, ".attempts").mkdir()
        env = os.environ | {"PYTHONPATH": str(ROOT / "roles/swift_train/files"), "WORLD_SIZE": "2"}
        env |= {"METAX_JOB_ATTEMPT": f"{folder}/.attempts/1", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "29611"}
        ranks = [
            subprocess.Popen(
                [python, "-B", "-c", RANK], env=env | {"RANK": rank, "LOCAL_RANK": rank}, stdout=subprocess.PIPE
            )
            for rank in "01"
        ]
        seconds = max(float(rank.communicate(timeout=300)[0].splitlines()[-1]) for rank in ranks)
    yield Row("The plugin in each step, against a step of 0.2 s", seconds * 1000, STEP_SECONDS * 1000, 0.01, "ms")


def record(node, name):
    return json.loads(sh(node, f"cat /var/lib/metax-fleet/jobs/{name}.json"))["data"]


def supervised(name, **args):
    given = {"logging_steps": 1, "lab_step_seconds": STEP_SECONDS, **args}
    return train(
        name,
        launcher=start,
        action="supervise",
        spares=["h3"],
        args=given,
        stall_timeout=10,
        accept_on_trouble=False,
        metax_bundle_folder=tempfile.mkdtemp(),
    )


def resuming():
    def ping():
        return timed(lambda: call(Path(sys.executable).with_name("ansible"), "-i", INVENTORY, "h1,h2", "-m", "ping"))

    supervisor, pings, times = supervised("quick", max_steps=90000, save_steps=10), [], []
    for number, victim in enumerate(["h1", "h2"] * 2 + ["h1"], 1):
        wait_for_step("h1", "quick", 1)
        wait_for_step("h1", "quick", max(steps_of("h1", "quick")) + 20 + 5 * number)
        pings.append(ping())
        died = time.time()
        kill_rank(victim)
        # Any look from here would take the cores from what is measured.
        time.sleep(20)
        wait_for(
            "the next attempt",
            lambda n=number: all(record(node, "quick")["attempt"]["number"] > n for node in ("h1", "h2")),
            120,
        )
        times.append(max(record(node, "quick")["started"] for node in ("h1", "h2")) - died)
    assert (finish(train("quick", launcher=start, action="stop"), quiet=True).code, supervisor.wait(120)) == (0, 0)
    baseline = statistics.median(pings)
    work = f"From a rank's death to the new ranks' start, against 10 pings and a poll of {POLL_SECONDS} s"
    remark = f"; a ping takes {baseline:.3g} s, and the slowest took {max(times):.3g} s"
    yield Row(work, statistics.median(times), 10 * baseline + POLL_SECONDS, 1, remark=remark)


def five_faults():
    hang = {"lab_failing_rank": 0, "lab_fault": "hang", "lab_fault_step": 570, "lab_fault_times": 1}
    supervisor = supervised("stormy", max_steps=1500, save_steps=50, **hang)
    for step, strike in [
        (270, lambda: kill_rank("h1")),
        (820, lambda: sh("h2", "docker restart -t 0 swift")),
        (1070, lambda: kill_rank("h1")),
    ]:
        wait_for_step("h1", "stormy", step)
        strike()
    wait_for_step("h1", "stormy", 1320)
    with faults("h2", "lost-gpu"), tempfile.TemporaryDirectory() as folder:
        assert finish(supervisor, quiet=True).code == 0
        play("jobs", metax_report_json=f"{folder}/jobs.json")
        job = next(
            item for item in json.loads(Path(folder, "jobs.json").read_text())["jobs"] if item["name"] == "stormy"
        )
    assert job["attempts"] == 6
    kinds = ", ".join(past["kind"] for past in job["earlier_attempts"])
    yield f"| Time kept, five faults ({kinds}) | {job['kept_share']:.0%} | | | | {job['steps_lost']} steps lost |"


def rows():
    yield from plugin()
    use(INVENTORY)
    call(sys.executable, "-m", "lab", "up", INVENTORY)
    play("site")
    yield from resuming()
    yield from five_faults()
