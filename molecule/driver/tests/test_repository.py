import hashlib
import json
import re

import pytest

from lab import MIRROR_ADDRESS
from tests.support import stages
from tests.support.fleet import faults, inspect, job, node, play, run, sh
from tests.support.releases import identity, trap

BOTH = "--limit=deb,rpm"
OWN_SOURCES = {"deb": "/etc/apt/sources.list", "rpm": "/etc/yum.repos.d/os.repo"}
RELEASES = {
    "3.7.0": ["3.7.0.23", "3.8.23", "3.7.0", "3.8.23"],
    "3.8.0": ["3.8.0.10", "3.9.10", "3.8.0", "3.9.10"],
    "3.9.0": ["3.9.0.14", "3.10.14", "3.9.0", "3.10.14"],
}


def versions(name):
    """The meta package's, the module package's, mx-smi's package's, and the loaded module's."""
    query = "dpkg-query -W -f '${Version}' " if name == "deb" else "rpm -q --qf '%{VERSION}' "
    packages = ["metax-driver", "metax-linux-dkms" if name == "deb" else "metax-linux", "mxsmt"]
    return sh(name, "; echo; ".join([*(query + item for item in packages), "cat /sys/module/metax/version"])).split()


def upgrade(*args, **variables):
    return play("upgrade_driver", *args, **variables)


def day_0(names):
    """The nodes' own repositories accept a connection and then all but stop."""
    for name in names:
        sh(name, f"sed -i 's,/os/{name},/stalled/os/{name},' {OWN_SOURCES[name]}")
    outcome = run(f"--limit={','.join(names)}", metax_driver_version="3.8.0")
    for name in names:
        sh(name, f"sed -i 's,/stalled,,' {OWN_SOURCES[name]}")
    assert (outcome.code, outcome.seconds < 170) == (0, True)


@pytest.fixture(autouse=True)
def on_3_8_0():
    stages.converged("deb", "rpm", prepare=day_0)


@stages.at_risk("deb", "rpm")
def test_the_pinned_release_is_held_against_a_general_upgrade():
    sh("deb", "apt-get -q update && apt-get -qy dist-upgrade")
    sh("rpm", "dnf -qy upgrade")
    assert [versions(name) for name in ("deb", "rpm")] == [RELEASES["3.8.0"]] * 2


def test_site_only_reports_and_a_job_defers_the_upgrade():
    stages.spoil("deb", "rpm")
    before = identity("deb")
    assert set(run(BOTH, metax_driver_version="3.9.0").states.values()) == {"pending"}
    with job("deb", "swift"):
        outcome = upgrade(BOTH, metax_driver_version="3.9.0")
    assert (outcome.code, outcome.states) == (0, {"deb": "deferred", "rpm": "ok"})
    assert (versions("deb"), identity("deb"), versions("rpm")) == (RELEASES["3.8.0"], before, RELEASES["3.9.0"])


@pytest.mark.parametrize("release", ["3.9.0", "3.7.0"])
def test_up_and_down(release):
    stages.spoil("deb", "rpm")
    outcome = upgrade(BOTH, metax_driver_version=release)
    assert (outcome.code, [versions(name) for name in ("deb", "rpm")]) == (0, [RELEASES[release]] * 2)
    assert identity("deb")[1]
    assert "metax-driver" in sh("deb", "apt-mark showhold")
    assert (run(BOTH, metax_driver_version=release).changes, upgrade(BOTH, metax_driver_version=release).changes) == (
        0,
        0,
    )


@stages.at_risk("deb", "rpm")
def test_a_release_without_a_module_is_undone_and_stops_the_rest():
    assert upgrade(BOTH, metax_driver_version="3.9.1").states == {"deb": "reverted", "rpm": "halted"}
    outcome = upgrade("--limit=rpm", metax_driver_version="3.9.1")
    assert (outcome.code, "built no module" in outcome.rows["rpm"].text) == (2, True)
    for name in ("deb", "rpm"):
        assert (versions(name), identity(name)[1]) == (RELEASES["3.8.0"], True)
        assert sh(name, "modinfo -F version metax") == "3.9.10"


