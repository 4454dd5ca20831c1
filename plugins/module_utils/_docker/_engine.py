"""The few Docker Engine API calls that probes and the gate need, before `requests` is on the node."""

from __future__ import annotations

import http.client
import json
import os
import socket
import struct
from contextlib import closing, contextmanager, suppress
from typing import Any, Dict, Iterator, Mapping, Sequence, Union
from urllib.parse import quote, urlencode

from .._base._errors import Refusal
from .._base._process import OUTPUT_LIMIT, Completed
from ._inspected import Container

TIMEOUT = 60


class EngineError(Refusal):
    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause, "See 'journalctl -u docker' on the node.")
        self.status = status


# The answers to GET requests, by their target.
Memory = Dict[str, Union[bytes, EngineError]]
_memories: list[Memory | None] = [None]


def socket_path() -> str:
    host = os.environ.get("DOCKER_HOST", "")
    return host[len("unix://") :] if host.startswith("unix://") else "/var/run/docker.sock"


class _Connection(http.client.HTTPConnection):
    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(socket_path())


def _exchange(method: str, target: str, body: bytes, timeout: float, headers: Mapping[str, str]) -> tuple[int, bytes]:
    with closing(_Connection("localhost", timeout=timeout)) as connection:
        connection.request(method, target, body or None, {"Content-Type": "application/json", **headers})
        response = connection.getresponse()
        return response.status, response.read(16 * OUTPUT_LIMIT)


def _request(
    method: str, target: str, body: object = None, timeout: float = TIMEOUT, headers: Mapping[str, str] | None = None
) -> bytes:
    payload = b"" if body is None else json.dumps(body).encode()
    try:
        status, data = _exchange(method, target, payload, timeout, headers or {})
    except (OSError, http.client.HTTPException) as error:
        raise EngineError(f"Docker does not answer on {socket_path()} ({error})") from error
    if status >= 400:
        message = data.decode("utf-8", "replace")
        with suppress(ValueError, KeyError, TypeError):
            message = json.loads(data)["message"]
        raise EngineError(f"Docker refused: {message}", status)
    return data


@contextmanager
def remembering(memory: Memory | None) -> Iterator[None]:
    """Asks Docker for each thing once. It is only for looks after which nothing is changed."""
    _memories.append(memory)
    try:
        yield
    finally:
        _memories.pop()


def _recall(memory: Memory, target: str, timeout: float) -> bytes:
    if target not in memory:
        try:
            memory[target] = _request("GET", target, timeout=timeout)
        except EngineError as error:
            memory[target] = error
    answer = memory[target]
    if isinstance(answer, EngineError):
        raise answer
    return answer


def call(
    method: str,
    path: str,
    body: object = None,
    timeout: float = TIMEOUT,
    headers: Mapping[str, str] | None = None,
    **query: object,
) -> Any:
    target = quote(path) + (f"?{urlencode(query)}" if query else "")
    memory = _memories[-1] if method == "GET" and not headers else None
    data = _request(method, target, body, timeout, headers) if memory is None else _recall(memory, target, timeout)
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
    return os.path.exists(socket_path())


def image(reference: str) -> dict[str, Any] | None:
    return _inspect(f"/images/{reference}/json")


def container(name: str) -> Container | None:
    found = _inspect(f"/containers/{name}/json")
    # Docker also takes a name for the start of an ID.
    return Container(found) if found and name in (found["Name"].lstrip("/"), found["Id"]) else None


def execute(container_id: str, argv: Sequence[str], timeout: int, env: Mapping[str, str] | None = None) -> Completed:
    """Run a command in a container. It is ended from inside, since Docker cannot end an exec."""
    options = {
        "Cmd": ["timeout", "-k", "2", str(timeout), *argv],
        "Env": [f"{name}={value}" for name, value in (env or {}).items()],
        "AttachStdout": True,
        "AttachStderr": True,
    }
    exec_id = call("POST", f"/containers/{container_id}/exec", options)["Id"]
    try:
        frames = _request("POST", f"/exec/{exec_id}/start", {}, timeout + 5)
    except EngineError as error:
        if isinstance(error.__cause__, socket.timeout):
            return Completed(None, trouble="timeout")
        raise
    streams = {1: bytearray(), 2: bytearray()}
    offset = 0
    while offset + 8 <= len(frames):
        stream, size = struct.unpack_from(">BxxxI", frames, offset)
        streams.get(stream, streams[2]).extend(frames[offset + 8 : offset + 8 + size])
        offset += 8 + size
    code = call("GET", f"/exec/{exec_id}/json")["ExitCode"]
    stdout, stderr = (streams[number].decode("utf-8", "replace") for number in (1, 2))
    return Completed(None, stdout, stderr, "timeout") if code in (124, None) else Completed(code, stdout, stderr)
