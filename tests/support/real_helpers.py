"""The real JupyterLab and TensorBoard, for the Python of the lab's images."""

import re
import subprocess
import sys
from pathlib import Path

from lab import CACHE, fleet
from tests.support.fleet import node
from tests.support.pythons import call

PINS = ["jupyterlab==4.7.0", "tensorboard==2.21.0"]
FOLDER = CACHE / "-".join(PINS)
# The lab's containers have the nodes' /srv/shared as /shared.
ENV = {"PYTHONPATH": "/shared/helpers", "PATH": "/shared/helpers/bin:/usr/local/bin:/usr/bin:/usr/sbin"}
ENV |= {"JUPYTERLAB_DIR": "/shared/helpers/share/jupyter/lab", "JUPYTER_PATH": "/shared/helpers/share/jupyter"}
ENV |= {"JUPYTER_CONFIG_PATH": "/shared/helpers/etc/jupyter"}


def _download():
    partial = FOLDER.with_name("helpers.partial")
    call(Path(sys.executable).with_name("uv"), "pip", "install", "--python-version=3.13", f"--target={partial}", *PINS)
    for script in partial.glob("bin/*"):
        script.write_bytes(re.sub(rb"\A#!.*python.*", b"#!/usr/bin/python3", script.read_bytes()))
    partial.rename(FOLDER)


def provide(name):
    if node(name).file("/srv/shared/helpers/bin/tensorboard").exists:
        return
    if not FOLDER.exists():
        _download()
    with subprocess.Popen(["tar", "-C", FOLDER, "--transform=s,^.,helpers,", "-c", "."], stdout=subprocess.PIPE) as tar:
        fleet.container_of("mirror").put_archive("/srv/shared", iter(lambda: tar.stdout.read(1 << 20), b""))
