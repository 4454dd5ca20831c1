"""The module swift_run_info on logs of each size, in a process of its own as on a node."""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.bench.measure import Row, medians, timed
from tests.support.modules import run_module
from tests.support.runs import long_run, step, write_run

MANY, FEWER, FEW = 1_000_000, 100_000, 1000
# Started from a small process, since a child's peak counts from its parent's size.
PEAK = """import resource, subprocess, sys
subprocess.run([sys.executable, "-m", sys.argv[1]], stdout=subprocess.DEVNULL, timeout=60, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000)"""


def look(folder, verdict):
    def work():
        assert run_module("swift_run_info", path=str(folder))["verdict"] == verdict

    return timed(work)


def peak(folder):
    command = [sys.executable, "-c", PEAK, "ansible_collections.gpufleet.metax.plugins.modules.swift_run_info"]
    arguments = json.dumps({"ANSIBLE_MODULE_ARGS": {"path": str(folder)}}).encode()
    return float(subprocess.run(command, input=arguments, stdout=subprocess.PIPE, timeout=90, check=True).stdout)


def rows():
    with tempfile.TemporaryDirectory() as scratch:
        long, shorter = (long_run(Path(scratch, f"finished-{count}"), count, finished=True) for count in (MANY, FEWER))
        times = medians(21, *(partial(look, folder, "succeeded") for folder in (long, shorter)))
        yield Row("Reading a finished run's log, 1,000,000 records against 100,000", *times, 12)
        yield Row("The same, whole process against 100 MB", peak(long), 100, 1, "MB")
        short = long_run(Path(scratch, "finished"), FEW, finished=True)
        times = medians(21, *(partial(look, folder, "succeeded") for folder in (long, short)))
        yield Row("A later look at that log, against one of 1,000 records", *times, 1)

        def later_look(folder, count):
            write_run(folder, [step(f"{count + 1}/{count + 1}")])
            return look(folder, "unfinished")

        looks = [partial(later_look, long_run(Path(scratch, str(count)), count), count) for count in (MANY, FEW)]
        yield Row("A later look at a growing log, 1,000,000 records against 1,000", *medians(21, *looks), 1)
