"""Proves from inside a container that it can use the GPUs."""

from __future__ import annotations

import time
import urllib.request
from http.client import HTTPException
from typing import Sequence

from .._base._errors import Refusal, tail
from .._base._redact import redact, secrets_in
from .._docker import _engine
from .._docker._inspected import Container
from .._gpu import _hardware
from . import _containers, _mounts
from ._verification import Verification

LOOK_AROUND = (
    'stat -f -c "%b %S" /dev/shm; echo "nofile=$(ulimit -n)"; '
    'for node in /dev/mxcd /dev/dri/*; do [ -c "$node" ] && echo "$node"; done; :'
)


def check_surroundings(container: Container, check: Verification) -> None:
    """Opens no GPU, so it is safe beside a job."""
    _mounts.require_sound(container)
    done = _engine.execute(container.id, ["sh", "-c", LOOK_AROUND], 30)
    words = done.stdout.split()
    if not done.ok or len(words) < 2 or not "".join(words[:2]).isdigit():
        cause = f"The container cannot be examined: {tail(done.output, 1) or done.trouble}"
        raise Refusal(cause, "Use an image that has sh, stat and timeout.")
    size = int(words[0]) * int(words[1])
    if size < check.shm_bytes:
        cause = f"/dev/shm in the container has {size >> 20} MiB, not {check.shm_bytes >> 20}"
        raise Refusal(cause, "Under host IPC that is the host's /dev/shm: run the docker_host role.")
    for limit in container.inspected["HostConfig"]["Ulimits"] or []:
        if limit["Name"] == "nofile" and limit["Soft"] > 0 and f"nofile={limit['Soft']}" not in words:
            cause = f"The container does not get the {limit['Soft']} open files that it was made with"
            raise Refusal(cause, "Lower swift_container_nofile, or raise LimitNOFILE for containerd.")
    on_host = {str(node) for node in _hardware.device_nodes() if node.name.startswith("renderD")}
    count = len(on_host.intersection(words)) if "/dev/mxcd" in words else 0
    own = len(container.gpus)
    if count < (own or check.gpus) or count > (own or count):
        cause = f"The container sees {count} of {own or check.gpus} GPUs"
        raise Refusal(cause, "Run mx-smi on the node and check metax_expected_gpus.")


def is_ready(url: str) -> bool:
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=10):
            return True
    except (OSError, HTTPException):
        return False


def check_readiness(container: Container, url: str, timeout: int) -> None:
    deadline = time.monotonic() + timeout
    while not is_ready(url):
        now = _containers.refreshed(container)
        ended = not now.running or now.restarting or now.started_at != container.started_at
        if ended or time.monotonic() > deadline:
            why = "has ended" if ended else f"did not answer {url} within {timeout} s"
            output = redact(_engine.last_output(container.id, 15), secrets_in(container.environment))
            cause = f"The server {why}, and its last output is: {tail(output, 1) or 'none'}"
            raise Refusal(cause, f"Read 'docker logs {container.id[:12]}'.", tail(output))
        time.sleep(0.25)


def check_computation(container: Container, check: Verification, command: Sequence[str]) -> None:
    visible = min(check.visible_gpus, len(container.gpus) or check.visible_gpus)
    done = _engine.execute(container.id, command, check.timeout, {"METAX_EXPECTED_GPUS": str(visible)})
    if done.trouble:
        raise Refusal(
            f"The GPU test in the container did not end within {check.timeout} s",
            "Read the node's kernel log for driver errors, or raise swift_container_verify_timeout.",
            tail(done.output),
        )
    if not done.ok:
        raise Refusal(
            f"The GPU test in the container failed: {tail(done.output, 1) or f'exit code {done.code}'}",
            "Check that the image suits the node's driver; an image of your own may need another "
            "swift_container_verify_command.",
            tail(done.output),
        )
