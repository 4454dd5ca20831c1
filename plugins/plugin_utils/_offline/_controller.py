"""The part of a bundle that sets a controller up: the collection, the wheels, and one script."""

from __future__ import annotations

import json
import re
import shutil
import sys
import tarfile
import tempfile
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from ...module_utils._base._errors import Refusal, tail
from ...module_utils._base._files import write_atomically
from ...module_utils._base._process import run
from ...module_utils._base._redact import redact
from ...module_utils._base._values import digest, matching
from ...module_utils._transfer import _listing
from .._core._settings import ROOT
from ._filling import Filling
from ._site import Controller, this_controller

WHEELS, COLLECTION = "controller/wheels", "controller/collection"
# Measured with ansible 12. pip cannot tell before it downloads.
WHEELS_BYTES = 70 << 20
SECONDS = 1800


def requirements() -> list[str]:
    """Those that run now. `ansible` brings community.docker, and a bare Debian has no pip."""

    def pinned(name: str) -> str:
        with suppress(metadata.PackageNotFoundError):
            return f"{name}=={metadata.version(name)}"
        return name

    return [*map(pinned, ("ansible", "ansible-core", "cryptography", "jmespath")), "pip"]


def _platform(target: Controller) -> list[str]:
    if target == this_controller():
        return []
    version = matching("The controller's python in metax_offline_systems", target["python"], r"3\.\d+", '"3.12"')
    newest = int(matching("The controller's glibc there", target["glibc"], r"2\.\d+", '"2.34"')[2:])
    tags = [*(f"manylinux_2_{minor}" for minor in range(newest, 16, -1)), "manylinux2014"]
    return [f"--python-version={version}", *(f"--platform={tag}_{target['machine']}" for tag in tags)]


def wheels_wanted(target: Controller) -> dict[str, object]:
    return {"requirements": requirements(), "controller": target}


def add_wheels(filling: Filling, target: Controller) -> None:
    folder = filling.withdraw(WHEELS)
    command = [sys.executable, "-m", "pip", "download", "--only-binary=:all:", f"--dest={folder}", *_platform(target)]
    done = run([*command, *requirements()], SECONDS)
    if not done.ok:
        cause = f"The wheels for Python {target['python']} cannot be fetched: {redact(tail(done.output, 1), [])}"
        raise Refusal(cause, "Check pip's index, and that this ansible-core runs on that Python.")
    used = {Path(path).name for path in re.findall(r"(?:Saved|File was already downloaded) (.+\.whl)", done.stdout)}
    for path in (path for path in folder.iterdir() if path.name not in used):
        path.unlink()
    filling.add(WHEELS, _listing.of_folder(folder), **wheels_wanted(target))


def _pack(scratch: Path) -> Path:
    """A checkout is built. An installed collection is what its archive held."""
    if (ROOT / "MANIFEST.json").exists():
        listed = [
            item["name"] for item in json.loads((ROOT / "FILES.json").read_bytes())["files"] if item["name"] != "."
        ]
        version = json.loads((ROOT / "MANIFEST.json").read_bytes())["collection_info"]["version"]
        with tarfile.open(scratch / f"gpufleet-metax-{version}.tar.gz", "w:gz") as archive:
            for name in ("MANIFEST.json", "FILES.json", *listed):
                archive.add(ROOT / name, name, recursive=False)
    else:
        build = ["-m", "ansible", "galaxy", "collection", "build", "--output-path", str(scratch), str(ROOT)]
        done = run([sys.executable, *build], SECONDS, {"LC_ALL": "C.UTF-8"})
        if not done.ok:
            raise Refusal(f"The collection cannot be built: {tail(done.output, 1)}", "Mend the checkout.")
    return next(scratch.glob("*.tar.gz"))


def _content(archive: Path) -> str:
    with tarfile.open(archive) as opened:
        listed = opened.extractfile("FILES.json")
        return digest(sorted(json.load(listed)["files"], key=lambda item: item["name"]) if listed else None)


def add_collection(filling: Filling) -> bool:
    """Says whether it has changed."""
    with tempfile.TemporaryDirectory() as scratch:
        archive = _pack(Path(scratch))
        content = _content(archive)
        if filling.parts.get(COLLECTION, {}).get("content") == content:
            return False
        shutil.rmtree(filling.withdraw(COLLECTION))
        shutil.copy(archive, filling.withdraw(COLLECTION))
    filling.add(COLLECTION, _listing.of_folder(filling.folder / COLLECTION), content=content)
    return True


def add_script(filling: Filling) -> None:
    script, path = (ROOT / "roles/metax/files/setup.sh").read_bytes(), filling.folder / "setup.sh"
    if not path.exists() or path.read_bytes() != script:
        write_atomically(path, script, 0o755)
