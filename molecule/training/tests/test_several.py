"""A trainer and a server in swift_containers."""

import json
import tarfile

import pytest

from tests.support import stages
from tests.support.fleet import inspect, job, node, paste, play, run, sh
from tests.support.jobs import train
from tests.support.releases import identity, running

pytestmark = pytest.mark.usefixtures("converged")
# As in vLLM, a worker of the server holds the GPU.
SERVE = """
import http.server, os, subprocess, sys
hold = "import os, time; os.open('/dev/dri/renderD134', os.O_PATH); print(flush=True); time.sleep(1e6)"
subprocess.Popen([sys.executable, "-c", hold], stdout=subprocess.PIPE).stdout.readline()
http.server.HTTPServer(("127.0.0.1", 8100), http.server.SimpleHTTPRequestHandler).serve_forever()
"""
SERVER = {"gpus": "6,7", "command": ["python", "-c", SERVE], "ready_url": "http://127.0.0.1:8100"}
T1 = "--limit=t1"


def both(release=0, trainer=None, server=None):
    """The server comes first, although it needs GPUs that the trainer has to give up."""
    containers = {"serve": SERVER | (server or {}), "swift": {"gpus": "0-5"} | (trainer or {})}
    return {"swift_containers": containers, "swift_container_env": {"RELEASE": release}}


def answers(name="t1"):
    return node(name).run("curl -fsS --max-time 10 http://127.0.0.1:8100").succeeded


def trainer_job(name="t1"):
    return job(name, "swift", "/dev/dri/renderD128")


@pytest.fixture
def pair():
    assert run(T1, **both()).states == {"t1": "ok"}


def test_one_run_converges_both_and_a_job_in_the_trainer_leaves_the_server_free(pair):
    seen = [sh("t1", f"docker exec {name} sh -c 'ls /dev/dri/render*'").split() for name in ("swift", "serve")]
    assert ([len(nodes) for nodes in seen], answers()) == ([6, 2], True)
    again = run(T1, "-vvv", **both())
    assert (again.states, again.changes, again.calls) == ({"t1": "ok"}, 0, 1)

    trainer, server = identity("t1"), identity("t1", "serve")
    with trainer_job():
        rolled = play("rollout", T1, **both(1))
        assert (rolled.code, rolled.states) == (0, {"t1": "deferred"})
        assert ("RELEASE=1" in inspect("t1", "serve")["Config"]["Env"], answers()) == (True, True)
    record = sh("t1", "cat /var/lib/metax-fleet/containers/swift.json")
    assert play("rollback", T1, **both(1)).states == {"t1": "ok"}
    assert (identity("t1"), identity("t1", "serve")[:2], answers()) == (trainer, server[:2], True)
    assert sh("t1", "cat /var/lib/metax-fleet/containers/swift.json") == record


@pytest.mark.full
def test_the_server_waits_while_a_job_keeps_the_trainer_from_narrowing():
    assert run(T1, "--check", **both()).states == {"t1": "planned"}
    with trainer_job():
        outcome = run(T1, **both())
    assert (outcome.code, outcome.states, running("t1")) == (0, {"t1": "deferred"}, ["swift"])
    assert "serve waits until swift has given up GPU" in outcome.rows["t1"].text


@pytest.mark.full
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (both(trainer={"gpus": "0-6"}), "GPU 6 would belong both to serve and to swift"),
        (both(server={"gpus": ["0000:05:00.0"]}), "GPU 0000:05:00.0 would belong both to serve and to swift"),
        (both(trainer=SERVER | {"gpus": "0"}), "Port 8100 would be taken both by the server serve and by the server"),
        (both(trainer={"gpu": "0"}), "swift_containers.swift has the unknown key gpu. Did you mean gpus?"),
        (both(server={"options": {"auto_remove": True}}), "For the container serve: swift_container_options cannot"),
    ],
    ids=["overlap", "overlap by address", "port", "key", "option"],
)
def test_bad_settings_get_one_message_before_anything_changes(settings, cause):
    before = sh("t1", "docker ps -aq; cat /var/lib/metax-fleet/audit.log")
    for playbook in ("site", "rollout"):
        outcome = play(playbook, T1, **settings)
        assert (outcome.code, outcome.changes, outcome.rows["t1"].text.count(cause)) == (2, 0, 1)
    assert sh("t1", "docker ps -aq; cat /var/lib/metax-fleet/audit.log") == before


@pytest.mark.full
def test_a_driver_upgrade_needs_the_servers_name_spares_a_job_and_ends_with_the_server_answering(pair):
    stages.spoil("t1")
    settings, before = both() | {"metax_driver_version": "3.9.0"}, identity("t1", "serve")
    asked = play("upgrade_driver", T1, **settings)
    assert (asked.code, asked.states, identity("t1", "serve")) == (0, {"t1": "deferred"}, before)
    consent = asked.rows["t1"].next.partition(": ")[2]
    with job("t1", "swift", device=None):
        assert (paste(consent).states, identity("t1", "serve")) == ({"t1": "deferred"}, before)
    done = paste(consent)
    assert (done.states, "the server serve answers again" in done.rows["t1"].text) == ({"t1": "ok"}, True)
    assert (sh("t1", "cat /sys/module/metax/version"), answers()) == ("3.10.14", True)
    assert identity("t1", "serve")[2] != before[2]
    assert run(T1, **settings).changes == 0


