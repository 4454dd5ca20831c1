#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Set or clear a node's hold."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_hold
short_description: Set or clear a node's hold
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - A node with a hold counts as busy. An existing hold is never replaced.
extends_documentation_fragment: [gpufleet.metax._common]
options:
  state: {description: Whether the node is to be held., type: str, choices: [present, absent], required: true}
  who: {description: The operator., type: str, required: true}
  why: {description: The reason for a new hold., type: str}
"""

EXAMPLES = r"""
- name: Hold the node
  gpufleet.metax.metax_hold:
    state: present
    who: ops
    why: waiting for a new riser
"""

RETURN = r"""
outcome:
  description: One of V(passed), V(deferred), V(unverified), V(reverted) and V(failed). C(msg) has the reason.
  type: str
  returned: always
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._agent._operations import OPERATIONS, run


def main() -> None:
    module = AnsibleModule(argument_spec=OPERATIONS["hold"].options, supports_check_mode=True)
    module.exit_json(**run("hold", module.params, module.check_mode))


if __name__ == "__main__":
    main()
