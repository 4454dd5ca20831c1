"""Rollouts as operators arrange them: with host variables, pasted commands and playbooks of their own."""

import json
import re

import pytest
import yaml

from tests.support.fleet import inspect, job, paste, play, run
from tests.support.releases import identity, new_release, runs

pytestmark = pytest.mark.usefixtures("converged")


def written(path, content):
    path.write_text(yaml.safe_dump(content))
    return path


@pytest.mark.full
def test_hosts_whose_containers_have_different_names_are_all_switched(tmp_path):
    names = written(tmp_path / "names.yml", {"all": {"hosts": {"n2": {"swift_container_name": "other"}}}})
    assert run("-i", names, "--limit=n2", "--tags=container").code == 0
    release = new_release()
    outcome = play("rollout", "-i", names, "--limit=n1,n2", **release)
    assert (runs("n1", release), runs("n2", release, "other")) == (True, True)
    assert (outcome.code, outcome.states) == (0, {"n1": "ok", "n2": "ok"})


@pytest.mark.full
def test_a_deferred_rows_next_command_does_the_same_work_on_that_node():
    release, others = new_release(), [identity("n2"), identity("n3")]
    with job("n1", "swift"), job("n2", "swift"):
        outcome = play("rollout", "--limit=n1,n2", "-e", "swift_container_workdir=/tmp", **release)
    assert outcome.states == {"n1": "deferred", "n2": "deferred"}
    assert "the same command" not in outcome.output
    command = re.fullmatch(r"when idle: (\S*ansible-playbook .*)", outcome.rows["n1"].next)
    assert command, outcome.rows["n1"].next
    pasted = paste(command[1])
    assert (pasted.code, pasted.states, runs("n1", release)) == (0, {"n1": "ok"}, True)
    assert inspect("n1", "swift")["Config"]["WorkingDir"] == "/tmp"
    assert [identity("n2"), identity("n3")] == others


@pytest.mark.full
def test_the_container_role_alone_says_that_it_deferred(tmp_path):
    save = {"content": "{{ swift_container_result | to_json }}", "dest": str(tmp_path / "result.json")}
    own = {
        "hosts": "n1",
        "become": True,
        "gather_facts": False,
        "roles": ["gpufleet.metax.swift_container"],
        "tasks": [{"ansible.builtin.copy": save, "delegate_to": "localhost", "become": False}],
    }
    before = identity("n1")
    with job("n1", "swift"):
        outcome = run(playbook=written(tmp_path / "own.yml", [own]), **new_release())
    assert re.search(r"\[WARNING\]:(.+\n)*?.*deferred", outcome.output)
    result = json.loads((tmp_path / "result.json").read_text())
    assert (outcome.code, result["state"], result["deferred"], identity("n1")) == (0, "deferred", True, before)
    assert "container swift runs python3" in result["reason"]


def test_chained_playbooks_each_print_their_own_table(tmp_path):
    chain = [{"ansible.builtin.import_playbook": f"gpufleet.metax.{name}"} for name in ("rollout", "health")]
    with job("n1", "swift"):
        outcome = run("--limit=n1", playbook=written(tmp_path / "chain.yml", chain), **new_release())
    assert (outcome.code, [table["n1"].state for table in outcome.tables]) == (0, ["deferred", "ok"])
    assert "8 GPUs healthy" in outcome.rows["n1"].text


@pytest.mark.full
def test_a_pools_peer_is_asked_with_its_own_settings(tmp_path):
    lenient = written(tmp_path / "lenient.yml", {"all": {"hosts": {"n1": {"metax_allowed_processes": ["python3"]}}}})
    before = identity("n1")
    with job("n3"):
        outcome = play("rollout", "-i", lenient, "--limit=n1", metax_pool="big", **new_release())
    assert (outcome.code, outcome.states, identity("n1")) == (0, {"n1": "deferred"}, before)
    assert "pool big waits for n3 (busy: a GPU is held by python3" in outcome.rows["n1"].text
