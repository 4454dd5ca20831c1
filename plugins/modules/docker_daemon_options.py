#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Merge settings into Docker's daemon.json."""

from __future__ import annotations

DOCUMENTATION = r"""
module: docker_daemon_options
short_description: Merge settings into Docker's daemon.json
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Other keys stay, lists gain what they lack, and the old file is kept beside the new one.
  - A running engine is told to reload. It is never restarted.
extends_documentation_fragment: [gpufleet.metax._common]
options:
  settings: {description: The keys to merge., type: dict, required: true}
  only: {description: Merge just these of them., type: list, elements: str}
"""

EXAMPLES = r"""
- name: Keep containers running while the engine is down
  gpufleet.metax.docker_daemon_options:
    settings: {live-restore: true}
"""

RETURN = r"""
changed_keys: {description: The keys that were written., type: list, elements: str, returned: success}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base._errors import finish
from ..module_utils._docker import _daemon_config


def main() -> None:
    module = AnsibleModule(
        argument_spec={"settings": {"type": "dict", "required": True}, "only": {"type": "list", "elements": "str"}}
    )
    settings, only = module.params["settings"], module.params["only"]
    finish(module, lambda: _daemon_config.apply({key: settings[key] for key in (settings if only is None else only)}))


if __name__ == "__main__":
    main()
