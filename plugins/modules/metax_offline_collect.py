#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Collect a system's packages for an offline bundle."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_offline_collect
short_description: Collect a system's packages for an offline bundle
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Runs apt or dnf in a container of the system, and makes a repository of the packages and all that they depend on.
extends_documentation_fragment: [gpufleet.metax._common, gpufleet.metax._common.credentials]
options:
  system: {description: The system's image and repositories and what its nodes need., type: dict, required: true}
  folder: {description: The repository to make or add to., type: path, required: true}
  access: {description: The other options of M(gpufleet.metax.swift_image_access)., type: dict, required: true}
  fetch: {description: False only gives the sizes., type: bool, default: true}
  timeout: {description: Seconds for the whole call., type: int, default: 1800}
  refresh_timeout: {description: Seconds for one refresh of package lists., type: int, default: 180}
"""

EXAMPLES = r"""
- name: See what the packages weigh
  gpufleet.metax.metax_offline_collect:
    system: "{{ system }}"
    access: "{{ access }}"
    folder: /srv/bundle/systems/debian-13-x86_64
    fetch: false
"""

RETURN = r"""
sizes: {description: The bytes of each package's file., type: dict, returned: success}
offer: {description: The kernels and drivers that the folder is good for., type: dict, returned: success}
files: {description: The size and SHA-256 of each file in the folder., type: dict, returned: when fetching}
"""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.urls import open_url

from ..module_utils._base._errors import finish
from ..module_utils._image import _access
from ..module_utils._offline._collecting import Choice, Need, System, collect, collector
from ..module_utils._packages._packages import Package, Repository
from ..module_utils._transfer import _listing


def system_of(given: dict[str, Any]) -> System:
    needs = [Need(**{**need, "packages": [Package(**item) for item in need["packages"]]}) for need in given["needs"]]
    no_key: dict[str, Any] = {"key_url": None, "key_path": None}
    repositories = [Repository(**{**no_key, **item}) for item in given["repositories"]]
    return System(**{**given, "needs": needs, "repositories": repositories})


def work(params: dict[str, Any], scratch: str) -> dict[str, object]:
    system, access = system_of(params["system"]), _access.Access(credentials=params["credentials"], **params["access"])
    folder = Path(params["folder"] if params["fetch"] else scratch)

    def download(url: str) -> bytes:
        return bytes(_access.opener(open_url, access.folder)(url, 0).read(1 << 20))

    try:
        _access.prepare(access)
        os.environ.update(_access.proxy_variables(access))
        with collector(
            system, folder, access.folder, (params["timeout"], params["refresh_timeout"]), download
        ) as manager:
            choice = Choice(manager, system)
            if not params["fetch"]:
                return {"sizes": choice.sizes, "offer": {key: sorted(values) for key, values in choice.offer.items()}}
            offer = collect(manager, choice, folder)
    finally:
        shutil.rmtree(access.folder, ignore_errors=True)
    return {"changed": True, "sizes": choice.sizes, "offer": offer, "files": _listing.of_folder(folder)}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "system": {"type": "dict", "required": True},
            "folder": {"type": "path", "required": True},
            "access": {"type": "dict", "required": True},
            "credentials": _access.CREDENTIALS,
            "fetch": {"type": "bool", "default": True},
            "timeout": {"type": "int", "default": 1800},
            "refresh_timeout": {"type": "int", "default": 180},
        },
        supports_check_mode=True,
    )
    # The controller reads the folder as the SSH user.
    os.umask(0o022)
    with tempfile.TemporaryDirectory() as scratch:
        finish(
            module, lambda: work({**module.params, "fetch": module.params["fetch"] and not module.check_mode}, scratch)
        )


if __name__ == "__main__":
    main()
