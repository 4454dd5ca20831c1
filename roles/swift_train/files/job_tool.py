"""Runs in the container, where a job's paths mean what they say. Arguments: a command, and its options as JSON."""

import importlib.util
import json
import math
import os
import re
import resource
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

CURVE_POINTS = 60
OPEN_FILES = 1 << 20
OPTIONAL_MODULES = ("deepspeed", "flash_attn", "flash_attn_interface", "vllm")


def own_file(job: dict[str, Any], suffix: str) -> Path:
    """Named by rank, since the folder may be shared."""
    return Path(job["output"]) / f"rank-{job['rank']}.{suffix}"


def raise_file_limit() -> None:
    """Data loaders need more than the 1024 that some engines give. Only privilege passes the hard limit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for limit in (min(hard, OPEN_FILES), OPEN_FILES):
        if limit > soft:
            with suppress(ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (limit, max(limit, hard)))


def run(job: dict[str, Any]) -> None:
    raise_file_limit()
    with own_file(job, "log").open("a") as log:
        try:
            # A job has no deadline; the playbook watches its progress.
            code = subprocess.call(job["command"], stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        except OSError as error:
            code = 127
            print(error, file=log)
    own_file(job, "exit").write_text(f"{code}\n")


def prepare(job: dict[str, Any]) -> dict[str, int]:
    """Logs are appended to, so this says where the new attempt's lines begin."""
    Path(job["output"]).mkdir(parents=True, exist_ok=True)
    own_file(job, "exit").unlink(missing_ok=True)
    logs = {"log": own_file(job, "log"), "steps": Path(job["output"]) / "logging.jsonl"}
    return {name: path.stat().st_size if path.exists() else 0 for name, path in logs.items()}


def is_complete(folder: Path) -> bool:
    """The trainer's state is written last. Without the optimizer's, a run cannot go on as it was."""
    if (folder / "latest_checkpointed_iteration.txt").exists():
        return True
    try:
        json.loads((folder / "trainer_state.json").read_text())
    except (OSError, ValueError):
        return False
    weights = any(folder.glob("*.safetensors")) or any(folder.glob("*model*.bin"))
    return weights and (any(folder.glob("optimizer*")) or any(folder.glob("global_step*")))


def is_installed(module: str) -> bool:
    """Imports nothing. A mere folder of that name, such as a checkout in the working folder, has no origin."""
    return bool(getattr(importlib.util.find_spec(module), "origin", None))


def check(job: dict[str, Any]) -> dict[str, Any]:
    numbered = [path for path in Path(job["output"]).glob("checkpoint-*") if path.name[11:].isdigit()]
    return {
        "missing": [path for path in job["paths"] if not Path(path).exists()],
        "missing_modules": [module for module in OPTIONAL_MODULES if not is_installed(module)],
        "has_checkpoints": bool(numbered),
        "checkpoints": sorted(int(path.name[11:]) for path in numbered if is_complete(path)),
    }


def devices(_job: dict[str, Any]) -> dict[str, int]:
    """All that the container has, since a job may choose other ones than the container does."""
    for name in ("CUDA_VISIBLE_DEVICES", "MACA_VISIBLE_DEVICES"):
        os.environ.pop(name, None)
    return {"devices": importlib.import_module("torch").cuda.device_count()}


def read(path: Path, start: int, limit: int = -1) -> str:
    if not path.exists():
        return ""
    with path.open("rb") as data:
        data.seek(start)
        return data.read(limit).decode(errors="replace")


def finite(value: object) -> float | None:
    return value if isinstance(value, (int, float)) and math.isfinite(value) else None


def parse_steps(text: str) -> list[dict[str, Any]]:
    """A line without a loss, such as the totals, tells only how far the run has come."""
    steps: list[dict[str, Any]] = []
    for line in text.splitlines():
        try:
            record = json.loads(line)
            step, total = map(int, (record.get("global_step/max_steps") or record["iteration"]).split("/"))
        except (ValueError, KeyError, AttributeError):
            continue
        place = {"step": step, "total": total, "left": record.get("remaining_time")}
        if "loss" in record:
            steps.append(place | {key: finite(record.get(key)) for key in ("loss", "grad_norm")})
        elif steps:
            steps[-1] |= place
    return steps


def before_summary(text: str) -> str:
    """torchrun ends with its own traceback and a summary that hide the worker's error."""
    ending = re.search(r"\] failed \(exitcode: .*\n", text)
    return text[: ending.end() if ending else None][-8000:]


def look(job: dict[str, Any]) -> dict[str, Any]:
    log, offsets = own_file(job, "log"), job["offsets"]
    steps_file, start = Path(job["output"]) / "logging.jsonl", offsets["steps"]
    # A script chooses its own folder, and Swift names it.
    named = re.search(r"(?:file will be saved in|logging_path): (.*logging\.jsonl)", read(log, offsets["log"], 1 << 22))
    if named and job["kind"] == "script" and Path(named[1]) != steps_file:
        steps_file, start = Path(named[1]), 0
    steps, code = parse_steps(read(steps_file, start)), read(own_file(job, "exit"), 0).strip()
    size = log.stat().st_size if log.exists() else 0
    return {
        "code": int(code) if code else None,
        "resumable": any(map(is_complete, Path(job["output"]).glob("checkpoint-*"))),
        "steps": steps[: -1 : len(steps) // CURVE_POINTS + 1] + steps[-1:],
        "quiet": time.time() - (steps_file.stat().st_mtime if steps else job["started"]),
        "tail": before_summary(read(log, max(offsets["log"], size - 32000))),
        "log": str(log),
    }


if __name__ == "__main__":
    commands: dict[str, Any] = {command.__name__: command for command in (run, prepare, check, devices, look)}
    print(json.dumps(commands[sys.argv[1]](json.loads(sys.argv[2]))))
