#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Try the addresses that site.yml would need."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_reach
short_description: Try the addresses that site.yml would need
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - The action of this name takes C(plan), the result of the planner C(preflight), and fills in the options below.
  - It also tries the sources of missing assets, from the controller, and writes the node's row.
extends_documentation_fragment: [gpufleet.metax._common, gpufleet.metax._common.credentials]
options:
  targets: {description: Addresses and images and folders., type: list, elements: raw, default: []}
  installations: {description: Calls of M(gpufleet.metax.metax_packages)., type: list, elements: dict, default: []}
  weigh: {description: Images whose size in the registry is wanted., type: list, elements: str, default: []}
  access: {description: The CA and the proxy of M(gpufleet.metax.swift_image_access)., type: dict, required: true}
  daemon: {description: The keys that daemon.json is to get., type: dict, default: {}}
  queries: {description: Those of the signed addresses., type: dict, default: {}}
"""

EXAMPLES = r"""
- name: Try the addresses
  gpufleet.metax.metax_reach:
    plan: "{{ preflight }}"
"""

RETURN = r"""
obstacles: {description: Each with its remedy., type: list, elements: str, returned: success}
sizes: {description: The bytes of each image in O(weigh) or 0., type: dict, returned: success}
"""

import os
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.urls import open_url

from ..module_utils._base._errors import finish
from ..module_utils._image import _access, _logins
from ..module_utils._offline._reach import Installation, Target, Trial, of_packages
from ..module_utils._packages._packages import Package


def obstacles(params: dict[str, Any], folder: str) -> dict[str, object]:
    targets, given = [Target(*item) for item in params["targets"]], params["access"]
    registries = [_logins.host_of(target.place) for target in targets if target.kind == "image"]
    # Without the CA, which this would give to Docker.
    access = _access.Access(folder, params["credentials"], registries, "", given["proxy"], given["no_proxy"])
    _access.prepare(access)
    Path(folder, "ca").write_text(given["ca"], "utf-8")
    os.environ["DOCKER_CONFIG"] = folder
    trial = Trial(
        _access.opener(open_url, folder), params["queries"], _access.proxy_variables(access), params["daemon"]
    )
    found: dict[object, str | None] = {}
    for target in targets:
        # One word about each setting is enough, and a silent server is waited for once.
        key = urlsplit(target.place).netloc or target.place, target.variable
        found[key] = found.get(key) or trial.obstacle(target)
    said = list(filter(None, found.values()))
    for work in params["installations"]:
        own = {**work, "packages": [Package(**item) for item in work["packages"]]}
        said += of_packages(Installation(*(own[name] for name in Installation._fields)))
    return {"changed": False, "obstacles": said, "sizes": {name: trial.size(name) for name in params["weigh"]}}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "targets": {"type": "list", "elements": "raw", "default": []},
            "weigh": {"type": "list", "elements": "str", "default": []},
            "installations": {"type": "list", "elements": "dict", "default": []},
            "access": {"type": "dict", "required": True},
            "credentials": _access.CREDENTIALS,
            "daemon": {"type": "dict", "default": {}},
            "queries": {"type": "dict", "default": {}, "no_log": True},
        },
        supports_check_mode=True,
    )
    with tempfile.TemporaryDirectory(dir="/run") as folder:
        finish(module, lambda: obstacles(module.params, folder))


if __name__ == "__main__":
    main()
