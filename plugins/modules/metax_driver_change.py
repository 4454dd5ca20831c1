#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Change the driver of an idle node, and restore the old one on failure."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_driver_change
short_description: Change the driver of an idle node, and restore the old one on failure
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Also applies module parameters and a pending restart of Docker. It goes on when the connection is lost, and
    waits for a node that reboots.
extends_documentation_fragment:
  - gpufleet.metax._common
  - gpufleet.metax._common.driver
  - gpufleet.metax._common.gate
  - gpufleet.metax._common.lease
  - gpufleet.metax._common.turn
  - gpufleet.metax._common.verify
options:
  action:
    description: V(prepare) only fetches the new version and keeps the old one. V(change) needs that done.
    type: str
    choices: [prepare, change]
    required: true
  name: {description: The container to verify., type: str, required: true}
  agents: {description: systemd units to stop meanwhile., type: list, elements: str, default: []}
  agent_containers: {description: Containers to stop meanwhile., type: list, elements: str, default: []}
  servers:
    description: The managed servers that may be stopped meanwhile, each with its address if the node has no record of
      that. By default only the container O(name) may be one.
    type: dict
  one_way: {description: Go on although the old version cannot be kept., type: bool, default: false}
  reboot: {description: When to reboot., type: str, choices: [never, needed, always], default: never}
  reboot_timeout: {description: Seconds to wait for the node., type: int, default: 1800}
  controller: {description: The controller's boot id. It is filled in for you., type: str}
"""

EXAMPLES = r"""
- name: Fetch a driver version
  gpufleet.metax.metax_driver_change:
    action: prepare
    name: swift
    driver: {manager: apt, version: 3.8.0, names: [metax-driver]}
    gate: {container: swift}
    lease: {owner: ops}
    health: {timeout: 30, thresholds: "{{ thresholds }}"}
    verify: {command: [mx-smi], timeout: 60, gpus: 8, visible_gpus: 8, shm_bytes: 107374182400}
"""

RETURN = r"""
outcome:
  description: One of V(passed), V(deferred), V(reverted) and V(failed). C(msg) has the reason.
  type: str
  returned: always
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._agent._operations import OPERATIONS, run


def main() -> None:
    action = {"type": "str", "choices": ["prepare", "change"], "required": True}
    module = AnsibleModule(argument_spec={**OPERATIONS["change_driver"].options, "action": action})
    module.exit_json(**run(f"{module.params['action']}_driver", module.params))


if __name__ == "__main__":
    main()
