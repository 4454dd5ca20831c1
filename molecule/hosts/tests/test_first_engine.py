"""Installing Docker on a node that already has sources and settings for it."""

import json

from lab import MIRROR_ADDRESS
from tests.support import stages
from tests.support.fleet import node, run, sh

URL = f"http://{MIRROR_ADDRESS}/docker/linux/debian"
FILE, SOURCES = "/etc/docker/daemon.json", "/etc/apt/sources.list.d"
OPTIONS = {"live-restore": True, "data-root": "/var/lib/docker/moved"}
HOLD_THE_LISTS = (
    "import fcntl, time; lock = open('/var/lib/apt/lists/lock', 'w'); fcntl.lockf(lock, fcntl.LOCK_EX); time.sleep(10)"
)


def site(**variables):
    return run("--limit=bare", "--tags=docker", **variables)


def test_the_sites_own_source_and_flags_are_respected():
    stages.bare("bare")
    sh("bare", f"echo 'deb [signed-by=/usr/share/keyrings/lost.gpg] {URL}/ trixie stable' >{SOURCES}/theirs.list")
    for variables in ({}, {"metax_os_sources": [f"deb [trusted=yes] http://{MIRROR_ADDRESS}/os/deb stable main"]}):
        row = site(**variables).rows["bare"]
        assert (row.state, f"{SOURCES}/theirs.list" in row.text) == ("failed", True)
        assert sh("bare", f"apt-cache policy >/dev/null && ls {SOURCES}") == "theirs.list"

    stanza = (
        f"Types: deb\\nURIs: {URL}\\nSuites: trixie\\nComponents: stable\\nSigned-By: /etc/apt/keyrings/theirs.asc\\n"
    )
    sh("bare", f"rm {SOURCES}/*; printf '{stanza}' >{SOURCES}/theirs.sources")
    sh("bare", f"curl -sSo /etc/apt/keyrings/theirs.asc {URL}/gpg")
    row = site(metax_min_docker_version="99").rows["bare"]
    assert ("older than 99" in row.text, node("bare").file("/usr/sbin/dockerd").exists) == (True, False)
    assert sh("bare", "find /etc /run/systemd -name 'gpufleet-*' -o -name daemon.json") == ""

    drop_ins = "/etc/systemd/system/docker.service.d"
    sh(
        "bare",
        f"mkdir {drop_ins}; printf '[Service]\\nEnvironment=DOCKER_OPTS=--live-restore\\n' >{drop_ins}/site.conf",
    )
    sh("bare", f'setsid -f python3 -c "{HOLD_THE_LISTS}" </dev/null >/dev/null 2>&1')
    outcome = site(docker_host_daemon_options=OPTIONS)
    assert (outcome.states, "live-restore was left out" in outcome.output) == ({"bare": "ok"}, True)
    assert list(json.loads(sh("bare", f"cat {FILE}"))) == ["data-root"]
    assert sh("bare", "docker info --format {{.DockerRootDir}}") == "/var/lib/docker/moved"
    assert sh("bare", f"apt-get -qq update && systemctl restart docker && ls {SOURCES}") == "theirs.sources"
    assert site(docker_host_daemon_options=OPTIONS).changes == 0

    row = site(docker_host_daemon_options={"log-levle": "warn"}).rows["bare"]
    assert ("rejects daemon.json with log-levle" in row.text, "levle" in sh("bare", f"cat {FILE}")) == (True, False)
