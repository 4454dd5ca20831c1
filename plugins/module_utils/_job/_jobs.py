"""A named job on one node. Its processes are known by a variable in their environment, which they all inherit."""

from __future__ import annotations

import json
import os
import signal
import time
from contextlib import suppress
from typing import Any

from .._base import _processes, _state
from .._base._errors import Deferred, Refusal, tail
from .._base._files import read_text
from .._base._processes import Process
from .._base._redact import redact, secrets_in
from .._container import _containers
from .._container._containers import Container
from .._docker import _engine, _images
from .._docker._labels import environment_of, gpus_of
from .._safety import _gate
from .._safety._operation import Result, result

MARK = "METAX_JOB"
# What decides a job's settings, and is no secret.
LAUNCH_VARIABLES = (
    "CUDA_VISIBLE_DEVICES",
    "MACA_VISIBLE_DEVICES",
    "MCCL_SOCKET_IFNAME",
    "GLOO_SOCKET_IFNAME",
    "MCCL_IB_HCA",
)


def _record(name: str) -> dict[str, Any]:
    return _state.load(f"jobs/{name}")


def _container(name: str) -> Container:
    container = _containers.ours(name, name)
    if not container or not container["State"]["Running"]:
        raise Refusal(f"The container {name} does not run", "Run site.yml.")
    return container


def _tool(container: Container, tool: str, command: str, job: dict[str, Any]) -> dict[str, Any]:
    done = _engine.execute(container["Id"], ["python", "-c", tool, command, json.dumps(job)], 120)
    if not done.ok:
        cause = f"The job's files cannot be reached: {tail(done.output, 1) or done.trouble}"
        raise Refusal(cause, f"Check {job['output']} in the container, and that its python is 3.10 or later.")
    answer: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return answer


def _is_marked(process: Process, name: str) -> bool:
    return f"{MARK}={name}" in (read_text(f"/proc/{process.pid}/environ") or "").split("\0")


def processes(name: str) -> list[Process]:
    container_id = _record(name).get("container_id")
    members = [item for item in _processes.living() if container_id and item.is_in_container(container_id)]
    return _processes.with_descendants([item for item in members if _is_marked(item, name)], members)


def look(options: dict[str, Any]) -> dict[str, Any] | None:
    record = _record(options["name"])
    if not record:
        return None
    # First, so that an exit code that is written between the two looks is not missed.
    alive = bool(processes(options["name"]))
    container = _container(record["container"])
    seen = _tool(container, options["tool"], "look", record)
    seen["tail"] = redact(tail(seen["tail"].replace("\r", "\n")), secrets_in(environment_of(container)))
    facts = {key: record.get(key) for key in ("rank", "hosts", "kind", "stopped")}
    return {**seen, **facts, "running": alive and seen["code"] is None}


def survey(options: dict[str, Any]) -> dict[str, Any]:
    record, container = _record(options["name"]), _container(options["container"])
    given = options["request"] or record.get("request")
    env = environment_of(container)
    return {
        "last": look(options),
        "request": given,
        "files": _tool(container, options["tool"], "check", given) if given else None,
        "image": (_images.describe(container["Image"]) or {}).get("fingerprint"),
        "gpus": len(gpus_of(container)),
        "env": {name: env[name] for name in LAUNCH_VARIABLES if name in env},
        "volumes": [mount["Destination"] for mount in container["Mounts"]],
    }


def start(params: dict[str, Any]) -> Result:
    name, launch, container = params["name"], params["launch"], _container(params["gate"]["container"])
    if processes(name):
        raise Deferred(f"job {name} has been started by another run")
    if any(_state.load(state).get("unfinished") for state in _state.names()):
        raise Deferred("other work on the node is unfinished")
    _gate.require(params["gate"], gpus=gpus_of(container))
    request = launch["request"]
    job = {"output": request["output"], "kind": request["kind"], "rank": launch["rank"], "command": launch["command"]}
    offsets = _tool(container, params["tool"], "prepare", job)
    known = {"container": params["gate"]["container"], "container_id": container["Id"], "started": time.time()}
    record = {key: value for key, value in job.items() if key != "command"}
    _state.update(
        f"jobs/{name}", **record, **known, offsets=offsets, hosts=launch["hosts"], request=request, stopped=None
    )
    env = {**launch["env"], **json.loads(params["secret_env"] or "{}"), MARK: name}
    options = {
        "Cmd": ["python", "-c", params["tool"], "run", json.dumps(job)],
        "Env": [f"{key}={env[key]}" for key in env],
    }
    created = _engine.call("POST", f"/containers/{container['Id']}/exec", options)
    _engine.call("POST", f"/exec/{created['Id']}/start", {"Detach": True})
    # The lock is kept until the gate can see the job.
    deadline = time.monotonic() + 60
    while not processes(name) and _engine.call("GET", f"/exec/{created['Id']}/json")["ExitCode"] is None:
        if time.monotonic() > deadline:
            raise Refusal("Docker did not start the job within 60 s", "See 'journalctl -u docker' on the node.")
        time.sleep(0.05)
    return result("passed", f"started rank {launch['rank']}", True)


def stop(params: dict[str, Any]) -> Result:
    """Signalling `swift` alone would leave its children training."""
    name = params["name"]
    doomed = {item.identity() for item in processes(name)}
    if not doomed:
        return result("passed", f"job {name} does not run")
    _state.update(f"jobs/{name}", stopped=f"{params['lease']['owner']} at {_state.now()}")
    for number in (signal.SIGTERM, signal.SIGKILL):
        deadline, told = time.monotonic() + params["grace"], set()
        while time.monotonic() < deadline:
            # Remembered, since an orphan that lacks the mark is no longer anybody's descendant.
            doomed |= {item.identity() for item in processes(name)}
            left = [item for item in _processes.living() if item.identity() in doomed]
            if not left:
                return result("passed", f"job {name} was stopped", True)
            for process in (item for item in left if item.pid not in told):
                told.add(process.pid)
                with suppress(ProcessLookupError):
                    os.kill(process.pid, number)
            time.sleep(0.2)
    raise Refusal(f"Processes of job {name} survive SIGKILL", "They are stuck in the driver; save a bundle and reboot.")