@pytest.mark.full
def test_reports_show_each_and_a_server_holds_up_no_prune(pair, tmp_path):
    files = {"metax_report_json": f"{tmp_path}/fleet.json", "metax_report_prometheus": f"{tmp_path}/fleet.prom"}
    with trainer_job():
        text = play("status", T1, **both(), **files).rows["t1"].text
    assert ("GPUs 6,7, idle" in text, "GPUs 0,1,2,3,4,5, busy" in text) == (True, True)
    (shown,) = json.loads((tmp_path / "fleet.json").read_text())["nodes"]
    assert {item["name"]: item["gate"]["state"] for item in shown["containers"]} == {"serve": "idle", "swift": "busy"}
    assert 'metax_container_busy{node="t1",container="serve"} 0' in (tmp_path / "fleet.prom").read_text()
    assert "server serve: " in play("status", T1, swift_container_gpus="0-5").rows["t1"].text
    assert play("prune", T1, **both()).states == {"t1": "ok"}

    assert play("support_bundle", T1, metax_bundle_folder=str(tmp_path), **both()).code == 0
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as bundle:
        report = json.load(bundle.extractfile(next(name for name in bundle.getnames() if name.endswith("docker.json"))))
    assert "GET /" in {item["name"]: str(item["last_output"]) for item in report["containers"]}["/serve"]


@pytest.mark.full
def test_a_container_is_left_alone_until_it_is_absent_and_then_keeps_its_files(pair):
    def without(**entry):
        return both() | {"swift_containers": {"swift": {"gpus": "0-5"}} | entry}

    sh("t1", "docker exec serve sh -c 'echo kept >/root/notes.txt'")
    before, absent = identity("t1", "serve"), without(serve={"state": "absent"})
    assert "serve is not in swift_containers, and was left alone" in run(T1, **without()).output
    with job("t1", "serve", device=None):
        assert (run(T1, **absent).states, identity("t1", "serve")) == ({"t1": "deferred"}, before)
    retired = run(T1, **absent)
    assert (retired.states, running("t1"), run(T1, **absent).changes) == ({"t1": "ok"}, ["swift"], 0)
    fetch = next(line.partition("$ ")[2] for line in retired.output.splitlines() if "  $ docker cp" in line)
    assert sh("t1", f"cd $(mktemp -d) && {fetch} && cat notes.txt") == "kept"

    name = inspect("t1", before[0])["Name"][1:]
    assert "has files: /root/notes.txt" in play("prune", T1, **absent).rows["t1"].text
    assert play("prune", T1, metax_prune_containers=[name], **absent).code == 0
    assert "serve" not in sh("t1", "docker ps -a --format '{{.Names}}'")


@pytest.mark.full
def test_a_job_goes_to_the_named_container():
    settings = {"swift_containers": {"left": {"gpus": "0-3"}, "right": {"gpus": "4,5"}, "swift": {"state": "absent"}}}
    assert (run(T1, **settings).states, running("t1")) == ({"t1": "ok"}, ["left", "right"])
    given = ("-e", json.dumps(settings), T1)
    assert "Choose one with -e swift_container_name" in train("a", *given, kind="smoke").rows["t1"].text
    assert train("a", *given, "-e", "swift_container_name=right", kind="smoke").states == {"t1": "ok"}
    assert json.loads(sh("t1", "cat /var/lib/metax-fleet/jobs/a.json"))["data"]["container"] == "right"


@pytest.mark.full
def test_the_containers_of_a_run_share_one_rollout_and_one_rollback():
    assert run(**both()).states == {"t1": "ok", "t2": "ok"}
    names = [(name, container) for name in ("t1", "t2") for container in ("serve", "swift")]
    before = [identity(*pair)[:2] for pair in names]
    broken = play("rollout", swift_container_verify_command=["false"], **both(1))
    assert (broken.states, [identity(*pair)[:2] for pair in names]) == ({"t1": "reverted", "t2": "halted"}, before)

    assert play("rollout", metax_pool="all", **both(2)).states == {"t1": "ok", "t2": "ok"}
    assert not set(before) & {identity(*pair)[:2] for pair in names}
    # No setting that a rollback does not use can keep it from working.
    unusable = both(2, server={"env": {"TOKEN": "{{ undefined }}"}, "gpu": "typo"})
    assert play("rollback", **unusable).states == {"t1": "ok", "t2": "ok"}
    assert [identity(*pair)[:2] for pair in names] == before
