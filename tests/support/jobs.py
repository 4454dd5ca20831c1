"""For the scenarios that train."""

import json

from lab.waiting import wait_for
from tests.support import fleet


def train(name, *args, launcher=fleet.run, **variables):
    settings = {key if key.startswith("metax_") else f"swift_train_{key}": value for key, value in variables.items()}
    return launcher(*args, playbook="playbooks/train.yml", swift_train_name=name, **settings)


def failing(fault, step=13, rank=0, **more):
    """Arguments that make the stand-in trainer fail."""
    return {"lab_failing_rank": rank, "lab_fault": fault, "lab_fault_step": step, **more}


def trainers(node):
    return fleet.sh(node, "grep -lz ^METAX_JOB= /proc/[0-9]*/environ 2>/dev/null || true").split()


def logged(node, name):
    lines = fleet.sh(node, f"cat /srv/shared/output/{name}/logging.jsonl").splitlines()
    return [record for record in map(json.loads, lines) if "loss" in record]


def wait_for_checkpoint(node, name, step, folder="/srv/shared/output"):
    path = f"{folder}/{name}/checkpoint-{step}/trainer_state.json"
    wait_for("a checkpoint", lambda: fleet.node(node).file(path).exists, 600)


def steps_of(node, name):
    """Each logged step, in the order of the log."""
    return [int(record["global_step/max_steps"].partition("/")[0]) for record in logged(node, name)]


def wait_for_step(node, name, step):
    search = f"grep -q '\"{step}/[0-9]*\"' /srv/shared/output/{name}/logging.jsonl"
    wait_for("a step", lambda: fleet.node(node).run("sh -c %s", search).succeeded, 600)


def kill_rank(node):
    """The stand-in's training process, as the kernel or a person would."""
    fleet.sh(node, "pkill -KILL -f '^[^ ]*python[0-9.]* -u -m [s]wift '")


def listed(folder, *args, **variables):
    """Runs jobs.yml, and also gives the jobs of its JSON report by their name."""
    outcome = fleet.play("jobs", *args, metax_report_json=str(folder / "jobs.json"), **variables)
    return outcome, {job["name"]: job for job in json.loads((folder / "jobs.json").read_text())["jobs"]}
