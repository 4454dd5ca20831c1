"""Installs under a lock, and releases the entries that stand in the way of what is asked for.

Arguments: the lock, `pip` or `uv`, and the installer's own. It runs before pip is there, so it cannot import that.
"""

from __future__ import annotations

import re
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

INSTALLERS = {"pip": [sys.executable, "-m", "pip", "install"], "uv": ["uv", "pip", "install"]}
BUILT_HERE = ("ms-swift", "megatron-core", "vllm", "vllm-metax")
# One with a comment is the user's, and is never released.
ENTRY = re.compile(r"([a-z0-9-]+)[=<]=(\S+)")
# How pip and uv begin to explain that nothing fits.
UNSOLVABLE = re.compile(
    r"No solution found|The conflict is caused by|Could not find a version|Package .* requires a different Python"
)


def name_of(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()


def constraints(lock: list[str], installed: dict[str, str], arguments: list[str]) -> list[str]:
    """A vendor's build has a local version, as in 2.6.3+metax3.7.0.7. It stays unless this install names it."""
    named = {*map(name_of, arguments), *BUILT_HERE}
    builds = {name: version for name, version in installed.items() if "+" in version}
    kept = [line for line in lock if name_of(line) not in builds]
    return kept + [f"{name}=={version}" for name, version in builds.items() if name not in named]


def in_the_way(lock: list[str], output: str) -> list[str]:
    """The entries that the installer's explanation names, as `name==1.0` or as `name 1.0`."""
    start = UNSOLVABLE.search(output)
    explanation = " ".join(output[start.start() :].split()) if start else ""
    mentions = re.findall(r"([\w.-]+)(?:\[[^]]*\])?(?:[=<>]=| )(?=(\d[\w.!]*\w|\d))", explanation)
    named = {(name_of(name), version) for name, version in mentions}
    return [line for line in lock if (entry := ENTRY.fullmatch(line)) and entry.groups() in named]


def run(command: list[str]) -> tuple[int, str]:
    """The build's own timeout bounds the wait."""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as job:
        lines = []
        for line in job.stdout or ():
            print(line, end="", flush=True)
            lines.append(line)
    return job.returncode, "".join(lines)


def require_offered(entry: str, installer: list[str]) -> None:
    """To take another version because a mirror lacks this one would give the tag to another image."""
    with tempfile.TemporaryDirectory() as scratch:
        if run([*installer, "--quiet", "--no-deps", "--target", scratch, entry])[0]:
            sys.exit(
                f"The lock has {entry}, which the index does not give. Add it there, or name another version in "
                "swift_image_packages"
            )


def main(path: Path, installer: list[str], arguments: list[str]) -> int:
    installed = {name_of(item.name or ""): item.version for item in metadata.distributions()}
    while True:
        lock = path.read_text().splitlines()
        with tempfile.NamedTemporaryFile("w", suffix=".txt") as file:
            print(*constraints(lock, installed, arguments), sep="\n", file=file, flush=True)
            code, output = run([*installer, "--constraint", file.name, *arguments])
        released = in_the_way(lock, output) if code else []
        if not released:
            return code
        # The first line ends with the Python that the lock is for. Another one may need other versions.
        if lock[0].endswith(f" {sys.version_info.major}.{sys.version_info.minor}"):
            for entry in filter(lambda entry: "==" in entry, released):
                require_offered(entry, installer)
        print(f"Released from the lock, to make room: {', '.join(released)}", flush=True)
        path.write_text("".join(f"# released {line}\n" if line in released else f"{line}\n" for line in lock))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), INSTALLERS[sys.argv[2]], sys.argv[3:]))
