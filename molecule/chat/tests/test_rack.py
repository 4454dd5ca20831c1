from contextlib import ExitStack

from tests.support import chats, fleet
from tests.support.fleet import faults, play


def test_64_nodes_that_fall_sick_at_once_give_one_message_to_each_chat_and_a_second_run_none(tmp_path):
    with chats.bots() as bots, ExitStack() as stack:
        for name in fleet.nodes():
            stack.enter_context(faults(name, "link-down"))
        outcomes = [play("sweep", "-v", **chats.settings(bots, tmp_path)) for _run in range(2)]
    assert [outcome.states for outcome in outcomes] == [{"n[01:64]": "failed"}] * 2
    digest = "MetaX fleet\nSick (64): n[01:64] - unhealthy: link_down"
    assert [(bot.messages, bot.refusals) for bot in bots] == [([digest], [])] * 4
    assert chats.leaks(bots, outcomes[0].output) == []
