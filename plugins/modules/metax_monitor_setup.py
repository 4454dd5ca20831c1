#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Install or remove a node's monitor."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_monitor_setup
short_description: Install or remove a node's monitor
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Installs the program with its policy and its systemd timer, and runs it once. It always reports a change.
  - Removing the monitor leaves a quarantine as it is.
extends_documentation_fragment: [gpufleet.metax._common]
options:
  state: {description: Whether the node is to have a monitor., type: str, choices: [present, absent], required: true}
  policy: {description: The settings with which the timer runs., type: dict}
  program: {description: "The zip archive that the timer runs, in base64.", type: str}
"""

EXAMPLES = r"""
- name: Remove the monitor
  gpufleet.metax.metax_monitor_setup:
    state: absent
"""

RETURN = r"""
outcome:
  description: One of V(passed) and V(failed). C(msg) has the reason.
  type: str
  returned: always
"""

import base64

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base._outcome import Result
from ..module_utils._monitor import _bytecode, _installation
from ..module_utils._safety._operation import attempt


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "state": {"type": "str", "choices": ["present", "absent"], "required": True},
            "policy": {"type": "dict"},
            # It is no secret, but would fill the node's journal.
            "program": {"type": "str", "no_log": True},
        },
        required_if=[("state", "present", ("policy", "program"))],
    )

    def work() -> Result:
        if module.params["state"] == "absent":
            return _installation.remove()
        program = _bytecode.added_to(base64.b64decode(module.params["program"]))
        return _installation.install(module.params["policy"], program)

    module.exit_json(**attempt(work).as_dict())


if __name__ == "__main__":
    main()
