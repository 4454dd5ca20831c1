"""Hand-made containers become inventory, and options reach Docker and Compose."""

import json

import pytest

from tests.support.by_hand import UPSTREAM
from tests.support.fleet import inspect, play, run, sh
from tests.support.releases import identity

pytestmark = pytest.mark.usefixtures("converged")
T1, IMAGE = "--limit=t1", "172.29.77.2:5000/lab/swift:1"
MORE = """--ulimit stack=8388608 --cap-add IPC_LOCK --add-host storage:10.0.0.5 -u 1000:1000 --tmpfs /scratch:size=8m
    --label team=vision -v /srv/shared:/shared:ro -w /tmp -e HF_TOKEN=s3cret-word -e 'ODD={{ 7 * 7 }}: $x' -e N=010"""


def settings_of(name):
    """Less what the playbook says that each of ours has besides: the idle process, a rotated log, the GPUs' groups."""
    found = inspect("t1", name)
    config = {key: value for key, value in found["Config"].items() if key not in ("Cmd", "Entrypoint")}
    config["Labels"] = {key: value for key, value in config["Labels"].items() if not key.startswith("gpufleet.")}
    host = {key: value for key, value in found["HostConfig"].items() if key not in ("Init", "LogConfig", "Binds")}
    host["GroupAdd"] = [group for group in host["GroupAdd"] if not group.isdecimal()]
    # The engine keeps either spelling as it got it.
    host["CapAdd"] = [word.removeprefix("CAP_") for word in host["CapAdd"] or []]
    config["WorkingDir"] = config["WorkingDir"] or "/"
    # This describes the terminal of the client that made the container.
    del host["ConsoleSize"]
    parts = config | host | {"Mounts": [(item["Source"], item["Destination"], item["RW"]) for item in found["Mounts"]]}
    return {key: sorted(value, key=str) if isinstance(value, list) else value for key, value in parts.items() if value}


@pytest.mark.parametrize("more", ["", pytest.param(MORE, marks=pytest.mark.full)], ids=["upstream", "more"])
def test_the_imported_inventory_gives_a_container_with_the_same_settings(more, tmp_path):
    sh("t1", " ".join(f"docker run --name base_image {UPSTREAM} {more} {IMAGE} bash".split()))
    sh("t1", "docker exec -u root base_image sh -c 'echo 1 >/root/model.bin'")
    before = identity("t1", "base_image"), sh("t1", "docker ps -aq; cat /var/lib/metax-fleet/audit.log")
    outcome = play("import_container", T1, "-vvv", swift_container_name="base_image")
    assert (outcome.code, outcome.changes, "s3cret" in outcome.output) == (0, 0, False)
    assert (identity("t1", "base_image"), sh("t1", "docker ps -aq; cat /var/lib/metax-fleet/audit.log")) == before
    text = outcome.rows["t1"].text
    assert ("docker cp base_image:/root/model.bin ." in text, "not expressed" in text) == (True, False)

    (tmp_path / "t1.yml").write_text(outcome.inventory)
    sh("t1", "docker rename base_image by_hand")
    assert run(T1, "-e", f"@{tmp_path}/t1.yml", vault_hf_token="s3cret-word").states == {"t1": "ok"}
    assert settings_of("base_image") == settings_of("by_hand")


@pytest.mark.full
def test_options_reach_the_container_and_what_compose_makes_of_its_file():
    options = {
        "capabilities": ["ipc_lock"],
        "cap_drop": ["MKNOD"],
        "ulimits": ["stack:8388608"],
        "tmpfs": ["/scratch:size=8m"],
        "cpuset_cpus": "0",
        "cpuset_mems": "0",
        "cpus": 0.5,
        "memory": "2gb",
        "pids_limit": 500,
        "etc_hosts": {"storage": "10.0.0.5"},
        "labels": {"team": "$vision"},
        "user": "1000:1000",
        "uts": "private",
        "hostname": "bench",
        "stop_timeout": 3,
        "healthcheck": {"test": ["CMD", "true"], "interval": "1h"},
    }
    assert run(T1, swift_container_options=options).states == {"t1": "ok"}
    project = {
        "services": {"copy": {"extends": {"file": "/var/lib/metax-fleet/compose/swift.yml", "service": "swift"}}}
    }
    sh("t1", f"mkdir -p /root/app; cd /root/app; echo '{json.dumps(project)}' >compose.yml; docker compose create")
    ours, theirs = settings_of("swift"), settings_of("app-copy-1")
    expected = {"CapAdd": ["IPC_LOCK"], "CpusetCpus": "0", "NanoCpus": 5 * 10**8, "Memory": 2 << 30, "PidsLimit": 500}
    expected |= {"Tmpfs": {"/scratch": "size=8m"}, "ExtraHosts": ["storage:10.0.0.5"], "User": "1000:1000"}
    expected |= {"Hostname": "bench", "StopTimeout": 3, "Ulimits": ours["Ulimits"], "Healthcheck": ours["Healthcheck"]}
    assert [{key: found.get(key) for key in expected} for found in (ours, theirs)] == [expected, expected]
    assert (ours["Labels"]["team"], theirs["Labels"]["team"], len(ours["Ulimits"])) == ("$vision", "$vision", 2)
    assert run(T1, swift_container_options=options).changes == 0
