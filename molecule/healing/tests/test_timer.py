"""The units of examples/. No machine of the lab has both systemd and Ansible, so each plays its half."""

import shlex
import shutil

from lab.waiting import wait_for
from tests.support import stages
from tests.support.fleet import PROGRAMS, ROOT, node, paste, sh
from tests.support.jobs import kill_rank, trainers, wait_for_checkpoint

RECORDER = '#!/bin/sh\necho "$(id -un) $PWD $*" >>/tmp/calls\n'


def fired_twice():
    """What a node's systemd runs, given the units and a stand-in that only notes its arguments."""
    files = {f"/etc/systemd/system/{path.name}": path.read_text() for path in ROOT.glob("examples/metax-supervise@.*")}
    for path, text in (files | {"/usr/local/bin/ansible-playbook": RECORDER}).items():
        sh("h3", f"printf %s {shlex.quote(text)} >{path}")
    sh("h3", "chmod +x /usr/local/bin/ansible-playbook; mkdir -p /etc/metax-fleet; rm -f /tmp/calls")
    assert sh("h3", "systemd-analyze verify metax-supervise@qwen-sft.timer metax-supervise@qwen-sft.service 2>&1") == ""
    sh("h3", "systemctl enable --now metax-supervise@qwen-sft.timer")
    wait_for("two steps", lambda: node("h3").run("sed -n 2p /tmp/calls").stdout, 90)
    sh("h3", "systemctl disable --now metax-supervise@qwen-sft.timer")
    return set(sh("h3", "cat /tmp/calls").splitlines())


def test_the_timers_command_starts_a_job_and_heals_it(converged, tmp_path):
    with stages.at_risk("h3"):
        (call,) = fired_twice()
    user, folder, arguments = call.split(maxsplit=2)
    assert (user, folder) == ("ops", "/etc/metax-fleet")

    shutil.copytree(ROOT / "molecule/healing/inventory", tmp_path / "inventory")
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/qwen-sft.hosts").write_text("h1\nh2\n")
    (tmp_path / "jobs/qwen-sft.yml").write_text("swift_train_spares: [h3]\nswift_train_args: {max_steps: 9000}\n")
    step = f"cd {tmp_path}; ANSIBLE_CONFIG={ROOT}/ansible.cfg {PROGRAMS}/ansible-playbook {arguments}"
    assert paste(step).states == {"h1": "ok", "h2": "ok"}
    wait_for_checkpoint("h1", "qwen-sft", 10)
    kill_rank("h2")
    wait_for("the end of the ranks", lambda: not trainers("h1") + trainers("h2"), 60)
    healed = paste(step)
    assert (healed.code, "attempt 2 starts on h1, h2" in healed.output, bool(trainers("h2"))) == (0, True, True)
