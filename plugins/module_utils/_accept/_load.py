"""One test of acceptance. It runs apart from SSH and under the lock, but only while its controller keeps asking."""

from __future__ import annotations

import fcntl
import json
import os
import re
import select
import signal
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Mapping, NamedTuple

from .._base import _processes, _state
from .._base._errors import Deferred, Refusal, tail
from .._base._files import is_locked, read_text, write_atomically
from .._base._outcome import Outcome, Result
from .._base._process import Completed
from .._base._redact import redact_json, secrets_in
from .._container import _containers
from .._docker import _engine
from .._docker._inspected import Container
from .._safety import _gate, _lease, _operation

MARK = "METAX_TEST"
LOOK_SECONDS, RECONNECT_SECONDS, END_SECONDS, KEEP_SECONDS = 1, 10, 20, 86400
# As in load_test.py.
RESULT = re.compile(r"^metax-result (\{.*\})", re.MULTILINE)


class Test(NamedTuple):
    token: str
    program: str
    order: Mapping[str, object]
    env: Mapping[str, str]
    # Seconds that it may take, and for which it goes on without being asked for.
    limit: int
    patience: int
    gate: _gate.Policy
    lease: _lease.Lease


def _pulse(token: str) -> Path:
    """The test keeps this file locked. A follower keeps emptying it, and fills it when its caller has gone."""
    return _state.lock_folder("accept") / token


class Own:
    """The test's processes. One that is ending has lost its environment, and may take long in the driver."""

    def __init__(self, container_id: str, token: str) -> None:
        self.container_id, self.mark = container_id, f"{MARK}={token}"
        self.sessions: set[int] = set()

    def now(self) -> list[_processes.Process]:
        living = list(_processes.living())
        marked = _processes.marked(living, self.container_id, self.mark)
        # Only a session that the test has begun, and only while it lasts, since its number is then free again.
        self.sessions |= {item.pid for item in marked if item.pid == item.session}
        self.sessions &= {item.session for item in living}
        return [item for item in living if item in marked or item.session in self.sessions]


def _scope(gate: _gate.Policy, container: Container) -> _gate.Scope:
    """A job may share its node with others. Otherwise all of the node must be idle."""
    return _gate.scope_of(container) if gate.job else _gate.Scope(container.name, whole_node=True)


def _require_no_newcomer(test: Test, container: Container, own: Own) -> None:
    gate = test.gate._replace(excused=own.now)
    # A process of the test that begins and ends within a look seems to be a stranger, but only once.
    for _look in range(3):
        verdict = _gate.ask(gate, _gate.Purpose.TESTING, _scope(gate, container))
        if verdict.passes:
            return
    raise Deferred(f"the test gave way; {verdict}")


def _watch(test: Test, container: Container, own: Own, running: Future[Completed]) -> None:
    touched, heard = 0, time.monotonic()
    while not wait([running], LOOK_SECONDS).done:
        pulse = _pulse(test.token).stat()
        # Only that its time has changed counts, since a new node's clock may be set at any moment.
        touched, heard = pulse.st_mtime_ns, heard if pulse.st_mtime_ns == touched else time.monotonic()
        if time.monotonic() - heard > (RECONNECT_SECONDS if pulse.st_size else test.patience):
            raise Deferred("the test was ended, since its controller no longer asked for it")
        _require_no_newcomer(test, container, own)


def _end(own: Own, running: Future[Completed]) -> bool:
    deadline = time.monotonic() + END_SECONDS
    while time.monotonic() < deadline:
        has_returned, left = running.done(), own.now()
        if has_returned and not left:
            return True
        for process in left:
            with suppress(ProcessLookupError):
                os.kill(process.pid, signal.SIGKILL)
        time.sleep(0.1)
    return False


def _run(test: Test) -> Result:
    container = _containers.running(test.gate.scope.container)
    _gate.require(test.gate, _gate.Purpose.TEST, _scope(test.gate, container))
    argv, env = ["python", "-c", test.program, json.dumps(test.order)], {**test.env, MARK: test.token}
    running = ThreadPoolExecutor(1).submit(_engine.execute, container.id, argv, test.limit, env, tethered=True)
    own = Own(container.id, test.token)
    try:
        _watch(test, container, own, running)
    finally:
        has_ended = _end(own, running)
    done = running.result(0)
    found = RESULT.findall(done.stdout)
    said = f"its program gave no result ({done.trouble or done.code}): {tail(done.output, 1)}"
    result = {**(json.loads(found[-1]) if found else {"silence": said}), "stuck": not has_ended}
    secrets = secrets_in(dict(test.env)) | secrets_in(container.environment)
    return Result(Outcome.PASSED, "measured", details=[redact_json(json.dumps(result), secrets)])


def start(test: Test) -> None:
    """Asked twice, it starts one."""
    pulse = _pulse(test.token)
    if pulse.exists():
        return
    for old in pulse.parent.iterdir():
        with suppress(FileNotFoundError):
            if old.stat().st_mtime < time.time() - KEEP_SECONDS and not is_locked(old):
                old.unlink()

    def keep(done: Result) -> None:
        write_atomically(pulse.with_suffix(".json"), json.dumps(done.as_dict()).encode())

    lease = test.lease._replace(seconds=test.limit + 3 * END_SECONDS)
    with pulse.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _operation.perform_unwatched(lease, "acceptance", lambda: _run(test), keep)


def follow(token: str, seconds: int) -> dict[str, object]:
    """Waits so long for the test's end. Until then the answer has no `outcome`."""
    pulse, deadline, caller = _pulse(token), time.monotonic() + seconds, select.poll()
    # With no event asked for, only a hang-up is told.
    caller.register(1, 0)
    while is_locked(pulse):
        pulse.write_text("")
        if time.monotonic() > deadline:
            return {}
        if caller.poll(200):
            pulse.write_text("hung up")
            return {}
    text = read_text(pulse.with_suffix(".json"))
    if text:
        return {key: value for key, value in json.loads(text).items() if key != "failed"}
    if pulse.exists():
        raise Refusal("The test's process on the node was killed", "Run this again.")
    # The folder is in memory.
    return {"outcome": Outcome.REBOOTING.value, "msg": "the node has rebooted"}
