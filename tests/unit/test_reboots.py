from types import SimpleNamespace

import pytest
from ansible.errors import AnsibleConnectionFailure

from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._base._process import Completed
from plugins.module_utils._safety import _reboot
from plugins.plugin_utils._core import _reboots

GOING_DOWN = [{"outcome": "rebooting", "boot": "1"}, {"outcome": "deferred", "boot": "1"}, {"failed": True}, None]


def follow(answers, monkeypatch, seconds=5):
    """None stands for a node that cannot be reached, as it is once the answers are used up."""
    monkeypatch.setattr(_reboots, "PAUSE_SECONDS", 0)
    remaining = iter(answers)

    def call():
        if (answer := next(remaining, None)) is None:
            raise AnsibleConnectionFailure("no route")
        return answer

    return _reboots.follow({"outcome": "rebooting", "boot": "1"}, call, seconds, print)


@pytest.mark.parametrize("outcome", ["passed", "deferred", "reverted", "failed"])
def test_the_first_answer_after_the_boot_is_the_result(outcome, monkeypatch):
    assert follow([*GOING_DOWN, {"outcome": outcome, "boot": "2"}], monkeypatch) == {"outcome": outcome, "boot": "2"}


def test_a_node_may_reboot_to_change_and_to_undo_but_not_for_ever(monkeypatch):
    again = {"outcome": "rebooting", "boot": "2"}
    assert follow([again, again, {"outcome": "reverted", "boot": "3"}], monkeypatch)["outcome"] == "reverted"
    assert "keeps rebooting" in follow([again, again | {"boot": "3"}], monkeypatch)["msg"]


def test_a_node_that_does_not_come_back_is_lost(monkeypatch):
    with pytest.raises(AnsibleConnectionFailure, match="after its reboot"):
        follow(GOING_DOWN, monkeypatch, seconds=0.05)


@pytest.fixture
def boots(tmp_path, monkeypatch):
    def check(running, *others, default=None):
        for kernel in (running, *others):
            (tmp_path / f"vmlinuz-{kernel}").touch()
        monkeypatch.setattr(_reboot, "BOOT", tmp_path)
        monkeypatch.setattr(_reboot, "os", SimpleNamespace(uname=lambda: SimpleNamespace(release=running)))
        monkeypatch.setattr(_reboot, "which", lambda _name: default)
        monkeypatch.setattr(_reboot, "run", lambda *_: Completed(0, f"/boot/vmlinuz-{default}\n"))
        _reboot.check(None)

    return check


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("4.18.0-477.el8_8.x86_64", "4.18.0-477.3.1.el8_8.x86_64"),
        ("5.14.0-70.el9.x86_64", "5.14.0-162.6.1.el9_1.x86_64"),
        ("6.1.0-9-amd64", "6.1.0-18-amd64"),
        ("6.12.9+deb13-amd64", "6.12.48+deb13-amd64"),
    ],
)
def test_no_reboot_into_a_newer_kernel(boots, old, new):
    boots(new, old)
    with pytest.raises(Refusal, match="change the kernel"):
        boots(old, new)


def test_the_boot_loaders_own_default_counts(boots):
    boots("5.14.0-1", "5.14.0-2", default="5.14.0-1")
    with pytest.raises(Refusal, match="change the kernel"):
        boots("5.14.0-2", "5.14.0-1", default="5.14.0-1")
