"""A request that may take long, on a real socket. The server counts pings, so that no test depends on the clock."""

import socketserver
import threading
from http.server import BaseHTTPRequestHandler

import pytest

from plugins.module_utils._docker import _engine

NEVER = 10**9


class Engine(BaseHTTPRequestHandler):
    def answer(self):
        self.wfile.write(b'HTTP/1.0 200 OK\r\n\r\n"done"')

    def do_GET(self):
        self.server.pings += 1
        if self.server.pings > self.server.freezes_after:
            self.server.done.wait(10)
            return
        self.answer()
        if self.server.pings >= self.server.done_after:
            self.server.done.set()

    def do_DELETE(self):
        if self.server.done.wait(10):
            self.answer()


@pytest.fixture
def engine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DOCKER_HOST", "unix://socket")
    monkeypatch.setattr(_engine, "TIMEOUT", 1)
    monkeypatch.setattr(_engine, "PING_TIMEOUT", 1)
    with socketserver.ThreadingUnixStreamServer("socket", Engine) as server:
        server.pings, server.freezes_after, server.done_after, server.done = 0, NEVER, NEVER, threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.done.set()
        server.shutdown()


def test_slow_work_is_waited_for_while_the_engine_answers(engine):
    engine.done_after = 3
    assert _engine.call("DELETE", "/containers/large", timeout=1800) == "done"


@pytest.mark.parametrize(("freezes_after", "timeout"), [(1, 1800), (NEVER, 1.5)], ids=["frozen", "never done"])
def test_the_wait_ends_with_the_first_unanswered_ping_or_with_its_own_time(engine, freezes_after, timeout):
    engine.freezes_after = freezes_after
    with pytest.raises(_engine.EngineError, match="does not answer") as raised:
        _engine.call("DELETE", "/containers/large", timeout=timeout)
    assert raised.value.timed_out
