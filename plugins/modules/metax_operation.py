#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Carry out one operation on a node."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_operation
short_description: Carry out one operation on a node
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Every operation but V(hold), V(unquarantine), V(claim) and V(unclaim) takes the node's lock, is audited, and goes on
    when the connection is lost.
  - In check mode V(prune), V(prune_assets), V(hold) and V(unquarantine) say what they would do, and the others are
    skipped.
extends_documentation_fragment: [gpufleet.metax._common]
options:
  operation:
    description:
      - V(switch), V(rollback), V(recover) and V(mark) are the actions of M(gpufleet.metax.swift_switch).
      - V(prepare_driver) and V(change_driver) are those of M(gpufleet.metax.metax_driver_change).
      - V(launch) is M(gpufleet.metax.swift_launch), V(prune) is M(gpufleet.metax.swift_prune), and V(hold) is
        M(gpufleet.metax.metax_hold).
      - V(claim) and V(unclaim) mark a node for one rollout. V(unstage) removes a container that was staged for another
        release and has never run.
      - V(unquarantine) clears a quarantine in the name of C(who), if the node passes C(health).
      - V(retire) stops a container and takes its name from it. Its arguments are those of V(recover).
      - V(maintain) runs the site's C(command) within C(timeout) seconds, and reboots if C(reboot) is true. Its other
        arguments are those of V(change_driver) that are not about the driver.
      - V(move_assets) gives the assets' names in C(folder) to these C(revisions), and V(prune_assets) removes all
        others. C(elsewhere) says who uses them on other nodes.
    type: str
    required: true
  arguments:
    description: The options of that module which the operation uses. Any other is refused.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Reject a release
  gpufleet.metax.metax_operation:
    operation: mark
    arguments:
      name: swift
      reject: [0123456789ab]
      stamp: "2026-01-31T12:00:00Z"
      lease: {owner: ops}
"""

RETURN = r"""
outcome:
  description:
    - One of V(passed), V(planned), V(unverified), V(deferred), V(rebooting), V(reverted) and V(failed).
    - C(msg) has the reason. After V(rebooting), repeat the call when the node is back.
  type: str
  returned: always
boot: {description: The node's boot id., type: str, returned: always}
details: {description: Further lines for the operator., type: list, elements: str, returned: when there are any}
"""

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..module_utils._agent._operations import OPERATIONS, run
from ..module_utils._base._processes import boot_id


def main() -> None:
    module = AnsibleModule(
        argument_spec={"operation": {"type": "str", "required": True}, "arguments": {"type": "dict", "default": {}}},
        supports_check_mode=True,
    )
    name = module.params["operation"]

    def refuse(message: str) -> None:
        module.fail_json(msg=message, outcome="failed", changed=False, boot=boot_id())

    if name not in OPERATIONS:
        refuse(f"There is no operation called {name}. Choose from {', '.join(OPERATIONS)}.")
    checked = ArgumentSpecValidator(OPERATIONS[name].options).validate(module.params["arguments"])
    if checked.error_messages:
        refuse(f"The arguments of {name} are wrong: {checked.error_messages[0].rstrip('.')}. Correct them.")
    if module.check_mode and not OPERATIONS[name].preview:
        module.exit_json(msg=f"{name} is left out in check mode", outcome="planned", skipped=True, boot=boot_id())
    module.exit_json(**run(name, checked.validated_parameters, module.check_mode))


if __name__ == "__main__":
    main()
