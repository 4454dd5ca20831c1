"""A job's settings as a command."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import TypedDict

from ...module_utils._base import _values
from .._core._settings import ROOT, Variables
from .._definition._smoke import flags, smoke_program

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


def options(words: list[str]) -> dict[str, str]:
    """Each flag's value in lower case, read as Swift's parser does: the last counts, and a bare flag is true."""
    found = {}
    for word, following in zip(words, [*words[1:], "--"], strict=False):
        name = word[2:].replace("-", "_")
        if word.startswith(("--no_", "--no-")):
            found[name[3:]] = "false"
        elif word.startswith("--"):
            found[name] = "true" if following.startswith("--") else following.strip().lower()
    return found


def is_on(value: str) -> bool:
    return value not in ("", "none", "null", "false", "f", "no", "n", "off", "0")


class Request(TypedDict):
    """What to run. A node keeps it, so that the job can be resumed without its arguments."""

    kind: str
    script: str | None
    words: list[str]
    paths: list[str]
    output: str


def job_name(given: Variables) -> str:
    name = given["swift_train_name"] or ("smoke" if given["swift_train_kind"] == "smoke" else "")
    return _values.matching("swift_train_name", name, r"[a-zA-Z0-9][\w.-]*", "qwen-sft")


def request(given: Variables) -> Request | None:
    """None where the settings only name a job."""
    script = given["swift_train_script"]
    kind = "script" if script else given["swift_train_kind"]
    words = given.parsed("swift_train_args", flags)
    if not (words or script or kind == "smoke") or (kind == "script" and not script):
        return None
    output = posixpath.join(given.matching("swift_train_output_folder", "/.*", "/output"), job_name(given))
    paths = [*local_paths(words), *([script] if script else [])]
    return Request(kind=kind, script=script, words=words, paths=paths, output=output)


def command(job: Request, checkpoint: int | None) -> list[str]:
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
