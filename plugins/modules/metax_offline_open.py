#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Check an offline bundle against its manifest."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_offline_open
short_description: Check an offline bundle against its manifest
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - The action of this name looks for C(metax_offline_bundle) on the controller or, with its option C(peer), on the host
    that the task is delegated to. It fills in the options below.
extends_documentation_fragment: [gpufleet.metax._common]
options:
  folder: {description: The bundle., type: path, required: true}
  stamps: {description: Those of files that need not be read again., type: list, elements: str, default: []}
  timeout: {description: Seconds for the check., type: int, default: 14400}
"""

EXAMPLES = r"""
- name: Check the bundle on the controller
  gpufleet.metax.metax_offline_open:
"""

RETURN = r"""
unasked: {description: The hosts that may have the bundle., type: list, elements: str, returned: if not found}
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import _apart
from ..module_utils._base._errors import finish
from ..module_utils._transfer import _manifest


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "folder": {"type": "path", "required": True},
            "stamps": {"type": "list", "elements": "str", "default": []},
            "timeout": {"type": "int", "default": 14400},
        },
        supports_check_mode=True,
    )
    folder, stamps = Path(module.params["folder"]), module.params["stamps"]

    def look() -> dict[str, object]:
        # A dead mount should cost a minute, and not the time that a whole bundle may take.
        if not _apart.read(str(folder), (folder / _manifest.NAME).exists, 60):
            return {}
        return _apart.read(str(folder), lambda: _manifest.examine(folder, stamps) or {}, module.params["timeout"])

    finish(module, look)


if __name__ == "__main__":
    main()
