"""Release 0.1.0 as git has it."""

import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMMIT = "9f19ce2"
PINS = ROOT / "tests/releases/0.1.0"


def in_history():
    command = ["git", "cat-file", "-e", f"{COMMIT}^{{commit}}"]
    return (
        bool(shutil.which("git")) and not subprocess.run(command, cwd=ROOT, capture_output=True, timeout=60).returncode
    )


def export(collections):
    """Unpacks the release into a folder of collections, and returns its root."""
    root = Path(collections) / "ansible_collections/gpufleet/metax"
    root.mkdir(parents=True)
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, stdout=subprocess.PIPE, timeout=60, check=True)
    subprocess.run(["tar", "-x", "-C", root], input=archive.stdout, timeout=60, check=True)
    return root
