"""Other Pythons than this one, from conda-forge, kept in the lab's cache."""

import shutil
import subprocess

from lab import CACHE


def call(*argv, timeout=1800, **options):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    return subprocess.run(argv, check=True, timeout=timeout, **streams, **options).stdout


def python(version, *packages, suffix=""):
    prefix = CACHE / f"python{version}{suffix}"
    if not prefix.exists():
        assert shutil.which("micromamba"), "This test takes its Pythons from conda-forge. Install micromamba."
        call("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", f"python={version}", *packages)
    return prefix