@pytest.mark.parametrize(("consent", "cause"), [("no", "set metax_driver_reboot"), ("yes", "runs the controller")])
@stages.at_risk("deb")
def test_a_stuck_module_means_no_reboot_without_consent_or_of_the_controller(consent, cause):
    """The lab's nodes share the controller's kernel, and so its boot."""
    sh("deb", "touch /run/lab/module-in-use")
    outcome = upgrade("--limit=deb", metax_driver_version="3.9.0", metax_driver_reboot=consent)
    sh("deb", "rm /run/lab/module-in-use")
    assert (outcome.states, cause in outcome.rows["deb"].text) == ({"deb": "reverted"}, True)
    assert (versions("deb"), identity("deb")[1]) == (RELEASES["3.8.0"], True)


def test_an_unhealthy_node_gets_its_turn_but_not_as_the_canary():
    stages.spoil("deb", "rpm")
    with faults("deb", "link-down"):
        outcome = upgrade(BOTH, metax_driver_version="3.9.0")
    assert outcome.states == {"deb": "reverted", "rpm": "ok"}
    assert versions("deb") == RELEASES["3.8.0"]


def test_a_change_that_is_killed_is_finished_by_a_rerun():
    stages.spoil("deb")
    with trap("deb", 1, "after", "kill"):
        assert upgrade("--limit=deb", metax_driver_version="3.9.0").states == {"deb": "failed"}
    assert "unfinished" in run("--limit=deb").rows["deb"].text
    assert upgrade("--limit=deb", metax_driver_version="3.9.0").states == {"deb": "ok"}
    assert (versions("deb"), identity("deb")[1]) == (RELEASES["3.9.0"], True)


def test_parameters_and_a_restart_of_docker_wait_for_an_idle_node():
    stages.spoil("deb")
    assert upgrade("--limit=deb", metax_driver_version="3.9.0").states == {"deb": "ok"}
    wanted = {
        "metax_driver_parameters": {"pri_mem_sz": 16},
        "docker_host_daemon_options": {"log-level": "warn"},
        "metax_driver_agents": ["agent"],
    }
    sh("deb", "printf '[Service]\\nExecStart=sleep 9999\\n' >/etc/systemd/system/agent.service; systemctl start agent")
    sh("deb", "docker run -d --init --network none --name theirs 172.29.77.2:5000/lab/ballast:1 sleep 9999")
    pids = "systemctl show --value -p MainPID docker agent"
    before = sh("deb", pids).split()
    assert re.search("pri_mem_sz is 4.*restart for log-level", run("--limit=deb", **wanted).rows["deb"].text)
    assert "the container theirs runs" in upgrade("--limit=deb", **wanted).rows["deb"].text
    assert sh("deb", pids).split() == before

    wanted |= {"metax_driver_agent_containers": ["theirs"]}
    assert upgrade("--limit=deb", **wanted).states == {"deb": "ok"}
    assert not {*before, "0"} & set(sh("deb", pids).split())
    assert identity("deb", "theirs")[1]
    assert run("--limit=deb", **wanted).states == {"deb": "ok"}
    assert upgrade("--limit=deb", metax_driver_parameters={"pri_mem_sz": 99}).states == {"deb": "reverted"}
    assert sh("deb", "cat /sys/module/metax/parameters/pri_mem_sz") == "16"
    assert json.loads(sh("deb", "cat /var/lib/metax-fleet/driver.json"))["data"].keys() == {"release", "module"}


@stages.at_risk("rpm")
def test_site_rebuilds_the_module_after_a_change_of_kernel():
    sh(
        "rpm",
        "docker stop swift; modprobe -r metax; rm /lib/modules/*/extra/metax.ko; rpm -e $(rpm -qa 'kernel-devel*')",
    )
    assert not node("rpm").file("/dev/mxcd").exists
    assert run("--limit=rpm").states == {"rpm": "ok"}
    assert versions("rpm") == RELEASES["3.8.0"]


