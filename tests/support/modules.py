"""Runs the collection's modules as Ansible would, against programs made for the test."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from lab.sim.mx_smi import answer
from plugins.module_utils._base._process import Completed
from plugins.module_utils._gpu._gpu_checks import THRESHOLDS
from plugins.module_utils._gpu._health import Host, Standard, assess
from plugins.module_utils._gpu._kernel_log import driver_errors
from plugins.module_utils._gpu._smi import collect

ROOT = Path(__file__).resolve().parents[2]
CAPTURES = ROOT.parent / "shared" / "mx-smi"
needs_captures = pytest.mark.skipif(
    not CAPTURES.is_dir(), reason="real mx-smi captures are not part of the project; none are in ../shared/mx-smi"
)


def run_module(name, **arguments):
    done = subprocess.run(
        [sys.executable, "-m", f"ansible_collections.gpufleet.metax.plugins.modules.{name}"],
        input=json.dumps({"ANSIBLE_MODULE_ARGS": arguments}),
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    assert done.stdout.strip(), done.stderr
    return json.loads(done.stdout)


def program(folder, script):
    path = folder / "mx-smi"
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


def asker(server, change=lambda args, text: text):
    """Stands in for running mx-smi: the simulator's answers, after `change`."""

    def ask(*args):
        code, text = answer(server, list(args))
        return Completed(code, change(args, text))

    return ask


def host_of(server, **changes):
    facts = {
        "on_bus": [gpu.bus_id for gpu in server.gpus if gpu.on_bus],
        "module": {"installed": True, "loaded": True, "installed_version": "3.9.10", "loaded_version": "3.9.10"},
        "kernel_log": {"errors": driver_errors("\n".join(server.kernel_log), 0), "failure": None},
    }
    return Host(**facts | changes)


def health_of(server, ask=None, host=None, expected=8, ignore=(), adapters=(), **limits):
    reading = collect(ask or asker(server))
    return assess(reading, host or host_of(server), Standard(30, THRESHOLDS | limits, expected, ignore, adapters))


def codes(result):
    return sorted({item["code"] for item in result["findings"]})
