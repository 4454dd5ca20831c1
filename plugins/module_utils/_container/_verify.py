"""Proves from inside a container that it can use the GPUs."""

from __future__ import annotations

import re
import time
import urllib.request
from http.client import HTTPException
from typing import Mapping, Sequence

from .._base._errors import Refusal, tail
from .._base._redact import redact, secrets_of
from .._docker import _engine
from .._docker._inspected import Container
from .._gpu import _dies, _hardware, _smi
from .._workspace import _mounts
from . import _containers
from ._verification import Verification

LOOK_AROUND = (
    'stat -f -c "%b %S" /dev/shm; echo "nofile=$(ulimit -n)"; '
    'for node in /dev/mxcd /dev/dri/*; do [ -c "$node" ] && echo "$node"; done; :'
)
SMI_SECONDS = 30


def dies_of_boards() -> dict[str, int]:
    """Only mx-smi knows the model. Empty where it does not answer, which health reports."""
    return _dies.of_boards(_smi.read(None, SMI_SECONDS, details=False).facts["gpus"])


def _boards_seen(words: Sequence[str]) -> tuple[int, int]:
    """How many boards the container has all render nodes of, and how many it has any of."""
    board_of = {node: gpu["bus_id"] for gpu in _hardware.pci_gpus() for node in gpu["nodes"]}
    on_host = {str(node) for node in _hardware.device_nodes() if node.name.startswith("renderD")}
    seen = on_host.intersection(words) if "/dev/mxcd" in words else set()
    some, lacking = ({board_of.get(node, node) for node in nodes} for nodes in (seen, on_host - seen))
    return len(some - lacking), len(some)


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
    (whole, some), own = _boards_seen(words), len(container.gpus)
    wanted = own or (check.gpus if whole >= check.gpus else _dies.expected_boards(check.gpus, dies_of_boards()))
    if whole < wanted or some > (own or some):
        cause = f"The container sees {whole if whole < wanted else some} of {wanted} GPUs"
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
            output = redact(_engine.last_output(container, 15), secrets_of(container.environment, container.command))
            cause = f"The server {why}, and its last output is: {tail(output, 1) or 'none'}"
            raise Refusal(cause, f"Read 'docker logs {container.id[:12]}'.", tail(output))
        time.sleep(0.25)


def _wanted_devices(container: Container, check: Verification, dies: Mapping[str, int]) -> int:
    """How many devices torch must find. The settings count boards, but a choice in the environment counts dies."""
    own = _dies.devices(container.gpus, dies)
    if _dies.chosen(container.environment) or check.visible_gpus != check.gpus:
        return min(check.visible_gpus, own or check.visible_gpus)
    return own or _dies.expected_boards(check.gpus, dies) + sum(dies.values()) - len(dies)


def check_computation(container: Container, check: Verification, command: Sequence[str]) -> None:
    dies = dies_of_boards()
    visible = _wanted_devices(container, check, dies)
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
    # Without the model, the devices that the default test has found must at least make whole boards.
    tested = len(re.findall(r"^testing GPU \d+$", done.stdout, re.MULTILINE))
    if not dies and not _dies.chosen(container.environment) and tested % max(visible, 1):
        raise Refusal(f"The container has {tested} devices on {visible} boards", "Run mx-smi on the node.")
