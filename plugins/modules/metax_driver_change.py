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
    description: V(prepare) only fetches the new release and keeps the old one. V(change) needs that done.
    type: str
    choices: [prepare, change]
    required: true
  name: {description: The container to verify., type: str, required: true}
  agents: {description: systemd units to stop meanwhile., type: list, elements: str, default: []}
  agent_containers: {description: Containers to stop meanwhile., type: list, elements: str, default: []}
  one_way: {description: Go on although the old release cannot be kept., type: bool, default: false}
  reboot: {description: When to reboot., type: str, choices: [never, needed, always], default: never}
  reboot_timeout: {description: Seconds to wait for the node., type: int, default: 1800}
  controller: {description: The controller's boot id. It is filled in for you., type: str}
"""

EXAMPLES = r"""
- name: Fetch a release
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

from ..module_utils._container import _verify
from ..module_utils._driver import _driver_change, _driver_store
from ..module_utils._gpu import _health
from ..module_utils._safety import _gate, _lease, _operation


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "action": {"type": "str", "choices": ["prepare", "change"], "required": True},
            "name": {"type": "str", "required": True},
            **{name: {"type": "list", "elements": "str", "default": []} for name in ("agents", "agent_containers")},
            "one_way": {"type": "bool", "default": False},
            "reboot": {"type": "str", "choices": ["never", "needed", "always"], "default": "never"},
            "reboot_timeout": {"type": "int", "default": 1800},
            "controller": {"type": "str"},
            "driver": _driver_store.ARGUMENT,
            "verify": _verify.ARGUMENT,
            "gate": _gate.ARGUMENT,
            "lease": _lease.ARGUMENT,
            "hooks": _operation.HOOKS,
            "health": _health.ARGUMENT,
        }
    )
    params = module.params
    work = _driver_change.prepare if params["action"] == "prepare" else _driver_change.change
    module.exit_json(**_operation.perform(params["lease"], f"{params['action']} driver", lambda: work(params)))


if __name__ == "__main__":
    main()
