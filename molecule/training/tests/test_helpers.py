"""The real JupyterLab and TensorBoard as helpers, and a container that runs as a researcher."""

import json

import pytest
import yaml

from lab.waiting import wait_for
from tests.support import real_helpers
from tests.support.fleet import ROOT, inspect, node, play, run, sh
from tests.support.jobs import train
from tests.support.releases import identity, running

pytestmark = [pytest.mark.usefixtures("converged"), pytest.mark.full]
T1, TOKEN = "--limit=t1", "5f0c1d7e9b2a"
EXAMPLE = yaml.safe_load((ROOT / "examples/helpers.yml").read_text())


def example(**env):
    real_helpers.provide("t1")
    env = EXAMPLE["swift_container_env"] | real_helpers.ENV | env
    return EXAMPLE | {"swift_container_env": env, "vault_helper_token": TOKEN}


def code(address):
    return node("t1").run("curl -s -o /dev/null --max-time 20 -w '%%{http_code}' %s", address).stdout


def jupyter(method, path):
    command = f"curl -fsS --max-time 60 -X {method} -H 'Authorization: token {TOKEN}' http://127.0.0.1:8888/api/{path}"
    return json.loads(sh("t1", command) or "null")


def gate(settings):
    text = play("status", T1, **settings).rows["t1"].text
    return "busy" if "busy: container swift runs" in text else "idle" if " idle " in text else text


def await_both():
    pages = {f"http://127.0.0.1:8888/lab?token={TOKEN}", f"http://127.0.0.1:6006/{TOKEN}/"}
    wait_for("both helpers", lambda: set(map(code, pages)) == {"200"}, 120)


def test_the_examples_are_no_work_until_somebody_has_a_kernel_or_a_terminal():
    settings = example()
    launched = run(T1, "-vvv", **settings)
    assert (launched.states, TOKEN in launched.output.partition("PLAY [")[2]) == ({"t1": "ok"}, False)
    await_both()
    assert (code("http://127.0.0.1:8888/api/kernels"), code("http://127.0.0.1:6006/")) == ("403", "404")
    assert [code(f"http://172.29.77.91:{port}/") for port in (8888, 6006)] == ["000", "000"]
    log = sh("t1", "docker logs swift 2>&1; ps -eww -o args")
    assert ("[jupyter] " in log, "[tensorboard] " in log, TOKEN in log) == (True, True, False)
    assert gate(settings) == "idle"

    before, kernel = identity("t1"), jupyter("POST", "kernels")["id"]
    assert gate(settings) == "busy"
    assert (play("rollout", T1, **example(RELEASE=1)).states, identity("t1")) == ({"t1": "deferred"}, before)
    ignored = sh("t1", "grep SigIgn /proc/$(pgrep -f '^python -m jupyterla[b]')/status").split()[1]
    assert int(ignored, 16) & 0b110 == 0, "a kernel or a terminal could not be interrupted"
    jupyter("DELETE", f"kernels/{kernel}")
    terminal = jupyter("POST", "terminals")["name"]
    assert gate(settings) == "busy"
    jupyter("DELETE", f"terminals/{terminal}")

    sh("t1", "docker restart swift")
    await_both()
    sh("t1", "kill -9 $(pgrep -f '^python -m jupyterla[b]')")
    await_both()
    assert gate(settings) == "idle"
    switched = play("rollout", T1, **example(RELEASE=1))
    assert (switched.states, "holds files" in switched.rows["t1"].text) == ({"t1": "ok"}, False)


def test_the_examples_do_not_start_without_a_token():
    before = identity("t1")
    for name, helper in EXAMPLE["swift_container_services"].items():
        outcome = run(T1, **example(HELPER_TOKEN="") | {"swift_container_services": {name: helper}})
        assert (outcome.states, "HELPER_TOKEN" in outcome.rows["t1"].text) == ({"t1": "reverted"}, True)
    assert (identity("t1")[:2], running("t1")) == (before[:2], ["swift"])


def test_the_commands_as_people_type_them_are_idle_with_their_own_workers():
    services = {"board": {"command": "tensorboard --logdir output"}, "lab": {"command": "jupyter lab --allow-root"}}
    settings = example(JUPYTER_TOKEN=TOKEN) | {"swift_container_services": services}
    assert run(T1, **settings).states == {"t1": "ok"}
    for _start in range(2):
        wait_for("both", lambda: {code("http://localhost:6006/"), code("http://localhost:8888/api")} == {"200"}, 120)
        assert ("tensorboard_data_server" in sh("t1", "docker top swift"), gate(settings)) == (True, "idle")
        jupyter("POST", "kernels")
        assert gate(settings) == "busy"
        sh("t1", "docker restart swift")


def test_a_users_output_is_theirs_and_a_switch_names_what_stays_behind():
    sh("t1", "docker exec swift sh -c 'mkdir -p /root/runs; echo 1 >\"/root/runs/first try.txt\"'")
    sh("t1", "rm -rf /srv/shared/ada /srv/swift/hf")
    settings = {
        "swift_container_options": {"user": "4242:4343"},
        "swift_container_volumes": ["/srv/shared/ada/output:/workspace/ms-swift/output"],
        "swift_container_extra_volumes": ["/srv/swift/hf:/root/.cache/huggingface"],
    }
    switched = run(T1, **settings)
    assert (switched.states, "cannot write" in switched.rows["t1"].text) == ({"t1": "ok"}, False)
    fetch = next(line.partition("$ ")[2] for line in switched.output.splitlines() if "  $ docker cp" in line)
    assert sh("t1", f"cd $(mktemp -d) && {fetch} && cat 'first try.txt'") == "1"

    assert train("mine", T1, kind="smoke", output_folder="/workspace/ms-swift/output").states == {"t1": "ok"}
    sh("t1", "docker exec swift sh -c 'mkdir -p ~/.cache/pip ~/mxlog; touch ~/.cache/huggingface/model; whoami'")
    assert sh("t1", "find /srv/shared/ada/output /srv/swift/hf -printf '%U:%G\\n' | sort -u") == "4242:4343"

    theirs = run(T1, **settings | {"swift_container_volumes": ["/srv/swift/output:/workspace/ms-swift/output"]})
    assert "user 4242:4343 cannot write to /srv/swift/output" in theirs.rows["t1"].text
    assert ("holds files" in theirs.rows["t1"].text, inspect("t1", "swift")["Config"]["User"]) == (False, "4242:4343")
