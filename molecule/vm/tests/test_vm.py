"""DKMS, modprobe, udev, the kernel and its reboots are real."""

from contextlib import suppress

import pytest

from lab.waiting import wait_for
from tests.support import stages
from tests.support.fleet import inspect, node, play, run, sh


def upgrade(release, **variables):
    return play("upgrade_driver", metax_driver_version=release, **variables)


def module():
    return sh("vm", "cat /sys/module/metax/version; modinfo -F version metax").split()


def boot():
    with suppress(RuntimeError):
        return node("vm").run("cat /proc/sys/kernel/random/boot_id").stdout
    return ""


def install(_names):
    assert run(metax_driver_version="3.8.0").states == {"vm": "ok"}


@pytest.fixture(autouse=True)
def on_3_8_0():
    """A new VM takes minutes, so all tests but the last give it back as they found it."""
    stages.reach("3.8.0", install)


def test_install_and_launch_with_the_untouched_flags():
    assert module() == ["3.9.10"] * 2
    assert "installed" in sh("vm", "dkms status metax-linux")
    assert sh("vm", "docker exec swift bash -c 'ulimit -l'") == "unlimited"
    assert inspect("vm", "swift")["HostConfig"]["Privileged"]


@stages.at_risk()
def test_an_upgrade_is_deferred_while_the_device_is_held():
    sh("vm", "systemd-run --unit=holder -p Type=exec -p StandardInput=file:/dev/mxcd sleep 9999")
    assert "in use" in node("vm").run("modprobe -r metax").stderr
    outcome = upgrade("3.9.0")
    assert (outcome.code, "a GPU is held by sleep" in outcome.rows["vm"].text) == (0, True)
    assert (node("vm").service("holder").is_running, module()) == (True, ["3.9.10"] * 2)
    sh("vm", "systemctl stop holder")


@stages.at_risk()
def test_an_idle_node_is_upgraded_without_a_reboot():
    before = boot()
    assert upgrade("3.9.0").states == {"vm": "ok"}
    assert (module(), boot()) == (["3.10.14"] * 2, before)
    assert upgrade("3.8.0").states == {"vm": "ok"}


@stages.at_risk()
def test_a_module_that_does_not_compile_is_undone():
    outcome = upgrade("3.9.1")
    assert (outcome.code, outcome.states) == (2, {"vm": "reverted"})
    assert (module(), node("vm").package("metax-driver").version) == (["3.9.10"] * 2, "3.8.0.10")
    assert inspect("vm", "swift")["State"]["Running"]


@stages.at_risk()
def test_everything_is_back_by_itself_after_a_reboot():
    assert play("hold", metax_hold_reason="across a reboot").code == 0
    before = boot()
    sh("vm", "systemd-run --on-active=1 --timer-property=AccuracySec=1 systemctl reboot")
    wait_for("the reboot", lambda: boot() not in ("", before), 900)
    wait_for("the container", lambda: node("vm").run("docker exec swift test -c /dev/mxcd").succeeded, 600)
    assert module() == ["3.9.10"] * 2
    assert sh("vm", "docker exec swift df -B1G --output=size /dev/shm").split()[-1] == "100"
    assert "metax-driver" in sh("vm", "apt-mark showhold")
    assert "across a reboot" in play("status").rows["vm"].text
    assert play("unhold").code == 0


HOOKS = {"metax_rollout_before_command": "touch /root/drained", "metax_rollout_after_command": "rm /root/drained"}


def is_drained():
    return node("vm").file("/root/drained").exists


@stages.at_risk()
def test_maintenance_reboots_only_after_its_command_has_passed():
    before = boot()
    failed = play("maintain", metax_maintain_command="false", metax_maintain_reboot=True, **HOOKS)
    assert (failed.states, boot(), is_drained()) == ({"vm": "failed"}, before, False)
    outcome = play("maintain", metax_maintain_command="touch /root/patched", metax_maintain_reboot=True, **HOOKS)
    assert (outcome.states, "the node has rebooted, verified" in outcome.rows["vm"].text) == ({"vm": "ok"}, True)
    assert (boot() != before, node("vm").file("/root/patched").exists, is_drained()) == (True, True, False)
    assert (module(), inspect("vm", "swift")["State"]["Running"]) == (["3.9.10"] * 2, True)


@stages.at_risk()
def test_a_kernel_without_the_module_leaves_the_node_drained():
    """The VM has one kernel, so the command takes the module from it."""
    task = {"metax_maintain_command": "dkms remove metax-linux/3.9.10 --all", "metax_maintain_reboot": True, **HOOKS}
    failed = play("maintain", **task)
    assert (failed.states, "does not load" in failed.rows["vm"].text, is_drained()) == ({"vm": "failed"}, True, True)
    assert (run(metax_driver_version="3.8.0", **HOOKS).code, is_drained()) == (0, True)
    before = boot()
    assert (play("maintain", **task).states, is_drained(), boot()) == ({"vm": "ok"}, False, before)


def test_a_downgrade_with_a_parameter_and_a_reboot():
    stages.spoil()
    assert upgrade("3.9.0").states == {"vm": "ok"}
    before = boot()
    outcome = upgrade("3.8.0", metax_driver_reboot="always", metax_driver_parameters={"pri_mem_sz": 16})
    assert (outcome.states, module()) == ({"vm": "ok"}, ["3.9.10"] * 2)
    assert boot() != before
    assert sh("vm", "cat /sys/module/metax/parameters/pri_mem_sz") == "16"
