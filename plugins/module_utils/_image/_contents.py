"""Lists the packages of any image, by running its Python in a container that has no network, GPU or volume."""

from __future__ import annotations

import json
import re

from .._base._errors import Refusal, tail
from .._base._process import run

SECONDS = 120
# MetaX's images need not have their Python on the path. The timeout ends the container even if this run is cut off.
START = f'PATH=$PATH:/opt/conda/bin timeout {SECONDS} python -c "$0"'
LISTING = r"""
import json, re, shutil, subprocess
from importlib import metadata
# Where a package is on the path twice, the first is the one that is imported.
installed = [(item.metadata["Name"], item.version) for item in metadata.distributions()][::-1]
found = {re.sub(r"[-_.]+", "-", name).lower(): version for name, version in installed if name}
for kind, command in (
    ("deb", ["dpkg-query", "-W", "-f", "${db:Status-Status} ${Package} ${Version}\n"]),
    ("rpm", ["rpm", "-qa", "--qf", "installed %{NAME} %{VERSION}-%{RELEASE}\n"]),
):
    text = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout if shutil.which(command[0]) else ""
    found.update((f"{name} ({kind})", version) for name, version in re.findall(r"(?m)^installed (\S+) (\S+)$", text))
print("\npackages", json.dumps(found))
"""


def packages(image_id: str) -> dict[str, str]:
    container = ["docker", "run", "--rm", "--network", "none", "--workdir", "/", "--entrypoint", "sh", image_id]
    done = run([*container, "-c", START, LISTING], SECONDS + 30)
    answer = re.search(r"^packages (.*)", done.stdout, re.MULTILINE)
    if not answer:
        why = tail(done.output, 1) or f"no answer within {SECONDS} s"
        raise Refusal(f"The image's packages cannot be listed ({why})", "It needs Python 3.8 or later as 'python'.")
    found: dict[str, str] = json.loads(answer.group(1))
    return found
