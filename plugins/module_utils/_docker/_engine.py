"""The few Docker Engine API calls that probes and the gate need, before `requests` is on the node."""

from __future__ import annotations

import base64
import http.client
import json
import os
import select
import socket
import struct
import time
from contextlib import closing, contextmanager, suppress
from typing import Any, Dict, Iterator, Mapping, NamedTuple, Sequence, Union
from urllib.parse import quote, urlencode

from .._base._errors import Refusal
from .._base._process import OUTPUT_LIMIT, Completed
from . import _orphans
from ._inspected import Container

TIMEOUT = 60
PING, PING_TIMEOUT = "/_ping", 20
# In a file mode as Go writes it.
_FOLDER = 1 << 31


class EngineError(Refusal):
    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause, "See 'journalctl -u docker' on the node.")
        self.status = status

    @property
    def timed_out(self) -> bool:
        return isinstance(self.__cause__, socket.timeout)


# The answers to GET requests, by their target.
Memory = Dict[str, Union["Answer", EngineError]]
_memories: list[Memory | None] = [None]


def socket_path() -> str:
    host = os.environ.get("DOCKER_HOST", "")
    return host[len("unix://") :] if host.startswith("unix://") else "/var/run/docker.sock"


class _Connection(http.client.HTTPConnection):
    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(socket_path())


class Answer(NamedTuple):
    status: int
    body: bytes
    # By their names in lower case.
    headers: Mapping[str, str]


def _await_answer(connection: _Connection, timeout: float) -> None:
    """Slow work may take all its time, but only while the engine answers pings."""
    deadline = time.monotonic() + timeout
    while not select.select([connection.sock], [], [], PING_TIMEOUT)[0]:
        if time.monotonic() > deadline:
            raise socket.timeout("timed out")
        _exchange("GET", PING, b"", PING_TIMEOUT, {})


def _exchange(method: str, target: str, body: bytes, timeout: float, headers: Mapping[str, str]) -> Answer:
    with closing(_Connection("localhost", timeout=timeout)) as connection:
        connection.request(method, target, body or None, {"Content-Type": "application/json", **headers})
        if timeout > TIMEOUT:
            _await_answer(connection, timeout)
        response = connection.getresponse()
        named = {name.lower(): value for name, value in response.getheaders()}
        return Answer(response.status, response.read(16 * OUTPUT_LIMIT), named)


def _send(method: str, target: str, body: object, timeout: float, headers: Mapping[str, str] | None) -> Answer:
    payload = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
    try:
        answer = _exchange(method, target, payload, timeout, headers or {})
    except (OSError, http.client.HTTPException) as error:
        raise EngineError(f"Docker does not answer on {socket_path()} ({error})") from error
    if answer.status >= 400:
        message = answer.body.decode("utf-8", "replace")
        with suppress(ValueError, KeyError, TypeError):
            message = json.loads(answer.body)["message"]
        raise EngineError(f"Docker refused: {message}", answer.status)
    return answer


@contextmanager
def remembering(memory: Memory | None) -> Iterator[None]:
    """Asks Docker for each thing once. It is only for looks after which nothing is changed."""
    _memories.append(memory)
    try:
        yield
    finally:
        _memories.pop()


def _recall(memory: Memory, target: str, timeout: float) -> Answer:
    if target not in memory:
        try:
            memory[target] = _send("GET", target, None, timeout, None)
        except EngineError as error:
            # An engine that has fallen silent is not waited for again.
            memory.update(dict.fromkeys([target, PING] if error.timed_out else [target], error))
    answer = memory[target]
    if isinstance(answer, EngineError):
        raise answer
    return answer


def _request(
    method: str, target: str, body: object = None, timeout: float = TIMEOUT, headers: Mapping[str, str] | None = None
) -> Answer:
    """The ping names the API's version. It also keeps a request from waiting in a frozen engine, to act hours later."""
    memory = _memories[-1]
    version = _recall({} if memory is None else memory, PING, PING_TIMEOUT).headers.get("api-version")
    target = f"/v{version}{target}" if version else target
    if memory is not None and method == "GET" and not headers:
        return _recall(memory, target, timeout)
    return _send(method, target, body, timeout, headers)


