#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Download files whose addresses may be signed."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_download
short_description: Download files whose addresses may be signed
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Unlike M(ansible.builtin.get_url) it never shows an address's query, and goes on where a download stopped.
extends_documentation_fragment: [gpufleet.metax._common]
options:
  files:
    description: Each with C(src), an address without its query, C(name) and C(sha256).
    type: list
    elements: dict
    required: true
  queries: {description: The query of each file by its name., type: dict, default: {}}
  to: {description: The folder for the files., type: path, required: true}
  timeout: {description: Seconds for the whole call., type: int, default: 1800}
"""

EXAMPLES = r"""
- name: Fetch an installer
  gpufleet.metax.metax_download:
    files: [{src: "https://store.example/driver.run", name: driver.run, sha256: "{{ checksum }}"}]
    queries: {driver.run: "{{ signature }}"}
    to: /var/tmp/installers
"""

RETURN = r"""
{}
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.urls import open_url

from ..module_utils._base._errors import finish
from ..module_utils._base._process import deadline
from ..module_utils._transfer._http import Opener, download_checked


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "files": {"type": "list", "elements": "dict", "required": True},
            "queries": {"type": "dict", "default": {}, "no_log": True},
            "to": {"type": "path", "required": True},
            "timeout": {"type": "int", "default": 1800},
        }
    )
    params = module.params

    def work() -> dict[str, bool]:
        with deadline(params["timeout"]):
            for item in params["files"]:
                opener = Opener(open_url, query=params["queries"].get(item["name"], ""))
                download_checked(item["src"], Path(params["to"], item["name"]), item["sha256"], opener)
        return {"changed": True}

    finish(module, work)


if __name__ == "__main__":
    main()
