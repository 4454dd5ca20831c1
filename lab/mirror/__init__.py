"""Generates what the lab's mirror serves. Runs while the mirror's image is built."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

WWW = Path("/srv/www")
INPUTS = Path("/inputs")
LAB = Path(__file__).resolve().parent.parent


def run(*argv: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(argv, cwd=cwd, capture_output=True, text=True, timeout=600, check=False)
    if done.returncode:
        raise RuntimeError(f"{argv} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def swift_standin(package: str) -> dict[str, str]:
    """The files of the stand-in trainer, in that folder."""
    folder = LAB / "standins/swift"
    return {f"{package}/{path.relative_to(folder)}": path.read_text() for path in folder.rglob("*.py")}


def write_files(root: Path, files: Mapping[str, str]) -> None:
    """A text that starts with #! becomes executable."""
    for name, text in files.items():
        path = root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755 if text.startswith("#!") else 0o644)