def call(
    method: str,
    path: str,
    body: object = None,
    timeout: float = TIMEOUT,
    headers: Mapping[str, str] | None = None,
    **query: object,
) -> Any:
    data = _request(method, quote(path) + (f"?{urlencode(query)}" if query else ""), body, timeout, headers).body
    try:
        return json.loads(data) if data else None
    except ValueError as error:
        raise EngineError(f"Docker's answer about {path} broke off") from error


def _inspect(path: str) -> dict[str, Any] | None:
    try:
        found: dict[str, Any] = call("GET", path)
    except EngineError as error:
        if error.status == 404:
            return None
        raise
    return found


def is_present() -> bool:
    """False only where nothing of Docker's runs. With live-restore, containers outlive the engine and its socket."""
    if os.path.exists(socket_path()):
        return True
    if _orphans.exist():
        raise EngineError(f"Docker does not answer on {socket_path()}, and containers still run without it")
    return False


def image(reference: str) -> dict[str, Any] | None:
    return _inspect(f"/images/{reference}/json")


def container(name: str) -> Container | None:
    found = _inspect(f"/containers/{name}/json")
    # Docker also takes a name for the start of an ID.
    return Container(found) if found and name in (found["Name"].lstrip("/"), found["Id"]) else None


def _streams(frames: bytes) -> Iterator[tuple[int, bytes]]:
    offset = 0
    while offset + 8 <= len(frames):
        stream, size = struct.unpack_from(">BxxxI", frames, offset)
        yield stream, frames[offset + 8 : offset + 8 + size]
        offset += 8 + size


def last_output(found: Container, lines: int) -> str:
    log = _request("GET", f"/containers/{found.id}/logs?stdout=1&stderr=1&tail={lines}").body
    # A terminal's output comes without frames.
    text = log if found.inspected["Config"].get("Tty") else b"".join(data for _stream, data in _streams(log))
    return text.decode("utf-8", "replace")


def archive(container_id: str, path: str) -> bytes:
    """A file or a folder of a container, as tar."""
    return _request("GET", f"/containers/{container_id}/archive?{urlencode({'path': path})}").body


def unpack(container_id: str, tar: bytes) -> None:
    _request("PUT", f"/containers/{container_id}/archive?path=/", tar, headers={"Content-Type": "application/x-tar"})


def holds_bytes(container_id: str, path: str) -> bool:
    """False for an empty file, and for a folder or a socket, which have no content of their own."""
    answer = _request("HEAD", f"/containers/{container_id}/archive?{urlencode({'path': path})}")
    status = json.loads(base64.b64decode(answer.headers["x-docker-container-path-stat"]))
    return bool(status["size"]) and not status["mode"] & _FOLDER


def execute(
    container_id: str, argv: Sequence[str], timeout: int, env: Mapping[str, str] | None = None, tethered: bool = False
) -> Completed:
    """Run a command in a container. It is ended from inside, since Docker cannot end an exec.

    With `tethered`, its input stays open for as long as this process lives.
    """
    options = {
        "Cmd": ["timeout", "-k", "2", str(timeout), *argv],
        "Env": [f"{name}={value}" for name, value in (env or {}).items()],
        "AttachStdin": tethered,
        "AttachStdout": True,
        "AttachStderr": True,
    }
    exec_id = call("POST", f"/containers/{container_id}/exec", options)["Id"]
    try:
        frames = _request("POST", f"/exec/{exec_id}/start", {}, timeout + 5).body
    except EngineError as error:
        if error.timed_out:
            return Completed(None, trouble="timeout")
        raise
    code = call("GET", f"/exec/{exec_id}/json")["ExitCode"]
    stdout, stderr = (
        b"".join(data for stream, data in _streams(frames) if (stream == 1) is wanted).decode("utf-8", "replace")
        for wanted in (True, False)
    )
    return Completed(None, stdout, stderr, "timeout") if code in (124, None) else Completed(code, stdout, stderr)
