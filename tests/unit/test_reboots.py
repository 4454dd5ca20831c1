import pytest
from ansible.errors import AnsibleConnectionFailure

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
