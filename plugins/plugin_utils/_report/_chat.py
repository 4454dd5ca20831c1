"""Posts one text to a chat's webhook. No message from here holds its address or its secret."""

from __future__ import annotations

import base64
import hmac
import json
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit

from ...module_utils._base._errors import Refusal
from ...module_utils._base._process import deadline
from ...module_utils._base._redact import without
from ...module_utils._base._values import printable
from .._core._settings import Variables

NAME = "metax_notify"
KINDS, SIGNED = ("dingtalk", "feishu", "wecom", "slack"), ("dingtalk", "feishu")
SECONDS, ANSWER_BYTES = 15, 4096
URL = re.compile(r"https?://[\w.-]+(:\d{1,5})?/[!-~]*", re.ASCII)
# Feishu and WeCom read mentions between angle brackets even in plain text, and have no way to escape them.
PLAIN = str.maketrans("<>", "\u2039\u203a")
FOR_SLACK = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def _signature(key: str, message: str) -> str:
    return base64.b64encode(hmac.digest(key.encode(), message.encode(), "sha256")).decode()


@dataclass(frozen=True)
class Webhook:
    # What messages call it.
    name: str
    kind: str
    url: str = field(repr=False)
    secret: str = field(repr=False)

    @classmethod
    def parse(cls, number: int, entry: Mapping[str, object]) -> Webhook:
        """Any key or value may be the address, so none is quoted."""
        name = f"Entry {number} of {NAME}"
        kind, url, secret = (str(entry.get(key) or "").strip() for key in ("kind", "url", "secret"))
        if set(entry) - {"kind", "url", "secret"}:
            raise Refusal(f"{name} has a key that is not known", "Give it kind, url and perhaps secret.")
        if kind.lower() not in KINDS:
            raise Refusal(f"{name} has no kind that is known", f"Choose one of: {', '.join(KINDS)}.")
        if not URL.fullmatch(url):
            raise Refusal(f"{name} has no url that can be used", "Give the whole address, from https:// on.")
        if secret and kind.lower() not in SIGNED:
            raise Refusal(f"{name} has a secret, and {kind.lower()} takes no signature", "Leave it out.")
        return cls(f"entry {number} of {NAME} ({kind.lower()})", kind.lower(), url, secret)

    def escaped(self, text: str) -> str:
        return text.translate(FOR_SLACK if self.kind == "slack" else PLAIN)

    def request(self, text: str, now: float) -> tuple[str, dict[str, object]]:
        """The address and the body, for a text that has been escaped."""
        if self.kind == "slack":
            return self.url, {"text": text, "mrkdwn": False}
        if self.kind == "feishu":
            signed = {"timestamp": str(int(now)), "sign": _signature(f"{int(now)}\n{self.secret}", "")}
            return self.url, {"msg_type": "text", "content": {"text": text}, **(signed if self.secret else {})}
        stamp = int(now * 1000)
        query = urlencode({"timestamp": stamp, "sign": _signature(self.secret, f"{stamp}\n{self.secret}")})
        url = f"{self.url}{'&' if '?' in self.url else '?'}{query}" if self.secret else self.url
        return url, {"msgtype": "text", "text": {"content": text}}

    def _accepts(self, answer: str) -> bool:
        """All but Slack refuse with HTTP 200 and a code."""
        if self.kind == "slack":
            return answer.strip() == "ok"
        with suppress(ValueError, LookupError, TypeError):
            return str(json.loads(answer)["code" if self.kind == "feishu" else "errcode"]) == "0"
        return False

    def send(self, text: str) -> str | None:
        """Why the text was not delivered, or None."""
        from ansible.module_utils.urls import open_url  # Most runs send nothing, and it is slow to import.

        url, body = self.request(text, time.time())
        data, headers = json.dumps(body, ensure_ascii=False), {"Content-Type": "application/json; charset=utf-8"}
        try:
            with deadline(SECONDS):
                options = {"timeout": SECONDS, "follow_redirects": "none", "use_netrc": False}
                reply = open_url(url, data.encode(errors="replace"), headers, "POST", **options)
                answer = reply.read(ANSWER_BYTES).decode(errors="replace")
            trouble = None if self._accepts(answer) else f"it was refused: {answer or 'the answer is empty'}"
        except HTTPError as error:
            trouble = f"it was refused with HTTP {error.code}"
        except (OSError, HTTPException, ValueError) as error:
            trouble = f"there was no answer: {getattr(error, 'reason', error)}"
        hidden = {url, self.secret, str(urlsplit(url).hostname), *re.findall(r"[^/?&=]{6,}", url.partition("//")[2])}
        return trouble and " ".join(printable(without(trouble, hidden - {""})).split())[:200]


@dataclass(frozen=True)
class Chats:
    webhooks: list[Webhook]
    folder: Path

    @classmethod
    def read(cls, given: Variables) -> Chats:
        try:
            entries = given[NAME]
        except Refusal:
            # Ansible's own words may quote the value.
            cause = f"{NAME} is no list of mappings, or a template in it cannot be evaluated"
            raise Refusal(cause, "Write it like [{kind: slack, url: ADDRESS}].") from None
        webhooks = [Webhook.parse(number, entry) for number, entry in enumerate(entries, 1)]
        return cls(webhooks, Path(os.path.expanduser(given["metax_notify_folder"])))
