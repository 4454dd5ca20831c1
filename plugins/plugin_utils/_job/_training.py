"""A job's settings as a command."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._base._errors import Refusal
from .._core import _values
from .._core._settings import ROOT, Settings

FILES = ROOT / "roles" / "swift_train" / "files"
KINDS = {"sft": ["swift", "sft"], "megatron": ["megatron", "sft"], "smoke": [], "script": []}
PATH_FLAGS = ("--model", "--dataset", "--val_dataset", "--adapters", "--mcore_model", "--cached_dataset")
DATA_FILES = (".json", ".jsonl", ".csv", ".txt", ".parquet")
BARRED = {
    "--hub_token": "Swift prints its arguments; put the token into swift_train_env.",
    "--output_dir": "Set swift_train_output_folder.",
    "--add_version": "The job's name is its folder.",
}


def smoke_program() -> list[str]:
    return ["python", "-u", "-c", (FILES / "smoke_test.py").read_text("utf-8")]


def tool() -> str:
    return (FILES / "job_tool.py").read_text("utf-8")


def _word(value: object) -> str:
    return json.dumps(value) if isinstance(value, (bool, Mapping)) else str(value)


def flags(name: str, value: object) -> list[str]:
    """From a mapping of options, a list of words, or one text."""
    if isinstance(value, Mapping):
        options = ((key, item if isinstance(item, list) else [item]) for key, item in value.items())
        value = [word for key, items in options for word in (f"--{str(key).lstrip('-')}", *items)]
    words = [_word(word) for word in value] if isinstance(value, list) else _values.command(name, value)
    words = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    for flag in set(BARRED) & set(words):
        raise Refusal(f"{name} cannot hold {flag}", BARRED[flag])
    return words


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
