"""The commands. Each expands a configuration file and starts a child, under torchrun if there are ranks."""

import importlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from . import ranks

TORCHRUN = """E{time} 1 torch/distributed/elastic/multiprocessing/api.py:1002] failed (exitcode: {code}) local_rank: 0
Traceback (most recent call last):
  File "torch/distributed/launcher/api.py", in launch_agent
torch.distributed.elastic.multiprocessing.errors.ChildFailedError:
============================================================
Root Cause (first observed failure):
  exitcode  : {code}
============================================================"""


def expanded(words: list[str]) -> list[str]:
    if not words or not words[0].endswith((".json", ".yaml", ".yml")):
        return words
    text = Path(words[0]).read_text("utf-8")
    config = json.loads(text) if words[0].endswith(".json") else importlib.import_module("yaml").safe_load(text)
    for name, value in config.pop("ENV", {}).items():
        os.environ.setdefault(name, str(value))
    flags = []
    for name, value in config.items():
        values = value if isinstance(value, list) else [json.dumps(value) if isinstance(value, dict) else value]
        flags += [f"--{name}", *map(str, values)]
    return flags + words[1:]


def main() -> None:
    program = Path(sys.argv[0]).name
    if not sys.argv[1:] or sys.argv[1].startswith("-"):
        print("The lab's stand-in for ms-swift. Try: swift sft --max_steps 20")
        return
    child = [sys.executable, "-u", "-m", __package__, program, sys.argv[1], *expanded(sys.argv[2:])]
    print(f"run sh: `{' '.join(child)}`", flush=True)
    # In a session of its own, as torchrun's workers are.
    code = subprocess.call(child, start_new_session=True)
    if code and ranks.DISTRIBUTED:
        sys.exit(TORCHRUN.format(time=time.strftime("%m%d %T"), code=code))
    sys.exit(code)
