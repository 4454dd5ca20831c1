"""Each lock on the real PyPI, with conda-forge's CPU torch in the place of MetaX's and Swift's release for its tag."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.utils import canonicalize_name

from plugins.plugin_utils._core._settings import ROOT
from plugins.plugin_utils._image import _lock, _recipe
from scripts import locks
from tests.support.pythons import call, python

LOCKED = ROOT / "roles/swift_image/files/context/locked"
SMOKE = ROOT / "roles/swift_train/files/smoke_test.py"
RECIPES = [(line, mode) for line in _recipe.DATA["lines"] for mode in _recipe.DATA["modes"]]
UNPROVEN = "import prove, json; print(json.dumps(list(prove.import_failures())))"


class Environment:
    """A venv that shadows all of conda's packages but the torch family."""

    def __init__(self, folder, recipe):
        self.folder, self.recipe, self.lock = folder, recipe, folder / "lock.txt"
        torch = "2.6" if "-torch2.6-" in recipe["pins"]["base_image"] else "2.8"
        # conda-forge has no torchaudio for torch 2.6.
        family = [f"pytorch={torch}=cpu*", "torchvision=*=cpu*", *["torchaudio=*=cpu*"] * (torch != "2.6")]
        prefix = python(locks.python_of(recipe), *family, "libgl", "libglib", suffix=f"-torch{torch}")
        call(prefix / "bin/python", "-m", "venv", "--system-site-packages", "--without-pip", folder)
        self.env = os.environ | {
            "PATH": f"{folder}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
            "VIRTUAL_ENV": str(folder),
            # A wheel that is imported before torch would load the system's, which may be too old for conda's torch.
            "LD_PRELOAD": str(prefix / "lib/libstdc++.so.6"),
        }
        shutil.copy(LOCKED / "prove.py", folder)

    def python(self, *arguments):
        command = [self.folder / "bin/python", *arguments]
        done = subprocess.run(command, env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=1800)
        assert done.returncode == 0, (done.stdout + done.stderr)[-6000:]
        return done.stdout

    def install(self, lock, *more):
        """As a build does it."""
        self.lock.write_text(lock)
        (self.folder / "wanted.txt").write_text("\n".join([*locks.requirements(self.recipe), *more]))
        options = ["--no-config", *locks.rules(self.recipe, self.folder), "-r", "wanted.txt"]
        self.python(LOCKED / "install.py", self.lock, "uv", *options)

    def installed(self):
        listed = json.loads(call("uv", "pip", "list", "--format=json", env=self.env))
        return {canonicalize_name(item["name"]): item["version"] for item in listed}


@pytest.fixture
def folder(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize(("line", "mode"), RECIPES)
def test_a_lock_installs_whole_imports_and_trains(folder, line, mode):
    recipe = locks.recipe_of(line, mode)
    made, lock = Environment(folder, recipe), _lock.path(recipe).read_text()
    made.install(lock)
    found = {f"{name}=={version}" for name, version in made.installed().items() if name not in locks.NOT_LOCKED}
    assert found == set(lock.splitlines()[1:])
    assert json.loads(made.python("-c", UNPROVEN)) == []
    made.python("-c", "from swift.pipelines import sft_main")
    fell = re.search(r"The loss fell from \S+ to \S+", made.python(SMOKE, "--use_cpu", "true"))
    assert fell
    print(line, mode, fell[0])


def test_without_its_constraint_scipy_cannot_be_imported_in_4_2(folder):
    recipe = locks.recipe_of("4.2", "full")
    recipe["constraints"].remove("scipy<1.18")
    made = Environment(folder, recipe)
    made.install(re.sub(r"(?m)^scipy==.*\n", "", _lock.path(recipe).read_text()))
    assert "scipy.optimize cannot be imported (AttributeError: module 'numpy'" in made.python("-c", UNPROVEN)


def test_a_users_pins_replace_their_entries_and_still_resolve(folder):
    """The older transformers needs an older huggingface-hub than the lock has."""
    own = ["transformers==4.57.6", "trl==0.24.0"]
    recipe = locks.recipe_of("4.4", "full", swift_image_packages=own)
    made, lock = Environment(folder, recipe), _lock.path(recipe).read_text()
    made.install(_lock.replaced(lock, own))
    found = {f"{name}=={version}" for name, version in made.installed().items()}
    assert set(own) <= found
    released = re.findall(r"(?m)^# released (.*)", made.lock.read_text())
    print(released)
    assert any(entry.startswith("huggingface-hub==") for entry in released)
    assert len(set(lock.splitlines()[1:]) - found) < 10
    made.python("-c", "from swift.pipelines import sft_main")
