"""Whatever becomes of daemon.json, Docker starts."""

import json
import shlex

import pytest

from lab import fleet
from lab.waiting import wait_for
from tests.support import stages
from tests.support.fleet import node, play, run, sh

FILE, DROP_INS = "/etc/docker/daemon.json", "/etc/systemd/system/docker.service.d"
THEIRS = '{\n    "max-download-attempts": 3\n}'
# dockerd's validation passes this, and its start does not.
UNSTARTABLE = {"log-opts": {"max-siez": "1m"}}
RESTART = "systemctl daemon-reload; systemctl reset-failed; systemctl restart docker"
STOP = "systemctl stop docker.socket docker"
# The lab's nodes have no image, so one is made of the node's own files.
IMPORT = "tar -hcC / bin/sleep $(ldd /bin/sleep | grep -o '/[^ ]*') 2>/dev/null | docker import - sleeper"


def write(path, text):
    sh("engine", f"mkdir -p $(dirname {path}); printf %s {shlex.quote(text)} >{path}")


def site(options, **variables):
    return run("--limit=engine", "--tags=docker", docker_host_daemon_options=options, **variables)


def upgrade(**variables):
    return play("upgrade_driver", "--limit=engine", **variables)


def pid():
    return int(sh("engine", "systemctl show --value -p MainPID docker"))


def keys():
    return set(json.loads(sh("engine", f"cat {FILE}")))


def runs_with_their_file():
    return pid() > 0 and sh("engine", f"docker info >/dev/null && cat {FILE}") == THEIRS


@pytest.fixture(autouse=True)
def their_engine():
    stages.reach("driver", lambda _names: run("--limit=engine", "--tags=driver"), "engine")
    sh("engine", f"rm -rf {DROP_INS} /etc/docker/* /etc/sysconfig /var/lib/metax-fleet/docker.json")
    write(FILE, THEIRS)
    sh("engine", f"{RESTART}; docker ps -aq | xargs -r docker rm -f")


@pytest.mark.parametrize("state", ["running", "stopped"])
def test_what_the_unit_has_as_a_flag_stays_out_of_the_file(state):
    write(
        "/etc/sysconfig/docker", "OPTIONS=\"--live-restore \\\n  --default-ulimit nofile=512:512 \\\n\"\nEXTRA='-D'\n"
    )
    write(
        f"{DROP_INS}/site.conf",
        "[Service]\nEnvironmentFile=-/etc/sysconfig/docker\n"
        'Environment="SITE=--log-opt max-size=9m --exec-opt=native.cgroupdriver=cgroupfs --data-root /var/lib/docker"\n'
        "ExecStart=\nExecStart=/usr/sbin/dockerd -H fd:// \\\n  $SITE $OPTIONS ${EXTRA}\n",
    )
    sh("engine", RESTART if state == "running" else STOP)
    flagged = {
        **{"live-restore": True, "debug": True, "hosts": ["unix:///run/docker.sock"], "data-root": "/srv/docker"},
        **{"log-opts": {"max-file": "2"}, "exec-opts": ["native.cgroupdriver=cgroupfs"]},
        "default-ulimits": {"nofile": {"Name": "nofile", "Hard": 900, "Soft": 900}},
    }
    outcome = site(flagged | {"labels": ["rack=1"]})
    assert (outcome.states, keys()) == ({"engine": "ok"}, {"max-download-attempts", "labels"})
    assert [key for key in flagged if f"{key} was left out" not in outcome.output] == []
    assert "rack=1" in sh("engine", f"docker info; {RESTART}")


def test_a_key_of_ours_leaves_the_file_when_a_flag_joins_it_and_a_strangers_is_reported():
    assert site({"live-restore": True}).states == {"engine": "ok"}
    before = pid()
    write(f"{DROP_INS}/site.conf", '[Service]\nEnvironment="DOCKER_OPTS=--live-restore --max-download-attempts=4"\n')
    row = site({"live-restore": True}).rows["engine"]
    assert (row.state, "set max-download-attempts" in row.text) == ("degraded", True)
    assert (keys(), pid()) == ({"max-download-attempts"}, before)


