"""What a node offers to a job that is to be started or resumed."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Mapping

from .._assets._store import MOUNT
from .._base import _apart, _state
from .._base._errors import tail
from .._base._redact import redact, secrets_in
from .._container import _containers
from .._docker import _engine, _images
from .._docker._inspected import Container
from .._safety import _gate
from . import _job_files, _job_look, _jobs

COUNT_SECONDS = 120
# Swift's options whose values may be local paths.
PATH_OPTIONS = ("model", "dataset", "val_dataset", "adapters", "mcore_model", "cached_dataset", "ref_model")
# What decides a job's settings, and is no secret. Only these of the user's values may enter a plan or a record.
LAUNCH_VARIABLES = (
    "CUDA_VISIBLE_DEVICES",
    "MACA_VISIBLE_DEVICES",
    "MCCL_SOCKET_IFNAME",
    "GLOO_SOCKET_IFNAME",
    "MCCL_IB_HCA",
)


def launch_variables(container: Container) -> dict[str, str]:
    return {key: container.environment[key] for key in LAUNCH_VARIABLES if key in container.environment}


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


def _files(container: Container, tool: str, request: Mapping[str, object]) -> dict[str, object]:
    output = str(request["output"])
    asked = {**request, "variables": [*LAUNCH_VARIABLES, "NPROC_PER_NODE"], "path_options": PATH_OPTIONS}
    folder = _apart.read(output, lambda: _job_files.occupants(Path(output)), _job_look.READ_SECONDS, container.pid)
    return {**folder, **_jobs.use_tool(container, tool, "check", asked)}


def _assets(container: Container, request: Mapping[str, object], files: Mapping[str, object]) -> dict[str, str]:
    """The revision behind each asset that the job's arguments or its configuration file name."""
    paths = {
        f"{MOUNT}/{name}"
        for name in re.findall(rf"(?<![\w./-]){MOUNT}/(\w[\w.@-]*)", json.dumps([request, files["config"]]))
    }

    def links() -> dict[str, str]:
        return {path: os.readlink(path) for path in paths if os.path.islink(path)}

    return _apart.read(MOUNT, links, _job_look.READ_SECONDS, container.pid) if paths else {}


def survey(name: str, container_name: str, tool: str, request: Mapping[str, object] | None) -> dict[str, object]:
    """`request` is what is to be started: empty for the job's last one, and None where nothing is."""
    container = _containers.running(container_name)
    earlier = _state.load(_jobs.of_job(name)).get("request")
    given = request or earlier
    files = _files(container, tool, given) if given else None
    return {
        "last": _job_look.look(name, 0),
        "earlier": earlier,
        "request": given,
        "files": files,
        "assets": _assets(container, given, files) if given and files else {},
        "image": (_images.describe(container.image_id) or {}).get("fingerprint"),
        "gpus": len(container.gpus),
        "boards": container.gpus,
        "devices": _count_devices(container, tool) if given and request is not None else None,
        "env": launch_variables(container),
        "volumes": container.volumes,
    }