EXPORTER = "import os, time; os.open('/dev/mxcd', os.O_PATH); time.sleep(9999)"
# An installer that refuses to work under a hold, and otherwise takes the packages from the repository.
INSTALLER = """#!/bin/sh
{ apt-mark showhold || sed -n 's/^excludepkgs=//p' /etc/dnf/dnf.conf; } 2>/dev/null >/run/holds-seen
grep -q metax /run/holds-seen && exit 1
[ -e /run/cut-off ] && rm /run/cut-off && kill -9 $PPID && exit
if command -v dnf; then exec dnf -qy install metax-driver-3.9.0.14; fi
exec apt-get -qy install metax-driver=3.9.0.14 metax-linux-dkms=3.10.14 mxfw=3.9.0 mxsmt=3.9.0
"""


def holds(name):
    listing = "apt-mark showhold" if name == "deb" else "sed -n 's/^excludepkgs=//p' /etc/dnf/dnf.conf"
    return set(re.split(r"[\s,]+", sh(name, listing)))


@pytest.mark.full
def test_our_holds_are_lifted_for_a_run_file_and_come_back_even_after_a_kill(tmp_path):
    stages.spoil("deb", "rpm")
    installer = tmp_path / "metax-driver-3.9.0.14.run"
    installer.write_text(INSTALLER)
    files = [{"src": str(installer), "sha256": hashlib.sha256(INSTALLER.encode()).hexdigest()}]
    sh("deb", "apt-mark hold gzip; touch /run/cut-off")
    sh("rpm", "sed -i 's/^excludepkgs=/&gzip,/' /etc/dnf/dnf.conf")
    before = [holds(name) for name in ("deb", "rpm")]
    assert (upgrade("--limit=deb", metax_driver_files=files).states, holds("deb")) == ({"deb": "failed"}, {"gzip"})
    assert (run("--limit=deb", "--tags=driver").states, holds("deb")) == ({"deb": "deferred"}, before[0])
    assert upgrade(BOTH, metax_driver_files=files).states == {"deb": "ok", "rpm": "ok"}
    for name, held in zip(("deb", "rpm"), before, strict=True):
        assert (versions(name), sh(name, "cat /run/holds-seen"), holds(name)) == (RELEASES["3.9.0"], "gzip", held)


@pytest.mark.full
def test_an_exporter_is_no_job_hides_none_and_is_stopped_for_a_change():
    stages.spoil("deb")
    image = f"{MIRROR_ADDRESS}:5000/lab/swift:1"
    sh("deb", f'mkdir /opt/agent; echo "{EXPORTER}" >/opt/agent/mx_exporter.py')
    options = "--network none --ipc host --device /dev/mxcd -v /opt/agent:/agent -w /agent"
    sh("deb", f"docker run -d --name mx-exporter {options} {image} python3 -u -m mx_exporter")
    listed = {"metax_driver_agent_containers": ["mx-exporter"]}

    def is_busy(**variables):
        return "a GPU is held by python3" in play("status", "--limit=deb", **variables).rows["deb"].text

    assert (is_busy(), is_busy(metax_allowed_processes=["mx-smi", "mx-exporter"])) == (True, False)
    with job("deb", "mx-exporter"):
        assert upgrade("--limit=deb", metax_driver_version="3.9.0", **listed).states == {"deb": "deferred"}
    started = inspect("deb", "mx-exporter")["State"]["StartedAt"]
    assert upgrade("--limit=deb", metax_driver_version="3.9.0", **listed).states == {"deb": "ok"}
    state = inspect("deb", "mx-exporter")["State"]
    assert (state["Running"], state["StartedAt"] != started) == (True, True)


@pytest.mark.full
def test_a_module_without_a_version_in_sysfs_is_changed():
    stages.spoil("deb")
    script = '#!/bin/sh\n/usr/sbin/modprobe "$@" && rm -f /run/lab/module/metax/version'
    sh("deb", f"cd /usr/local/sbin; echo '{script}' >modprobe; chmod +x modprobe; ./modprobe metax")
    outcome = upgrade("--limit=deb", metax_driver_parameters={"pri_mem_sz": 16})
    assert (outcome.states, "runs as module 3.9.10" in outcome.rows["deb"].text) == ({"deb": "ok"}, True)
    assert not node("deb").file("/sys/module/metax/version").exists
    assert "loaded 3.9.10" in play("status", "--limit=deb").rows["deb"].text
