"""A job on this machine, under the collection's own keeper and plugin, as a node would start it."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from lab.waiting import wait_for
from plugins.module_utils._job._attempt_files import Attempt
from plugins.plugin_utils._job import _training
from tests.support.offers import request
from tests.support.runs import ROOT, STANDIN


class LocalJob:
    """`programs` is the folder of a real Swift. Without it, the stand-in trains."""

    def __init__(self, folder, args, kind="sft", programs=None, env=None, **request_more):
        self.request = request(args=args, kind=kind, output_folder=str(folder)) | request_more
        self.output, self.programs = Path(self.request["output"]), programs
        self.env = os.environ | ({} if programs else {"PYTHONPATH": str(ROOT / "lab/standins")}) | (env or {})
        self.number = 0

    @property
    def attempt(self):
        return Attempt(self.output, self.number)

    def processes(self):
        mark, found = f"METAX_JOB_ATTEMPT={self.output}/.attempts/{self.number}".encode(), []
        for path in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                found += [int(path.parent.name)] * (mark in path.read_bytes().split(b"\0"))
        return found

    @contextmanager
    def running(self, resume=None, edit=lambda tool: tool):
        """Gives the keeper's process."""
        self.number += 1
        command, overridden = _training.command(self.request, resume or {}, saves=True)
        command = [str(self.programs / command[0]), *command[1:]] if self.programs else [*STANDIN, *command]
        job = {"output": str(self.output), "rank": 0, "command": command, "overridden": overridden}
        job |= {"config": self.programs and self.request["config"], "attempt": f"{self.output}/.attempts/{self.number}"}
        job["claim"] = {"number": self.number, "token": "t", "hosts": ["x"]}
        tool = [self.programs / "python" if self.programs else sys.executable, "-c", edit(_training.tool())]
        subprocess.run([*tool, "prepare", json.dumps(job)], check=True, timeout=60, stdout=subprocess.DEVNULL)
        keeper = subprocess.Popen([*tool, "run", json.dumps(job)], env=self.env, stdout=subprocess.DEVNULL)
        try:
            yield keeper
        finally:
            for pid in self.processes():
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            keeper.wait(60)
            print((self.output / "rank-0.log").read_text()[-3000:])

    def save(self, name, wait=0):
        """Gives the step at which it has saved."""
        self.attempt.write("request", id=name, wait=wait)

        def is_over():
            return self.attempt.read("answer") | {"step": 0} == {"id": name, "step": 0, "done": True}

        wait_for("the checkpoint", lambda: is_over() or (self.output / "rank-0.exit").exists(), 300)
        assert is_over()
        return self.attempt.read("answer")["step"]

    def losses(self):
        path = self.output / "logging.jsonl"
        records = list(map(json.loads, path.read_text().splitlines())) if path.exists() else []
        places = [record.get("global_step/max_steps") or record.get("iteration") for record in records]
        return [
            (int(at.split("/")[0]), item["loss"]) for at, item in zip(places, records, strict=True) if "loss" in item
        ]

    def wait_for_step(self, step):
        wait_for("a step", lambda: any(number >= step for number, _loss in self.losses()), 300)