@pytest.mark.parametrize("options", [{"log-levle": "warn"}, {"registry-mirrors": ["no address"]}], ids=str)
def test_a_setting_that_a_running_engine_rejects_does_not_stay(options):
    before = pid()
    row = site(options).rows["engine"]
    assert (row.state, next(iter(options)) in row.text) == ("failed", True)
    assert (runs_with_their_file(), pid()) == (True, before)


def test_a_start_that_fails_brings_the_old_file_back():
    sh("engine", STOP)
    row = site(UNSTARTABLE).rows["engine"]
    assert (row.state, "log-opts" in row.text, "max-siez" in row.text) == ("failed", True, True)
    assert runs_with_their_file()


def test_a_boot_that_fails_brings_the_old_file_back_with_nobody_watching():
    assert site(UNSTARTABLE).states == {"engine": "pending"}
    machine = fleet.container_of("engine")
    machine.restart(timeout=30)
    wait_for("Docker", lambda: machine.exec_run("systemctl is-active docker ssh").output == b"active\nactive\n", 90)
    assert runs_with_their_file()
    assert "did not take log-opts" in site(UNSTARTABLE).rows["engine"].text
    assert runs_with_their_file()


def test_a_restart_that_fails_names_the_key_and_a_mended_one_passes():
    assert site(UNSTARTABLE).states == {"engine": "pending"}
    row = upgrade().rows["engine"]
    assert (row.state, row.text.startswith("Docker did not take log-opts")) == ("failed", True)
    assert runs_with_their_file()

    assert site({"log-opts": {"max-size": "1m"}, "log-level": "warn"}).states == {"engine": "pending"}
    write(f"{DROP_INS}/site.conf", '[Service]\nEnvironment="DOCKER_OPTS=--log-opt max-file=2 --log-opt max-size=2m"\n')
    before, row = pid(), upgrade().rows["engine"]
    assert (row.state, "log-opts was taken out" in row.text) == ("ok", True)
    assert (keys(), pid() in (0, before)) == ({"max-download-attempts", "log-level"}, False)
    assert sh("engine", f"ls {DROP_INS}") == "site.conf"


def test_an_agent_that_a_stop_would_delete_is_refused_unless_a_unit_makes_it_anew():
    agent = "/usr/bin/docker run --rm --init --network none --name agent {} sleeper /bin/sleep 9999"
    sh("engine", f"{IMPORT}; {agent.format('-d')}")
    assert site({"log-level": "warn"}).states == {"engine": "pending"}
    before, row = pid(), upgrade(metax_driver_agent_containers=["agent"]).rows["engine"]
    assert (row.state, "--rm" in row.text, "metax_driver_agents" in row.text) == ("failed", True, True)
    assert (sh("engine", "docker ps --format '{{.Names}}'"), pid()) == ("agent", before)

    write("/etc/systemd/system/agent.service", f"[Service]\nExecStart={agent.format('')}\n")
    sh("engine", "docker rm -f agent; systemctl daemon-reload; systemctl start agent")
    wait_for("the agent", lambda: sh("engine", "docker ps -q"), 30)
    assert upgrade(metax_driver_agents=["agent"]).states == {"engine": "ok"}
    wait_for("the new agent", lambda: sh("engine", "docker ps -q"), 30)
    sh("engine", "systemctl stop agent")


def test_the_store_of_an_engine_with_images_is_not_moved():
    sh("engine", IMPORT)
    row = site({"features": {"containerd-snapshotter": True}, "graph": "/srv/docker"}).rows["engine"]
    assert "graph, features.containerd-snapshotter in daemon.json would hide" in row.text
    assert runs_with_their_file()


def test_docker_waits_for_a_mount_only_while_that_is_asked_for():
    before, needs = pid(), "systemctl show --value -p RequiresMountsFor docker"
    assert site({}, docker_host_required_mounts=["/srv/shared"]).states == {"engine": "ok"}
    assert "/srv/shared" in sh("engine", needs)
    assert site({}).states == {"engine": "ok"}
    assert ("/srv/shared" in sh("engine", needs), pid()) == (False, before)
    assert not node("engine").file(f"{DROP_INS}/gpufleet-mounts.conf").exists
