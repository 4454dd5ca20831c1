"""A named job on one node. Its processes are known by a variable in their environment, which they all inherit."""

from __future__ import annotations

import json
import re
from typing import Any, Mapping

from .._base import _processes, _state
from .._base._errors import Refusal, tail
from .._base._processes import Process
from .._base._redact import redact, secrets_in
from .._container import _containers
from .._docker import _engine, _images
from .._docker._inspected import Container
from .._safety import _gate

MARK = "METAX_JOB"
COUNT_SECONDS = 120
# What decides a job's settings, and is no secret. Only these of the user's values may enter a plan or a record.
LAUNCH_VARIABLES = (
    "CUDA_VISIBLE_DEVICES",
    "MACA_VISIBLE_DEVICES",
    "MCCL_SOCKET_IFNAME",
    "GLOO_SOCKET_IFNAME",
    "MCCL_IB_HCA",
)


def of_job(name: str) -> str:
    return f"jobs/{name}"


def running_container(name: str) -> Container:
    container = _containers.ours(name, name)
    if not container or not container.running:
        raise Refusal(f"The container {name} does not run", "Run site.yml.")
    return container


def use_tool(container: Container, tool: str, command: str, job: Mapping[str, object]) -> dict[str, Any]:
    """Runs the program that handles a job's files in the container."""
    done = _engine.execute(container.id, ["python", "-c", tool, command, json.dumps(job)], 120)
    if not done.ok:
        cause = f"The job's files cannot be reached: {tail(done.output, 1) or done.trouble}"
        raise Refusal(cause, f"Check {job['output']} in the container, and that its python is 3.10 or later.")
    answer: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return answer


def processes(name: str) -> list[Process]:
    return processes_in(_state.load(of_job(name)).get("container_id"), name)


def processes_in(container_id: str | None, name: str) -> list[Process]:
    members = [item for item in _processes.living() if container_id and item.is_in_container(container_id)]
    marked = [item for item in members if f"{MARK}={name}" in item.read("environ").split("\0")]
    return _processes.with_descendants(marked, members)


def look(name: str, tool: str) -> dict[str, object] | None:
    record = _state.load(of_job(name))
    if not record:
        return None
    # First, so that an exit code that is written between the two looks is not missed.
    alive = bool(processes(name))
    container = running_container(record["container"])
    seen = use_tool(container, tool, "look", record)
    seen["tail"] = redact(tail(seen["tail"].replace("\r", "\n")), secrets_in(container.environment))
    facts = {key: record.get(key) for key in ("rank", "hosts", "kind", "stopped")}
    return {**seen, **facts, "running": alive and seen["code"] is None}


def _count_devices(container: Container, tool: str) -> dict[str, object]:
    """Torch's count, or why there is none. Loading torch may open the GPUs, so it is not done beside work."""
    if _gate.work_in(container.id):
        return {"count": None, "why": "the container is busy"}
    done = _engine.execute(container.id, ["python", "-c", tool, "devices", "{}"], COUNT_SECONDS)
    # The vendor's libraries may print before and after it.
    answer = re.search(r'\{"devices": (\d+)\}', done.stdout)
    if answer:
        return {"count": int(answer.group(1)), "why": None}
    why = f"no answer within {COUNT_SECONDS} s" if done.trouble else tail(done.output, 1) or f"exit code {done.code}"
    return {"count": None, "why": redact(why, secrets_in(container.environment))}


def survey(name: str, container_name: str, tool: str, request: Mapping[str, object] | None) -> dict[str, object]:
    """`request` is what is to be started: empty for the job's last one, and None where nothing is."""
    container = running_container(container_name)
    given, env = request or _state.load(of_job(name)).get("request"), container.environment
    return {
        "last": look(name, tool),
        "request": given,
        "files": use_tool(container, tool, "check", given) if given else None,
        "image": (_images.describe(container.image_id) or {}).get("fingerprint"),
        "gpus": len(container.gpus),
        "boards": container.gpus,
        "devices": _count_devices(container, tool) if given and request is not None else None,
        "env": {key: env[key] for key in LAUNCH_VARIABLES if key in env},
        "volumes": container.volumes,
    }
