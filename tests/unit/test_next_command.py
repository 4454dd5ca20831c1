"""The NEXT column: the same work, on that node, and no secret."""

import json
import shlex
import tempfile
from pathlib import Path

import pytest

from plugins.plugin_utils._core._outcome import NextStep, State
from plugins.plugin_utils._core._settings import ROOT
from plugins.plugin_utils._report._command import Command


@pytest.fixture(autouse=True)
def in_the_checkout(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(ROOT)


def spell(typed, step=None, state=State.DEFERRED, nodes=("n1",), together=False):
    words = shlex.split(typed)
    playbooks = [word for word in words if word.startswith(("site.", "playbooks/", "gpufleet."))]
    command = Command(["bin/ansible-playbook", *words], playbooks, together)
    return command.spell(step or NextStep(), state, nodes).replace("bin/ansible-playbook ", "", 1)


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("-i fleet site.yml", "-i fleet site.yml --limit n1"),
        ("site.yml -l rack1 -vvv -ifleet", "-ifleet site.yml --limit n1"),
        ("site.yml --lim=rack1 -u ops -KvD", "-K -u ops site.yml --limit n1"),
        ("site.yml -t container --skip-tags=health", "site.yml --tags container --skip-tags health --limit n1"),
        ("site.yml -e @job.yml -e swift_image_mode=full", "site.yml --limit n1 -e @job.yml -e swift_image_mode=full"),
        ("playbooks/hold.yml -C -e '{}'", "playbooks/hold.yml --check --limit n1"),
        (
            """site.yml --extra-vars 'metax_hold_reason="新 $(id)"'""",
            """site.yml --limit n1 -e '{"metax_hold_reason": "新 $(id)"}'""",
        ),
    ],
)
def test_the_command_that_ran_is_repeated_for_the_node(typed, shown):
    assert spell(typed) == shown


def test_a_plan_is_followed_by_the_work_itself():
    assert (
        spell("playbooks/upgrade_driver.yml --check", state=State.PLANNED) == "playbooks/upgrade_driver.yml --limit n1"
    )


@pytest.mark.parametrize(
    ("ran", "then"), [("site.yml", "playbooks/prune.yml"), ("gpufleet.metax.site", "gpufleet.metax.prune")]
)
def test_another_playbook_keeps_the_settings_but_not_the_tags_or_the_consent(ran, then):
    typed = f"{ran} -t image -e 'metax_force_hosts=n1 metax_pool=a'"
    assert spell(typed, NextStep("later", "prune")) == f"later: {then} --limit n1 -e metax_pool=a"


def test_a_jobs_nodes_stay_together_and_its_action_is_replaced():
    stop = NextStep(variables=(("swift_train_action", "stop"),))
    shown = spell("playbooks/train.yml -l rack1 -e swift_train_action=watch", stop, together=True)
    assert shown == "playbooks/train.yml --limit rack1 -e swift_train_action=stop"


def test_a_row_of_many_nodes_keeps_the_runs_limit_and_a_helper_is_added():
    nodes = [f"n{number}" for number in range(40)]
    assert spell("site.yml -l rack1", NextStep(helpers=("builder",)), nodes=nodes) == "site.yml --limit rack1,builder"
    assert spell("site.yml", NextStep(helpers=("builder",)), nodes=nodes) == "site.yml"


@pytest.mark.parametrize(
    "variables",
    [
        {"swift_container_env": {"A": "s3cret"}},
        {"swift_image_credentials": [{"host": "s3cret"}]},
        {"ansible_become_pass": "s3cret"},
        {"swift_train_args": "--hub_token s3cret"},
        {"metax_repository_url": "https://me:s3cret@mirror.example"},
        {"metax_rollout_after_command": "curl https://chat.example/s3cret"},
    ],
)
def test_what_may_be_secret_goes_through_a_private_file(variables):
    shown = spell(shlex.join(["site.yml", "-e", json.dumps(variables | {"metax_pool": "a"})]))
    saved = Path(shown.rpartition("@")[2])
    assert shown == f"site.yml --limit n1 -e metax_pool=a -e @{saved}"
    assert (json.loads(saved.read_text()), saved.stat().st_mode & 0o777) == (variables, 0o600)


def test_yaml_is_saved_as_it_was_typed():
    typed = "{swift_train_env: {A: !unsafe s3cret}}"
    assert Path(spell(f"site.yml -e '{typed}'").rpartition("@")[2]).read_text() == typed


def test_no_file_is_left_where_nothing_is_to_be_done(tmp_path):
    command = Command(["ansible-playbook", "site.yml", "-e", "vault_token=s3cret"], ["site.yml"])
    assert (command.spell(None, State.OK, ["n1"]), list(tmp_path.iterdir())) == ("", [])
