"""Stand-ins for the webhooks of DingTalk, Feishu, WeCom and Slack, with their signatures, sizes and rates.

They follow the services' documentation. None has been compared with the real service.
"""

import base64
import hashlib
import hmac
import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

PATHS = {
    "dingtalk": "/robot/send?access_token={}",
    "feishu": "/open-apis/bot/v2/hook/{}",
    "wecom": "/cgi-bin/webhook/send?key={}",
    "slack": "/services/T000/B000/{}",
}
# So many messages within so many seconds.
RATES = {"dingtalk": [(20, 60)], "feishu": [(100, 60), (5, 1)], "wecom": [(20, 60)], "slack": [(1, 1)]}
CODES = {
    "dingtalk": {"body": 40035, "token": 300001, "sign": 310000, "keyword": 310000, "size": 460101, "rate": 130101},
    "feishu": {"body": 9499, "token": 19001, "sign": 19021, "keyword": 19024, "size": 9499, "rate": 11232},
    "wecom": {"body": 40008, "token": 93000, "size": 40058, "rate": 45009},
}
SLACK = {"body": (400, "invalid_payload"), "token": (404, "no_service"), "rate": (429, "rate_limited")}
CLOCK_SECONDS, BLOCK_SECONDS = 3600, 600


def _mac(key: str, message: str) -> str:
    return base64.b64encode(hmac.new(key.encode(), message.encode(), hashlib.sha256).digest()).decode()


@dataclass
class Bot:
    kind: str
    token: str
    secret: str = ""
    keyword: str = ""
    url: str = ""
    # The texts that reached the chat, and why others did not.
    messages: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    blocked_until: float = 0

    def _text(self, body: Any) -> str:
        if self.kind == "slack":
            return str(body["text"])[:40000]
        kind, text = (
            (body["msg_type"], body["content"]["text"])
            if self.kind == "feishu"
            else (body["msgtype"], body["text"]["content"])
        )
        return str({"text": text}[kind])

    def _is_signed(self, query: dict[str, list[str]], body: Any) -> bool:
        if self.kind == "dingtalk":
            stamp, sign = query.get("timestamp", ["0"])[0], query.get("sign", [""])[0]
            wanted, seconds = _mac(self.secret, f"{stamp}\n{self.secret}"), int(stamp) / 1000
        else:
            stamp, sign = body.get("timestamp", "0"), body.get("sign")
            wanted, seconds = _mac(f"{stamp}\n{self.secret}", ""), int(stamp)
        return isinstance(stamp, str) and sign == wanted and abs(time.time() - seconds) <= CLOCK_SECONDS

    def _is_too_fast(self) -> bool:
        now = time.monotonic()
        self.times.append(now)
        over = any(sum(now - when < seconds for when in self.times) > most for most, seconds in RATES[self.kind])
        if over and self.kind == "dingtalk":
            self.blocked_until = now + BLOCK_SECONDS
        return over or now < self.blocked_until

    def _objection(self, path: str, data: bytes) -> str | None:
        if path.partition("&")[0] != PATHS[self.kind].format(self.token):
            return "token"
        try:
            body = json.loads(data.decode())
            text = self._text(body)
        except (ValueError, LookupError, TypeError):
            return "body"
        size, most = (len(text.encode()), 2048) if self.kind == "wecom" else (len(data), 20000)
        checks = {
            "sign": self.secret and not self._is_signed(parse_qs(urlsplit(path).query), body),
            "keyword": self.keyword not in text,
            "size": size > most and self.kind != "slack",
            "rate": self._is_too_fast(),
        }
        objection = next((name for name, fails in checks.items() if fails), None)
        self.messages += [] if objection else [text]
        return objection

    def answer(self, path: str, data: bytes) -> tuple[int, str]:
        objection = self._objection(path, data)
        self.refusals += [objection] if objection else []
        if self.kind == "slack":
            return SLACK[objection] if objection else (200, "ok")
        code, said = (CODES[self.kind][objection], f"bad {objection} for {path}") if objection else (0, "ok")
        return 200, json.dumps(
            {"code": code, "msg": said} if self.kind == "feishu" else {"errcode": code, "errmsg": said}
        )


@contextmanager
def serving(*bots: Bot) -> Iterator[None]:
    """On this machine's loopback. It gives each bot its address, and there may be one bot of each kind."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            bot = next(bot for bot in bots if self.path.startswith(PATHS[bot.kind][:-2]))
            status, text = bot.answer(self.path, self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        for bot in bots:
            bot.url = f"http://127.0.0.1:{server.server_port}{PATHS[bot.kind].format(bot.token)}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
