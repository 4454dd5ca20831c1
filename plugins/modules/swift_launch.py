#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Start a container of this collection and verify it from inside."""

from __future__ import annotations

DOCUMENTATION = r"""
module: swift_launch
short_description: Start a container of this collection and verify it from inside
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Starts the container called O(name) or, where there is none, the candidate, which takes that name once it passes.
  - The test on the GPUs runs only on an idle node. Beside a job the container is started and returned as unverified.
extends_documentation_fragment:
  - gpufleet.metax._common
  - gpufleet.metax._common.gate
  - gpufleet.metax._common.lease
  - gpufleet.metax._common.verify
options:
  name: {description: The container's name., type: str, required: true}
  candidate: {description: The name under which it was created., type: str, required: true}
"""

EXAMPLES = r"""
- name: Start and verify
  gpufleet.metax.swift_launch:
    name: swift
    candidate: swift-0123456789ab
    gate: {container: swift}
    lease: {owner: ops}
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


def main() -> None:
    options = OPERATIONS["launch"].options
    module = AnsibleModule(
        argument_spec={key: options[key] for key in ("name", "candidate", "verify", "gate", "lease")}
    )
    module.exit_json(**run("launch", module.params))


if __name__ == "__main__":
    main()
