"""Tells each chat what has changed since its last message. What it was told is kept on the controller."""

from __future__ import annotations

import hashlib
import json
import time
from pathlib import Path

from ansible.utils.display import Display

from ...module_utils._base._errors import Refusal, refusal_of
from ...module_utils._base._files import exclusively, read_text, write_atomically
from .._core._settings import Variables
from . import _news
from ._chat import Chats, Webhook
from ._news import Fact, Facts

FORMAT = 1
# DingTalk and WeCom take 20 messages a minute.
PAUSE_SECONDS = 3.1
LOCK_SECONDS = 120


def _load(path: Path) -> tuple[dict[str, str], Facts, float]:
    """What was told, what could not be sent, and when the last message went."""
    try:
        document = json.loads(read_text(path) or "null") or {"format": FORMAT, "data": {}}
        data = {FORMAT: document["data"]}[document["format"]]
        unsent = {subject: Fact(*fact) for subject, fact in data.get("unsent", {}).items()}
        return dict(data.get("told", {})), unsent, float(data.get("when", 0))
    except (ValueError, KeyError, TypeError, AttributeError):
        cause = f"{path} is damaged, or from a newer gpufleet.metax"
        raise Refusal(cause, "Delete it. The next message then repeats what is wrong.") from None


def _tell(webhook: Webhook, facts: Facts, folder: Path) -> None:
    path = folder / f"{hashlib.sha256(webhook.url.encode()).hexdigest()[:16]}.json"
    told, unsent, when = _load(path)
    news = _news.untold(unsent | facts, told)

    def save(told: dict[str, str], unsent: Facts) -> None:
        data = {"told": {key: value for key, value in told.items() if value}, "unsent": unsent, "when": time.time()}
        write_atomically(path, json.dumps({"format": FORMAT, "data": data}).encode(), 0o600)

    if news or unsent:
        # First, since a folder that cannot be written would have every run repeat the message.
        save(told, news)
    if not news:
        return
    time.sleep(min(PAUSE_SECONDS, max(0, when + PAUSE_SECONDS - time.time())))
    trouble = webhook.send(_news.message(news, webhook.escaped))
    if trouble:
        raise Refusal(trouble, "The next run tries again.")
    save(told | {subject: fact.value for subject, fact in news.items()}, {})
    Display().display(f"Told {webhook.name} of {len(news)} change{'s' * (len(news) > 1)}.")


def notify(given: Variables, facts: Facts) -> None:
    """It raises nothing, since no run is to fail for a chat."""
    try:
        webhooks, folder = given.read(Chats).webhooks, given.read(Chats).folder
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with exclusively(folder, LOCK_SECONDS):
            for webhook in webhooks:
                try:
                    _tell(webhook, facts, folder)
                except Refusal as refusal:
                    Display().warning(f"Nothing was sent to {webhook.name}: {refusal}")
    except Refusal as refusal:
        Display().warning(f"No chat was told: {refusal}")
    except OSError as error:
        Display().warning(f"metax_notify_folder cannot be used: {refusal_of(error)}")
