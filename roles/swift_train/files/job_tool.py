"""Runs in the container, where a job's paths mean what they say. Arguments: a command, and its options as JSON."""

import importlib.machinery
import importlib.util
import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from .job_callback import NAME, is_fenced, replace
from .job_config import describe_config, load_config, variables_of
from .job_keeper import own_file, run

OPTIONAL_MODULES = ("deepspeed", "flash_attn", "flash_attn_interface", "vllm")


def take_folder(output: Path, claim: dict[str, Any]) -> list[str] | None:
    """Only one attempt can create the file of a number. Gives the hosts of another that has."""
    path = output / ".attempts" / f"{claim['number']}.json"
    path.parent.mkdir(exist_ok=True)
    with suppress(FileExistsError), path.open("x", encoding="utf-8") as out:
        json.dump({"format": 1, "data": claim}, out)
    for _try in range(100):
        with suppress(ValueError, FileNotFoundError):
            holder = json.loads(path.read_bytes())["data"]
            return None if holder["token"] == claim["token"] else list(holder["hosts"])
        time.sleep(0.2)
    return ["unknown nodes"]


def prepare(job: dict[str, Any]) -> dict[str, object]:
    """Logs are appended to, so this says where the new attempt's lines begin."""
    output = Path(job["output"])
    output.mkdir(parents=True, exist_ok=True)
    others = job.get("claim") and take_folder(output, job["claim"])
    if others:
        return {"taken_by": others}
    if job.get("attempt"):
        if is_fenced(Path(job["attempt"])):
            return {"taken_by": ["other nodes"]}
        replace(Path(job["attempt"]).with_name(f"{NAME}.py"), job["plugin"])
    own_file(job, "exit").unlink(missing_ok=True)
    logs = {"log": own_file(job, "log"), "steps": output / "logging.jsonl"}
    for path in (logs["log"], own_file(job, "alive")):
        path.touch()
    offsets = {name: path.stat().st_size if path.exists() else 0 for name, path in logs.items()}
    return offsets | {"env": variables_of(load_config(job["config"])) if job.get("config") else {}}


def is_installed(module: str) -> bool:
    """Imports nothing. A mere folder of that name, such as a checkout in the working folder, has no origin."""
    return bool(getattr(importlib.util.find_spec(module), "origin", None))


def has_callbacks() -> bool:
    """From Swift 4 on. It is not imported, which takes long."""
    places = getattr(importlib.util.find_spec("swift"), "submodule_search_locations", None)
    return bool(places and importlib.machinery.PathFinder.find_spec("callbacks", list(places)))


def missing_path(name: str) -> str | None:
    """Swift reads hf::PATH:SUBSET#ROWS, and takes a mistyped path for a name on the hub."""
    bare = name.split("::", 1)[-1]
    whole = bare.rsplit("#", 1)[0]
    path = whole.split(":")[0].strip()
    is_local = path.startswith(("/", "./", "../")) or path.endswith((".json", ".jsonl", ".csv", ".txt", ".parquet"))
    return path if is_local and not any(map(os.path.exists, (name, bare, whole, path))) else None


def check(job: dict[str, Any]) -> dict[str, Any]:
    config = describe_config(job) if job.get("config") else {}
    values = [config.get("options", {}).get(key) for key in job.get("path_options", ())]
    from_config = [str(item) for value in values if value for item in (value if isinstance(value, list) else [value])]
    script = [job["script"]] if job.get("script") and not os.path.exists(job["script"]) else []
    return {
        "missing": [*script, *filter(None, map(missing_path, job["paths"] + from_config))],
        "missing_modules": [module for module in OPTIONAL_MODULES if not is_installed(module)],
        "config": config,
        "has_callbacks": has_callbacks(),
    }


def devices(_job: dict[str, Any]) -> dict[str, int]:
    """All that the container has, since a job may choose other ones than the container does."""
    for name in ("CUDA_VISIBLE_DEVICES", "MACA_VISIBLE_DEVICES"):
        os.environ.pop(name, None)
    return {"devices": importlib.import_module("torch").cuda.device_count()}


def main(plugin: str) -> None:
    """`plugin` is the text of job_callback.py."""
    commands: dict[str, Any] = {command.__name__: command for command in (run, prepare, check, devices)}
    print(json.dumps(commands[sys.argv[1]](json.loads(sys.argv[2]) | {"plugin": plugin}), default=str))
