"""The programs that a build runs under a lock, with the real pip and uv on wheels made here."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from plugins.plugin_utils._core._settings import ROOT

LOCKED = ROOT / "roles/swift_image/files/context/locked"
HEADER = f"# For Python {sys.version_info.major}.{sys.version_info.minor}"
# Each wheel, with what it needs.
INDEX = {
    "hub==1": [],
    "hub==2": [],
    "hub==3": [],
    "model==1": ["hub<2"],
    "model==2": ["hub>=2", "other"],
    "other==1": [],
    "other==2": [],
    "kernel==1+metax1": [],
    "kernel==2": [],
    "greedy==1": ["kernel>=2"],
}


def wheel(folder, pin, needs=(), files=None):
    name, version = pin.split("==")
    info = f"{name}-{version}.dist-info"
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        archive.writestr(f"{info}/METADATA", "\n".join(lines + [f"Requires-Dist: {text}" for text in needs]))
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", "".join(f"{info}/{part},,\n" for part in ("METADATA", "WHEEL", "RECORD")))
        for file, text in (files or {}).items():
            archive.writestr(file, text)
    return path


class Build:
    def __init__(self, folder, installer):
        self.folder, self.installer, self.lock = folder, installer, folder / "lock.txt"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True, timeout=60)
        self.site = next(folder.glob("lib/*/site-packages"))
        (self.site / "pip").symlink_to(Path(pytest.__file__).parents[1] / "pip")
        for pin, needs in INDEX.items():
            wheel(folder, pin, needs)

    def has(self, pin, files=None):
        zipfile.ZipFile(wheel(self.folder, pin, files=files)).extractall(self.site)

    def run(self, program, *arguments):
        env = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "VIRTUAL_ENV": str(self.folder)}
        env |= {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "UV_OFFLINE": "1", "UV_NO_CACHE": "1"}
        env |= dict.fromkeys(("PIP_FIND_LINKS", "UV_FIND_LINKS"), str(self.folder))
        command = [self.folder / "bin/python", LOCKED / program, *arguments]
        return subprocess.run(command, env=env, cwd=self.folder, capture_output=True, text=True, timeout=120)

    def locks(self, *entries):
        self.lock.write_text("\n".join([HEADER, *entries, ""]))

    def install(self, *wanted):
        return self.run("install.py", self.lock, self.installer, "--no-index", *wanted)

    def installed(self):
        return {path.stem.replace("-", "==") for path in self.site.glob("*.dist-info")}


@pytest.fixture(params=["pip", "uv"])
def build(request, tmp_path):
    return Build(tmp_path, request.param)


def test_the_lock_decides_the_versions(build):
    build.locks("hub==2", "model==2", "other==1")
    assert (build.install("model").returncode, build.installed()) == (0, {"hub==2", "model==2", "other==1"})


def test_only_what_stands_in_the_way_of_a_users_pin_is_released(build):
    build.locks("hub==2", "model==1  # the user's", "other==1")
    assert (build.install("model", "other").returncode, build.installed()) == (0, {"hub==1", "model==1", "other==1"})
    assert build.lock.read_text().splitlines()[1:] == ["# released hub==2", "model==1  # the user's", "other==1"]


def test_a_users_pin_is_never_released(build):
    build.locks("hub==1  # the user's")
    assert (build.install("model==2").returncode, build.installed()) == (1, set())


def test_a_version_that_the_index_lacks_is_not_replaced_by_another(build):
    build.locks("hub==2.5")
    done = build.install("hub")
    assert ("The lock has hub==2.5, which the index does not give" in done.stderr, build.installed()) == (True, set())


def test_no_install_replaces_a_vendors_build(build):
    build.has("kernel==1+metax1")
    build.locks("kernel==2")
    assert (build.install("kernel").returncode, build.install("greedy").returncode) == (0, 1)
    assert build.installed() == {"kernel==1+metax1"}


def test_what_a_base_has_stays_until_something_needs_more_and_then_gets_the_locks_version(tmp_path):
    build = Build(tmp_path, "pip")
    for pin in ("hub==1", "other==2"):
        build.has(pin)
    build.locks("hub==2", "model==2", "other==1")
    assert build.run("fit_to_base.py", build.lock).returncode == 0
    assert (build.install("hub", "other").returncode, build.installed()) == (0, {"hub==1", "other==2"})
    assert (build.install("model").returncode, build.installed()) == (0, {"hub==2", "model==2", "other==2"})


def test_what_the_recipe_forbids_in_a_base_gets_the_locks_version(tmp_path):
    build = Build(tmp_path, "pip")
    build.has("hub==3")
    build.locks("hub==1")
    assert build.run("fit_to_base.py", build.lock, "Hub<3").returncode == 0
    assert (build.install("hub<3").returncode, build.installed()) == (0, {"hub==1"})


def prove(build, packages, **recipe):
    manifest = build.folder / "manifest.json"
    manifest.write_text(json.dumps({"recipe": recipe, "packages": {"torch": "2.8.0+metax3.7.0.7", **packages}}))
    build.locks("# released hub==2")
    return build.run("prove.py", manifest, build.lock).stderr, json.loads(manifest.read_text())


@pytest.mark.parametrize(
    ("version", "fails"),
    [
        ("1.5.4+metax3.8.0.7torch2.10", True),
        ("2.8.0+4a002bf5.maca3.5.3.105.torch2.6", True),
        ("1+metax3torch2.80", True),
        ("2.13.0+2b7ba8da.maca3.7.1.0.torch2.8", False),
        ("0.1+metax3.7.0.7", False),
    ],
)
def test_a_wheel_for_another_torch_fails_the_build_unless_the_recipe_names_it(tmp_path, version, fails):
    build = Build(tmp_path, "pip")
    assert (f"another torch than 2.8.0+metax3.7.0.7: k {version}" in prove(build, {"k": version})[0]) == fails
    error, manifest = prove(build, {"k": version}, other_torch=["k", "absent"])
    assert (error, manifest["other_torch"], manifest["released"]) == ("", {"k": version}, ["hub==2"])


def test_each_package_that_cannot_be_imported_is_named(tmp_path):
    build = Build(tmp_path, "pip")
    files = {"cv2.py": "raise ImportError('libGL.so.1')", "pyarrow.py": "import os; os._exit(139)", "librosa.py": ""}
    build.has("compiled==1", files)
    expected = "pyarrow cannot be imported (exit code 139); cv2 cannot be imported (ImportError: libGL.so.1)\n"
    assert prove(build, {})[0] == expected
