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
  - A setting that dockerd has as a flag is left out, or taken out, since the engine would not start with both.
  - A running engine is told to reload. It is never restarted.
  - If the reload or the engine's next start fails, the old file comes back.
extends_documentation_fragment: [gpufleet.metax._common]
options:
  settings: {description: The keys to merge., type: dict, required: true}
  only: {description: Merge just these of them., type: list, elements: str}
  start: {description: Also enable Docker and start it if it is stopped., type: bool, default: false}
"""

EXAMPLES = r"""
- name: Keep containers running while the engine is down
  gpufleet.metax.docker_daemon_options:
    settings: {live-restore: true}
"""

RETURN = r"""
changed_keys: {description: The keys that were written., type: list, elements: str, returned: success}
removed_keys: {description: The keys that were taken out for a flag., type: list, elements: str, returned: success}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base._errors import finish
from ..module_utils._docker import _daemon_config, _daemon_start


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "settings": {"type": "dict", "required": True},
            "only": {"type": "list", "elements": "str"},
            "start": {"type": "bool", "default": False},
        }
    )
    settings, only = module.params["settings"], module.params["only"]

    def work() -> dict[str, object]:
        chosen = {key: value for key, value in settings.items() if only is None or key in only}
        written, removed = _daemon_config.apply(chosen, managed=settings)
        started = module.params["start"] and _daemon_start.start()
        return {"changed": bool(written or removed or started), "changed_keys": written, "removed_keys": removed}

    finish(module, work)


if __name__ == "__main__":
    main()
