"""A job's settings as a command."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from functools import cache
from itertools import chain
from typing import TypedDict

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from ...module_utils._job._attempt_files import FOLDER
from ...module_utils._job._job_survey import PATH_OPTIONS
from .._core._safety import JOB_PATTERN
from .._core._settings import ROOT, Variables
from .._definition._smoke import flags, smoke_program
from . import _arguments

FILES = ROOT / "roles" / "swift_train" / "files"
PROGRAMS = {
    **{kind: ["swift", kind] for kind in ("sft", "pt", "rlhf")},
    **{f"megatron_{kind}": ["megatron", kind] for kind in ("pt", "rlhf")},
    "megatron": ["megatron", "sft"],
}
# Each imports only those before it.
MODULES = ("job_callback", "job_config", "job_keeper", "job_tool")
UNPACK = """import sys, types
sys.modules["metax_job"] = types.ModuleType("metax_job")
for name, source in sources.items():
    module = sys.modules[f"metax_job.{name}"] = types.ModuleType(f"metax_job.{name}")
    module.__package__ = "metax_job"
    exec(compile(source, name, "exec"), vars(module))
module.main(sources["job_callback"])
"""
# As in job_callback.py.
PLUGIN = "metax_job_callback"


@cache
def tool() -> str:
    """One program for `python -c`, which makes a package of the job's files and runs job_tool."""
    sources = {name: (FILES / f"{name}.py").read_text("utf-8") for name in MODULES}
    return f"sources = {sources!r}\n{UNPACK}"


class Request(TypedDict, total=False):
    """What to run. A node keeps it, so that the job can be resumed without its arguments."""

    kind: str
    script: str | None
    words: list[str]
    # What must exist if it looks like a local path.
    paths: list[str]
    output: str
    # Swift's configuration file among the words, and its options. A job of release 0.1.0 has neither.
    config: str | None
    configured: Mapping[str, object]


def options(job: Request) -> _arguments.Options:
    return _arguments.of_config(job.get("configured", {})) | _arguments.of_words(job["words"])


def config_file(kind: str, words: list[str]) -> str | None:
    first = [word for word in words[:1] if word.endswith((".yaml", ".yml", ".json"))]
    return next(iter(first + _arguments.of_words(words).get("config", [])), None) if kind in PROGRAMS else None


def job_name(given: Variables) -> str:
    name = given["swift_train_name"] or ("smoke" if given["swift_train_kind"] == "smoke" else "")
    if not name:
        raise Refusal("swift_train_name is not set", "Give the job a name, such as qwen-sft.")
    example = "qwen-sft, in ASCII letters, digits, dots, dashes and underscores"
    return _values.matching("swift_train_name", name, JOB_PATTERN, example)


def output_of(given: Variables) -> str:
    return posixpath.join(given.matching("swift_train_output_folder", "/.*", "/output"), job_name(given))


def request(given: Variables) -> Request | None:
    """None where the settings only name a job."""
    script = given["swift_train_script"]
    kind = "script" if script else given["swift_train_kind"]
    words = given.parsed("swift_train_args", flags)
    if not (words or script or kind == "smoke") or (kind == "script" and not script):
        return None
    output = output_of(given)
    paths = list(chain.from_iterable(_arguments.of_words(words).get(name, []) for name in PATH_OPTIONS))
    return Request(kind=kind, script=script, words=words, paths=paths, output=output, config=config_file(kind, words))


def can_save(job: Request) -> bool:
    """PPO cannot be resumed, and Ray's workers are no ranks of ours."""
    given = options(job)
    is_plain = _arguments.value_of(given, "rlhf_type") != "ppo" and not _arguments.is_on(given, "use_ray")
    return job["kind"] in PROGRAMS and is_plain


def command(job: Request, resume: Mapping[str, str | None], saves: bool = False) -> tuple[list[str], list[str]]:
    """With the options that Swift must not take from its file. In `resume`, None drops an option."""
    words, given = job["words"], options(job)
    if job["script"]:
        return ["python" if job["script"].endswith(".py") else "bash", job["script"], *words], []
    values: dict[str, str | None] = {"output_dir": job["output"], "add_version": "false", **resume}
    # Swift would ask ModelScope whether even a local model is up to date.
    if "check_model" not in given and "".join(given.get("model", [])).startswith(("/", "./", "../")):
        values["check_model"] = "false"
    added = {name: [] if value is None else [value] for name, value in values.items()}
    # Of a list that is given twice the last counts, so ours goes after the user's own entries.
    for name, ours in {"external_plugins": f"{job['output']}/{FOLDER}/{PLUGIN}.py", "callbacks": PLUGIN}.items():
        added |= {name: [*(item for item in given.get(name, []) if item not in ("None", "")), ours]} if saves else {}
    own = [word for name, items in added.items() if items for word in (f"--{name}", *items)]
    program = PROGRAMS.get(job["kind"]) or smoke_program()
    return [*program, *_arguments.without(words, added), *own], [*_arguments.of_words(words), *added]
