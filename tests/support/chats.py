"""One stand-in bot of each kind."""

from contextlib import contextmanager

from lab.chat import Bot, serving


@contextmanager
def bots():
    made = [
        Bot("dingtalk", "dt0k3n-aaaa", "SECd1ngs3cret", "MetaX"),
        Bot("feishu", "ft0k3n-bbbb", "f3ishus3cret", "MetaX"),
        Bot("wecom", "wt0k3n-cccc"),
        Bot("slack", "st0k3n-dddd"),
    ]
    with serving(*made):
        yield made


def settings(bots, folder):
    webhooks = [{"kind": bot.kind, "url": bot.url} | ({"secret": bot.secret} if bot.secret else {}) for bot in bots]
    return {"metax_notify": webhooks, "metax_notify_folder": str(folder)}


def leaks(bots, text):
    return [secret for bot in bots for secret in (bot.token, bot.secret) if secret and secret in text]
