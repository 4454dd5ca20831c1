"""The units of examples/. No machine of the lab has both systemd and Ansible, so each plays its half."""

import shlex

from lab.waiting import wait_for
from tests.support.fleet import PROGRAMS, ROOT, node, sh

RECORDER = '#!/bin/sh\necho "$(id -un) $PWD $*" >>/tmp/calls\nexit {code}\n'


def fired(name, unit, times, code=0):
    """The arguments that a node's systemd gives a stand-in for ansible-playbook, which exits with that code."""
    stem = unit.partition("@")[0]
    files = {f"/etc/systemd/system/{path.name}": path.read_text() for path in ROOT.glob(f"examples/{stem}*")}
    for path, text in (files | {"/usr/local/bin/ansible-playbook": RECORDER.format(code=code)}).items():
        sh(name, f"printf %s {shlex.quote(text)} >{path}")
    sh(name, "chmod +x /usr/local/bin/ansible-playbook; mkdir -p /etc/metax-fleet; rm -f /tmp/calls")
    assert sh(name, f"systemd-analyze verify {unit}.timer {unit}.service 2>&1") == ""
    sh(name, f"systemctl enable --now {unit}.timer")
    wait_for("the timer", lambda: node(name).run(f"sed -n {times}p /tmp/calls").stdout, 90)
    assert sh(name, f"systemctl show -p Result --value {unit}.service") == "success"
    sh(name, f"systemctl disable --now {unit}.timer")
    (call,) = set(sh(name, "cat /tmp/calls").splitlines())
    user, folder, arguments = call.split(maxsplit=2)
    assert (user, folder) == ("ops", "/etc/metax-fleet")
    return arguments


def command(folder, arguments):
    """The same call, for the controller."""
    return f"cd {folder}; ANSIBLE_CONFIG={ROOT}/ansible.cfg {PROGRAMS}/ansible-playbook {arguments}"
