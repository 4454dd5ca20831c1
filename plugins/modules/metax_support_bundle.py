#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Save one archive of a node's evidence on the controller."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_support_bundle
short_description: Save one archive of a node's evidence on the controller
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Collects raw mx-smi output, the kernel log, versions, state files, build logs and the audit log. Nothing is written
    on the node, so a full disk there is no obstacle.
  - Values of environment variables and daemon.json are left out. Passwords in addresses, and values after names such as
    C(token=), are removed from the logs.
extends_documentation_fragment: [gpufleet.metax._common]
options:
  folder: {description: Where on the controller to put the archive., type: path, default: support-bundles}
  more:
    description: Texts to add under their file names. If C(mx-smi/table.txt) is among them, mx-smi is not run.
    type: dict
    default: {}
  timeout: {description: Seconds for all the calls of mx-smi., type: int, default: 30}
"""

EXAMPLES = r"""
- name: Save the evidence
  gpufleet.metax.metax_support_bundle:
    folder: ~/bundles
"""

RETURN = r"""
path: {description: The archive on the controller., type: str, returned: success}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base._errors import finish
from ..module_utils._support._evidence import collect, smi_file


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "folder": {"type": "path", "default": "support-bundles"},
            "more": {"type": "dict", "default": {}},
            "timeout": {"type": "int", "default": 30},
        },
        supports_check_mode=True,
    )
    ask_smi = smi_file(()) not in module.params["more"]
    # The action plugin of the same name packs the files.
    finish(module, lambda: {"changed": False, "files": collect(module.params["timeout"], ask_smi)})


if __name__ == "__main__":
    main()
