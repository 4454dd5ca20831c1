"""Runs the collection's modules as Ansible would, against programs made for the test."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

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
