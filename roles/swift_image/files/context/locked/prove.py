"""Proves what needs no GPU of an image, and adds to its manifest. Arguments: the manifest and the lock."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path

# Their metadata can be in order while their compiled code does not fit numpy or lacks a system library.
COMPILED = ("scipy.optimize", "sklearn.metrics", "pyarrow", "pandas", "datasets", "cv2", "numba", "librosa")
IMPORT_SECONDS = 600


def import_failures() -> Iterator[str]:
    """Each in a process of its own, since a wrong binary can crash the interpreter."""
    for module in COMPILED:
        if find_spec(module.partition(".")[0]):
            command = [sys.executable, "-c", f"import {module}"]
            done = subprocess.run(command, capture_output=True, text=True, timeout=IMPORT_SECONDS, check=False)
            if done.returncode:
                lines = done.stderr.strip().splitlines() or [f"exit code {done.returncode}"]
                yield f"{module} cannot be imported ({lines[-1]})"


def for_another_torch(packages: Mapping[str, str]) -> dict[str, str]:
    """A build names its torch in its version, as in 2.6.3+metax3.7.0.7torch2.8."""
    torch = ".".join(packages["torch"].split(".")[:2])
    named = {name: re.search(r"\+.*torch(\d+\.\d+)", version) for name, version in packages.items()}
    return {name: packages[name] for name, found in sorted(named.items()) if found and found[1] != torch}


def main(path: Path, lock: Path) -> None:
    manifest = json.loads(path.read_text())
    packages, excused = manifest["packages"], manifest["recipe"].get("other_torch", [])
    wrong = [f"{name} {version}" for name, version in for_another_torch(packages).items() if name not in excused]
    problems = list(import_failures())
    if wrong:
        problems.append(
            f"built for another torch than {packages['torch']}: {', '.join(wrong)}. Name the right builds in "
            "swift_image_packages, or uninstall them in swift_image_steps"
        )
    if problems:
        sys.exit("; ".join(problems))
    manifest["other_torch"] = {name: packages[name] for name in excused if name in packages}
    manifest["released"] = re.findall(r"^# released (.*)", lock.read_text(), re.MULTILINE)
    path.write_text(json.dumps(manifest, indent=2, sort_keys=True) + "\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
