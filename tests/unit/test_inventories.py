"""Input as people type it, read by Ansible itself."""

import base64
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from plugins.plugin_utils._core._settings import ROOT
from tests.unit.test_release import release

INI = """# 机房 A\r
[metax_gpu]\r
gpu1 swift_container_gpus=0,1,2,3\r
[metax_gpu:vars]\r
swift_image_line=4.4\r
swift_image_mode=Full\r
swift_image_patch_swift=no\r
swift_container_shm_size=100gb\r
swift_container_volumes=/数据/my runs:/out\r
"""
YAML = """metax_gpu:
  hosts: {gpu1: }
  vars: {swift_image_line: "4.4", swift_image_mode: full, swift_image_patch_swift: "false",
    swift_container_gpus: [3, 2, 1, 0], swift_container_shm_size: 100G,
    swift_container_volumes: ["/数据/my runs/:/out"]}
"""
EXTRA = """swift_image_line=v4.4 swift_image_mode=FULL swift_image_patch_swift=false swift_container_gpus=0-3
    swift_container_shm_size="100 GiB" swift_container_volumes='/数据/my runs:/out'"""
DUMP = """- hosts: all
  gather_facts: false
  connection: local
  vars: {ours: "{{ hostvars.gpu1 | dict2items | selectattr('key', 'match', 'swift') | items2dict }}"}
  tasks: [{debug: {msg: "{{ ours | to_json | b64encode }}"}}]
"""


def playbook(*args):
    command = [Path(sys.executable).with_name("ansible-playbook"), *args]
    done = subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)
    return done.returncode, " ".join((done.stdout + done.stderr).split())


def test_ini_yaml_and_extra_variables_give_one_release(tmp_path):
    for name, text in {"a.ini": INI, "b.yml": YAML, "dump.yml": DUMP}.items():
        (tmp_path / name).write_bytes(text.encode())
    hashes = []
    for args in (["-i", tmp_path / "a.ini"], ["-i", tmp_path / "b.yml"], ["-i", "gpu1,", "-e", EXTRA]):
        dumped = re.search(r"msg: (\S+)", playbook(*args, tmp_path / "dump.yml")[1])[1]
        hashes.append(release(**json.loads(base64.b64decode(dumped))))
    clean = {"swift_image_mode": "full", "swift_image_patch_swift": False, "swift_container_gpus": "0-3"}
    assert hashes == [release(**clean, swift_container_volumes=["/数据/my runs:/out"])] * 3


@pytest.mark.parametrize("text", ["[gpus]\ngpu1\n", "[metax_gpu]\n"])
@pytest.mark.parametrize("name", ["site.yml", "playbooks/health.yml"])
def test_an_empty_or_missing_group_is_an_error(tmp_path, text, name):
    (tmp_path / "hosts.ini").write_text(text)
    code, output = playbook("-i", tmp_path / "hosts.ini", name)
    assert (code != 0, "The group metax_gpu is empty or missing" in output) == (True, True)


def test_a_misspelt_variable_gets_the_nearest_name(tmp_path):
    (tmp_path / "hosts.ini").write_text("[metax_gpu]\ngpu1 swift_image_mod=full\n")
    code, output = playbook("-i", tmp_path / "hosts.ini", "site.yml", "--tags=always")
    assert (code, output.count("is not a variable"), "Did you mean swift_image_mode?" in output) == (0, 1, True)


@pytest.fixture
def switched_off(tmp_path):
    """Two hosts whose SSH fails at once, or after SSH_DELAY seconds."""
    (tmp_path / "ssh").write_text("#!/bin/sh\nsleep ${SSH_DELAY:-0}; echo no route >&2; exit 255\n")
    (tmp_path / "ssh").chmod(0o755)
    (tmp_path / "hosts.ini").write_text(f"[metax_gpu]\ngpu[1:2] ansible_ssh_executable={tmp_path}/ssh\n")
    return tmp_path / "hosts.ini"


@pytest.mark.parametrize("name", sorted(path.name for path in ROOT.glob("playbooks/*.yml")))
def test_every_playbook_ends_with_the_table_and_offers_itself_again_for_a_lost_node(switched_off, name):
    given = ["-e", "swift_train_name=a", "-e", "metax_decommission_hosts=gpu2"]
    folder = switched_off.parent
    (folder / "more.json").write_text(json.dumps({"swift_assets": [{"name": "a", "folder": "/a", "revision": "1"}]}))
    given += ["-e", f"@{folder}/more.json"] * (name == "assets.yml")
    given += ["-e", f"metax_offline_bundle={folder}/b", "-e", "metax_offline_maker=gpu2"] * (name == "bundle.yml")
    code, output = playbook("-i", switched_off, f"playbooks/{name}", "--limit", "gpu2", *given)
    again = f"ansible-playbook -i {switched_off} playbooks/{name} --limit gpu2 {' '.join(given)}"
    assert code != 0
    assert re.search(rf"REASON NEXT gpu2 unreachable .* check SSH, then: \S*{re.escape(again)}", output), output
