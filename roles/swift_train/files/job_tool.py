"""Runs in the container, where a job's paths mean what they say. Arguments: a command, and its options as JSON."""

import importlib.metadata
import importlib.util
import json
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections import deque
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

OPEN_FILES = 1 << 20
OPTIONAL_MODULES = ("deepspeed", "flash_attn", "flash_attn_interface", "vllm")
HEARTBEAT_SECONDS = 10
CONFIG_BYTES = 1 << 16
MEMORY_EVENTS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")
MEMORY_KILL = "The kernel killed a process of this container for want of memory"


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


def parser_for(path: str) -> Any:
    """Swift's own, and so there wherever Swift is."""
    return json if path.endswith(".json") else importlib.import_module("yaml")


def load_config(path: str) -> dict[str, Any]:
    if Path(path).stat().st_size > CONFIG_BYTES:
        raise ValueError(f"it is larger than {CONFIG_BYTES >> 10} KiB")
    parser, text = parser_for(path), Path(path).read_text("utf-8")
    config = json.loads(text) if parser is json else parser.safe_load(text)
    if not isinstance(config, dict):
        raise ValueError("it is no mapping of options")
    return config


def variables_of(config: dict[str, Any]) -> dict[str, str]:
    return {str(name): str(value) for name, value in (config.get("ENV") or {}).items()}


def with_config(job: dict[str, Any], stack: ExitStack) -> list[str]:
    """No flag can take back an option of the file, and in line 4.0 the file even wins. So Swift may get a copy."""
    path, command = job["config"], list(job["command"])
    place = command.index(path)
    flagged = command[place - 1] == "--config"
    del command[place - flagged : place + 1]
    # From line 4.1 on, the file is the first argument.
    for installed in importlib.metadata.distributions(name="ms_swift"):
        flagged = installed.version.startswith(("3.", "4.0."))
    config = load_config(path)
    kept = {key: value for key, value in config.items() if str(key).replace("-", "_") not in job["overridden"]}
    if len(kept) < len(config):
        scratch = stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm", ignore_cleanup_errors=True))
        path = os.path.join(scratch, os.path.basename(path))
        with open(path, "w", encoding="utf-8") as out:
            parser_for(path).dump(kept, out)
    return [*command[:2], *["--config"] * flagged, path, *command[2:]]


def memory_kills() -> list[str]:
    texts = [Path(path).read_text() for path in MEMORY_EVENTS if os.access(path, os.R_OK)]
    return re.findall(r"^oom_kill (\d+)", "".join(texts), re.MULTILINE)


def wait(job: dict[str, Any], child: "subprocess.Popen[bytes]", kills: "deque[list[str]]") -> int:
    """A job has no deadline; the playbook watches its progress. The touched file tells other nodes that it lives."""
    # A stop reaches the child too, and its exit code shows that the folder is free.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    while True:
        with suppress(subprocess.TimeoutExpired):
            return child.wait(HEARTBEAT_SECONDS)
        with suppress(OSError):
            kills.append(memory_kills())
            own_file(job, "alive").touch()


def run(job: dict[str, Any]) -> None:
    raise_file_limit()
    with own_file(job, "log").open("ab", 0) as log, ExitStack() as stack:
        # The counts of the last two minutes. A kill before them did not end the job.
        kills, remark = deque([memory_kills()], 120 // HEARTBEAT_SECONDS), ""
        try:
            command = with_config(job, stack) if job.get("config") else job["command"]
            code = wait(job, subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log), kills)
        except OSError as error:
            code, remark = 127, str(error)
        if code and memory_kills() != kills[0]:
            remark = MEMORY_KILL
        with suppress(OSError):
            log.write(f"\n{remark}\n".encode() if remark else b"")
    own_file(job, "exit").write_text(f"{code}\n")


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
    own_file(job, "exit").unlink(missing_ok=True)
    logs = {"log": own_file(job, "log"), "steps": output / "logging.jsonl"}
    for path in (logs["log"], own_file(job, "alive")):
        path.touch()
    offsets = {name: path.stat().st_size if path.exists() else 0 for name, path in logs.items()}
    return offsets | {"env": variables_of(load_config(job["config"])) if job.get("config") else {}}


def is_installed(module: str) -> bool:
    """Imports nothing. A mere folder of that name, such as a checkout in the working folder, has no origin."""
    return bool(getattr(importlib.util.find_spec(module), "origin", None))


def missing_path(name: str) -> str | None:
    """Swift reads hf::PATH:SUBSET#ROWS, and takes a mistyped path for a name on the hub."""
    bare = name.split("::", 1)[-1]
    whole = bare.rsplit("#", 1)[0]
    path = whole.split(":")[0].strip()
    is_local = path.startswith(("/", "./", "../")) or path.endswith((".json", ".jsonl", ".csv", ".txt", ".parquet"))
    return path if is_local and not any(map(os.path.exists, (name, bare, whole, path))) else None


def describe_config(job: dict[str, Any]) -> dict[str, Any]:
    """Its options, without the values that may be secret."""
    try:
        config = load_config(job["config"])
        env = {name: value for name, value in variables_of(config).items() if name in job["variables"]}
    except Exception as error:
        # A parser's message goes on to quote the file.
        mark = getattr(error, "problem_mark", None)
        return {"error": f"line {mark.line + 1} is no valid YAML" if mark else str(error).partition("\n")[0]}
    options = {str(key).replace("-", "_"): value for key, value in config.items() if key != "ENV"}
    secret = [key for key in options if re.search("(hub|swanlab)_token|secret|password|api_key", key) and options[key]]
    return {"options": options | dict.fromkeys(secret, "[removed]"), "env": env}


def check(job: dict[str, Any]) -> dict[str, Any]:
    config = describe_config(job) if job.get("config") else {}
    values = [config.get("options", {}).get(key) for key in job.get("path_options", ())]
    from_config = [str(item) for value in values if value for item in (value if isinstance(value, list) else [value])]
    script = [job["script"]] if job.get("script") and not os.path.exists(job["script"]) else []
    return {
        "missing": [*script, *filter(None, map(missing_path, job["paths"] + from_config))],
        "missing_modules": [module for module in OPTIONAL_MODULES if not is_installed(module)],
        "config": config,
    }


def devices(_job: dict[str, Any]) -> dict[str, int]:
    """All that the container has, since a job may choose other ones than the container does."""
    for name in ("CUDA_VISIBLE_DEVICES", "MACA_VISIBLE_DEVICES"):
        os.environ.pop(name, None)
    return {"devices": importlib.import_module("torch").cuda.device_count()}


if __name__ == "__main__":
    commands: dict[str, Any] = {command.__name__: command for command in (run, prepare, check, devices)}
    print(json.dumps(commands[sys.argv[1]](json.loads(sys.argv[2])), default=str))
