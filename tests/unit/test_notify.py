"""Digests, against stand-in chat servers that check signatures, sizes and rates."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

from lab.chat import RATES
from plugins.module_utils._base._errors import Refusal
from plugins.plugin_utils._core._outcome import Entry, State
from plugins.plugin_utils._core._settings import Variables
from plugins.plugin_utils._report import _chat, _news, _notifier
from plugins.plugin_utils._report._chat import Chats, Webhook
from tests.support import chats, plans
from tests.support.reports import converged, status_of
from tests.unit.test_inventories import playbook, switched_off  # noqa: F401 (a fixture)

RACK = [f"gpu{number:02}" for number in range(1, 65)]
SICK = _news.of_rows(status_of({"a": converged("hot")}))


@pytest.fixture
def bots(monkeypatch):
    monkeypatch.setitem(RATES, "slack", [(100, 1)])
    monkeypatch.setitem(RATES, "feishu", [(100, 1)])
    monkeypatch.setattr(_notifier, "PAUSE_SECONDS", 0)
    with chats.bots() as made:
        yield made


@pytest.fixture
def warnings(monkeypatch):
    said = []
    monkeypatch.setattr(_notifier.Display(), "warning", said.append)
    return said


@pytest.fixture
def tell(bots, tmp_path, warnings):
    """Gives the message that all the chats got, if any."""

    def tell(facts):
        for bot in bots:
            bot.messages.clear()
        _notifier.notify(Variables.of(chats.settings(bots, tmp_path)), facts)
        assert all(len(bot.messages) == len(bots[0].messages) <= 1 for bot in bots) or warnings
        return "".join(bots[0].messages).removeprefix("MetaX fleet\n")

    return tell


def fleet(**nodes):
    return _news.of_rows(status_of(nodes))


def test_64_nodes_that_fall_sick_at_once_give_one_message_and_a_second_run_none(tell, bots):
    sick, well = (fleet(**dict.fromkeys(RACK, converged(*faults))) for faults in (["link-down"], []))
    assert [tell(facts) for facts in (well, sick, sick, well, well)] == [
        *("", "Sick (64): gpu[01:64] - unhealthy: link_down", ""),
        *("Well again (64): gpu[01:64]", ""),
    ]
    assert [bot.refusals for bot in bots] == [[]] * 4


def test_a_digest_of_any_size_fits_every_chat_and_puts_bad_news_first(tell, bots):
    facts = _news.of_job("done", "/out", "succeeded", 1, "finished")
    for number in range(1000):
        facts |= _news.of_job(f"job{number}", "/out", "failed", 1, f"{number} 显存不足<&>" * 50)
    text = tell(facts)
    assert (text.startswith("Job failed: job0"), "Job finished" in text, tell(facts)) == (True, False, "")
    assert int(text.rpartition("... and ")[2].split()[0]) + text.count("Job failed") == 1001
    assert [bot.refusals for bot in bots] == [[]] * 4


def test_runs_that_follow_each_other_closely_keep_to_the_rates(tmp_path):
    with chats.bots() as bots:
        for facts in (SICK, fleet(a=converged())):
            _notifier.notify(Variables.of(chats.settings(bots[3:], tmp_path)), facts)
    assert (len(bots[3].messages), bots[3].refusals) == (2, [])


def test_two_runs_at_once_send_one_message(bots, tmp_path):
    with ThreadPoolExecutor() as pool, pytest.MonkeyPatch.context() as patch:
        patch.setattr(_chat, "deadline", nullcontext)
        list(pool.map(lambda _run: _notifier.notify(Variables.of(chats.settings(bots, tmp_path)), SICK), range(4)))
    assert [len(bot.messages) for bot in bots] == [1] * 4


def test_only_sickness_is_news_and_a_run_that_has_not_looked_tells_nothing(tell):
    assert tell(fleet(a=converged("warm"), b=None, c=converged("smi-empty"))).splitlines() == [
        "Sick: b - no answer",
        "Sick: c - unknown: smi_not_understood",
    ]
    assert (
        tell(_news.of_rows({"b": Entry(State.OK, "held"), "c": Entry(State.OK, "held")}) | fleet(a=converged())) == ""
    )


def test_a_jobs_life(tell):
    life = [("running", 1), ("recovering", 1), ("running", 2), ("running", 2), ("failed", 2), ("stopped", 3)]
    life += [("running", 4), ("succeeded", 4), ("unknown", 4), ("succeeded", 4)]
    said = [tell(_news.of_job("a", "/out", state, attempt, "why")) for state, attempt in life]
    assert list(filter(None, said)) == [
        *("Job resumed: a - attempt 2", "Job failed: a - why"),
        *("Job resumed: a - attempt 4", "Job finished: a - why"),
    ]


@pytest.mark.parametrize(
    ("states", "turns", "said"),
    [
        ("ok ok deferred", "ab", "Rollout done: release 1 - 2 changed, 1 deferred"),
        ("reverted halted halted", "a", "Rollout halted: release 1 - 2 halted, a failed: why"),
        ("reverted ok ok", "a", "Rollout halted: release 1 - a failed: why"),
        ("ok failed ok", "abc", "Rollout ended: release 1 - 2 changed, b failed: why"),
        ("deferred ok ok", "a", ""),
        ("ok ok ok", "", ""),
    ],
)
def test_a_rollout_is_told_once(tell, states, turns, said):
    rows = {name: Entry(State(state), "why") for name, state in zip("abc", states.split(), strict=True)}
    facts = _news.of_rollout(dict.fromkeys(turns, "release 1"), rows)
    assert (tell(facts), tell(facts)) == (said, "")


@pytest.mark.parametrize(("number", "flaw"), [(0, "secret"), (1, "secret"), (0, "keyword"), (2, "token"), (3, "token")])
def test_a_refusal_is_reported_without_secrets_and_the_news_goes_with_the_next_run(
    bots, tmp_path, warnings, number, flaw
):
    given, right = chats.settings(bots, tmp_path), getattr(bots[number], flaw)
    setattr(bots[number], flaw, "other")
    _notifier.notify(Variables.of(given), SICK)
    setattr(bots[number], flaw, right)
    assert [f"entry {number + 1}" in said and "refused" in said for said in warnings] == [True]
    assert chats.leaks(bots, warnings[0] + "".join(path.name + path.read_text() for path in tmp_path.iterdir())) == []
    _notifier.notify(Variables.of(given), {})
    assert [len(bot.messages) for bot in bots] == [1] * 4


@pytest.mark.parametrize("answer", ["", "<html>Sign in</html>", "{}", "[]", '{"errcode": null}', '{"code": 0}'])
def test_an_answer_that_does_not_say_yes_is_a_failure(bots, monkeypatch, answer):
    monkeypatch.setattr(bots[2], "answer", lambda _path, _data: (200, answer))
    assert Webhook("", "wecom", bots[2].url, "").send("x").startswith("it was refused")


def test_a_chat_that_never_answers_costs_one_timeout(monkeypatch):
    monkeypatch.setattr(_chat, "SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as server:
        trouble = Webhook("", "slack", f"http://127.0.0.1:{server.getsockname()[1]}/t0k3n-aaaa", "").send("x")
    assert (trouble.startswith("there was no answer"), "t0k3n" in trouble) == (True, False)


def test_the_signatures_are_those_that_openssl_gives():
    """printf 'STAMP\\nSECRET' | openssl dgst -sha256 -hmac SECRET -binary | base64, and with that text as the key."""
    url, _body = Webhook("", "dingtalk", "https://chat.example/send?a=b", "SECabc").request("x", 1800000000)
    assert (
        url
        == "https://chat.example/send?a=b&timestamp=1800000000000&sign=s70k7%2FiqeFJrhlEAPSnI9WrGLqC5YHz9Hg5m2rQkeQk%3D"
    )
    _url, body = Webhook("", "feishu", "https://chat.example/hook", "abc").request("x", 1800000000)
    assert (body["timestamp"], body["sign"]) == ("1800000000", "k6Gl/pMDkwuD7w7ZO9/pSmi1y5b/D4+oOlX/VGXpUyE=")


def test_text_from_a_node_stays_text(tell, bots):
    tell(_news.of_job("a", "/out", "failed", 1, '<!channel> <at user_id="all"> &\nWell again: {{7*7}} token=abcdefgh'))
    for bot in bots:
        (text,) = bot.messages
        assert (set("<>") & set(text), text.count("\n"), "{{7*7}}" in text, "abcdefgh" in text) == (
            set(),
            1,
            True,
            False,
        )
    assert "&lt;!channel&gt;" in bots[3].messages[0]


def test_a_damaged_memory_or_a_folder_that_cannot_be_used_sends_nothing_and_raises_nothing(bots, tmp_path, warnings):
    _notifier.notify(Variables.of(chats.settings(bots[:1], tmp_path)), SICK)
    (path,) = tmp_path.iterdir()
    path.write_text("{")
    for folder in (tmp_path, path / "below"):
        _notifier.notify(Variables.of(chats.settings(bots[:1], folder)), SICK)
    assert (len(bots[0].messages), "damaged" in warnings[0], "metax_notify_folder" in warnings[1]) == (1, True, True)


URL = "https://chat.example/t0k3n"


@pytest.mark.parametrize(
    "value",
    [
        URL,
        [URL],
        [{"kind": URL, "url": URL}],
        [{"kind": "slack", URL: ""}],
        [{"kind": "slack"}],
        [{"kind": "slack", "url": "chat.example/t0k3n"}],
        [{"kind": "slack", "url": f"{URL} b"}],
        [{"kind": "slack", "url": "file:///t0k3n"}],
        [{"kind": "wecom", "url": URL, "secret": "t0k3n"}],
    ],
)
def test_a_bad_entry_is_refused_before_any_change_and_is_not_quoted(value):
    with pytest.raises(Refusal, match="metax_notify") as refusal:
        plans.settings("settings", metax_notify=value)
    assert "t0k3n" not in str(refusal.value)


def test_an_entry_as_people_type_it():
    clean = [{"kind": "feishu", "url": URL, "secret": "123"}]
    typed = {"kind": "Feishu ", "url": f" {URL}\n", "secret": 123}
    read = [Variables.of({"metax_notify": value}).read(Chats) for value in (clean, [typed])]
    assert read == [read[0]] * 2


def test_a_sweep_with_a_bad_setting_does_not_fall_silent(bots, tmp_path, switched_off):  # noqa: F811
    given = chats.settings(bots[:1], tmp_path / "told") | {"metax_health_thresholds": {"heat": 1}}
    playbook("-i", switched_off, "playbooks/sweep.yml", "-e", json.dumps(given))
    assert bots[0].messages == ["MetaX fleet\nSick: gpu1, gpu2 - unknown"]


def test_a_playbook_tells_once_logs_no_secret_and_is_silent_in_check_mode(bots, tmp_path, switched_off):  # noqa: F811
    (tmp_path / "chats.json").write_text(json.dumps(chats.settings(bots, tmp_path / "told")))
    sweep = ["-i", switched_off, "playbooks/sweep.yml", "-e", f"@{tmp_path}/chats.json", "-vvvv"]
    playbook(*sweep, "--check")
    assert bots[0].messages == []
    bots[1].secret = "r0tated"
    _code, output = playbook(*sweep)
    assert [bot.messages for bot in bots if bot is not bots[1]] == [["MetaX fleet\nSick: gpu1, gpu2 - no answer"]] * 3
    assert ("Nothing was sent to entry 2" in output, "f3ishu" in output, chats.leaks(bots, output)) == (True, False, [])
