import pytest

from lab import CACHE, fleet
from tests.support import chats, stages
from tests.support.fleet import ROOT, faults, play, run
from tests.support.installed import CONTROLLERS, controller
from tests.support.monitor import TEXTFILE, series
from tests.support.pythons import call, python
from tests.support.releases import new_release

HARDEN = """
echo ops:sudo-pa55word | chpasswd
printf 'ops ALL=(ALL) ALL\\nDefaults umask=027\\nDefaults env_keep+="LANG LANGUAGE"\\n' >/etc/sudoers.d/ops
echo 'session optional pam_umask.so umask=027 nousergroups' >>/etc/pam.d/sshd
printf 'LANG=zh_CN.UTF-8\\nLANGUAGE=zh_CN\\n' >/etc/default/locale
sed -i /^AcceptEnv/d /etc/ssh/sshd_config; systemctl reload ssh
mount -o remount,noexec /tmp
"""


def harden():
    machine = fleet.container_of("oldest")
    machine.put_archive("/opt", call("tar", "-C", CACHE, "-c", python("3.7", "requests").name))
    assert machine.exec_run(["sh", "-ec", HARDEN]).exit_code == 0
    ssh = ["ssh", *fleet.SSH_OPTIONS, "-i", CACHE / "id_ed25519", "ops@172.29.77.81"]
    said = call(*ssh, "umask; sudo -n true 2>&1; apt-get check 2>&1; true", text=True)
    assert (said[:4], "密码" in said, "权限" in said or "无法" in said) == ("0027", True, True), said
    return {"ansible_python_interpreter": "/opt/python3.7/bin/python", "ansible_become_password": "sudo-pa55word"}


def test_every_file_for_nodes_imports_on_python_3_7_without_ansible():
    files = sorted(path.relative_to(ROOT).with_suffix("") for path in ROOT.glob("plugins/module_utils/**/*.py"))
    program = "".join(f"import {'.'.join(path.parts)}\n" for path in files) + "print('imported')"
    assert files
    assert call(python("3.7", "requests") / "bin/python", "-BS", "-c", program, cwd=ROOT) == b"imported\n"


@pytest.mark.parametrize("name", CONTROLLERS)
def test_a_nodes_life(name, tmp_path):
    stages.bare(name)
    settings = (harden() if name == "oldest" else {}) | {"programs": controller(name), "metax_monitor_enabled": True}
    limit = f"--limit={name}"
    assert play("preflight", limit, **settings).states == {name: "ok"}
    assert run(limit, "--check", **settings).states == {name: "planned"}
    first, second = run(limit, **settings), run(limit, **settings)
    assert (first.code, first.states, second.code, second.changes) == (0, {name: "ok"}, 0, 0)
    assert "DEPRECATION" not in first.output
    steps = [
        ("rollout", new_release(), "switched and verified"),
        ("rollback", {}, "is back on release"),
        ("upgrade_driver", {"metax_driver_version": "3.9.0"}, "module 3.10.14, verified"),
        ("prune", {}, "removed 1 of"),
        ("hold", {"metax_hold_reason": "换卡"}, "换卡"),
        ("status", {}, "换卡"),
        ("accept", {}, "passed"),
        # The driver is now newer than the image's MACA.
        ("first_day", {"metax_bundle_folder": str(tmp_path)}, "differs: 1,"),
        ("support_bundle", {"metax_bundle_folder": str(tmp_path)}, "saved"),
    ]
    for playbook, variables, words in steps:
        outcome = play(playbook, limit, **settings | variables)
        assert (outcome.code, words in outcome.rows[name].text) == (0, True), playbook
    written = fleet.container_of(name).exec_run(["cat", TEXTFILE], user="nobody").output.decode()
    assert series(written)['metax_node_health{status="healthy"}'] == 1
    with chats.bots() as bots, faults(name, "hot"):
        play("sweep", limit, **settings, **chats.settings(bots, tmp_path))
    assert [len(bot.messages) for bot in bots] == [1] * 4
