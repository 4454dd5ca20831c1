"""A job's settings as a command."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._base import _values
from .._container._smoke import flags, smoke_program
from .._core._settings import ROOT, Settings

FILES = ROOT / "roles" / "swift_train" / "files"
KINDS = {"sft": ["swift", "sft"], "megatron": ["megatron", "sft"], "smoke": [], "script": []}
PATH_FLAGS = ("--model", "--dataset", "--val_dataset", "--adapters", "--mcore_model", "--cached_dataset")
DATA_FILES = (".json", ".jsonl", ".csv", ".txt", ".parquet")


def tool() -> str:
    return (FILES / "job_tool.py").read_text("utf-8")


def local_paths(words: list[str]) -> Iterator[str]:
    """Swift takes a mistyped path for a name on the hub, and fails with a network error."""
    flag = ""
    for word in words:
        flag, path = word if word.startswith("--") else flag, word.partition("#")[0]
        if flag in PATH_FLAGS and word != flag and (path.startswith(("/", "./", "../")) or path.endswith(DATA_FILES)):
            yield path


def job_name(settings: Settings) -> str:
    name = settings["swift_train_name"] or ("smoke" if settings["swift_train_kind"].lower() == "smoke" else "")
    return _values.matching("swift_train_name", name, r"[a-zA-Z0-9][\w.-]*", "qwen-sft")


def request(settings: Settings) -> dict[str, Any] | None:
    """What to run, or None where the settings only name a job."""
    script = settings["swift_train_script"]
    kind = "script" if script else _values.choice("swift_train_kind", settings["swift_train_kind"], KINDS)
    words = flags("swift_train_args", settings["swift_train_args"])
    if not (words or script or kind == "smoke") or (kind == "script" and not script):
        return None
    folder = _values.matching("swift_train_output_folder", settings["swift_train_output_folder"], "/.*", "/output")
    paths = [*local_paths(words), *([script] if script else [])]
    return {
        "kind": kind,
        "script": script,
        "words": words,
        "paths": paths,
        "output": posixpath.join(folder, job_name(settings)),
    }


def command(job: Mapping[str, Any], checkpoint: int | None) -> list[str]:
    words = job["words"]
    if job["script"]:
        return ["python" if job["script"].endswith(".py") else "bash", job["script"], *words]
    # Swift's own limit on a hung collective operation is 208 days.
    usual = {"--ddp_timeout": "7200"}
    if "--model" in words[:-1] and words[words.index("--model") + 1] in job["paths"]:
        usual["--check_model"] = "false"
    added = {flag: value for flag, value in usual.items() if flag not in words}
    added |= {"--output_dir": job["output"], "--add_version": "false"}
    if checkpoint is not None:
        folder = f"{job['output']}/checkpoint-{checkpoint}"
        lora = "lora" in words
        megatron = {"--mcore_adapter" if lora else "--mcore_model": folder, "--finetune": "false"}
        added |= megatron if job["kind"] == "megatron" else {"--resume_from_checkpoint": folder}
    # Of a flag that is given twice, the last counts.
    return [*(KINDS[job["kind"]] or smoke_program()), *words, *(word for pair in added.items() for word in pair)]
