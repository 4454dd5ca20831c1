#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Replace an idle container, and keep the old one."""

from __future__ import annotations

DOCUMENTATION = r"""
module: swift_switch
short_description: Replace an idle container, and keep the old one
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Asks the gate, renames and stops the old container, starts the new one, verifies it, checks health, and puts the
    old one back on failure. It goes on when the connection is lost.
extends_documentation_fragment:
  - gpufleet.metax._common
  - gpufleet.metax._common.gate
  - gpufleet.metax._common.lease
  - gpufleet.metax._common.turn
  - gpufleet.metax._common.verify
options:
  action:
    description:
      - V(switch) goes to the candidate, and V(rollback) from a rejected release to the previous container.
      - V(recover) settles a switch that was cut off, and proves a container that was left unproven.
      - V(mark) only changes the list of rejected releases.
    type: str
    choices: [switch, rollback, recover, mark]
    required: true
  name: {description: The container's name., type: str, required: true}
  candidate: {description: The name under which the new container was created., type: str}
  release: {description: The candidate's release., type: str}
  stamp: {description: The time at which the rollout began. It is the same on all its nodes., type: str}
  reject: {description: Releases to mark., type: list, elements: str, default: []}
  accept: {description: Releases whose mark to clear., type: list, elements: str, default: []}
"""

EXAMPLES = r"""
- name: Settle a switch that was cut off
  gpufleet.metax.swift_switch:
    action: recover
    name: swift
    gate: {container: swift}
    lease: {owner: ops}
    health: {timeout: 30, thresholds: "{{ thresholds }}"}
    verify: {command: [mx-smi], timeout: 60, gpus: 8, visible_gpus: 8, shm_bytes: 107374182400}
"""

RETURN = r"""
outcome:
  description: One of V(passed), V(deferred), V(unverified), V(reverted) and V(failed). C(msg) has the reason.
  type: str
  returned: always
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._agent._operations import OPERATIONS, run

ACTIONS = ["switch", "rollback", "recover", "mark"]


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **OPERATIONS["mark"].options,
            **OPERATIONS["switch"].options,
            "action": {"type": "str", "choices": ACTIONS, "required": True},
            **{name: {"type": "str"} for name in ("candidate", "release", "stamp")},
        },
        required_if=[("action", "switch", ("candidate", "release", "stamp")), ("action", "mark", ("stamp",))],
    )
    module.exit_json(**run(module.params["action"], module.params))


if __name__ == "__main__":
    main()
