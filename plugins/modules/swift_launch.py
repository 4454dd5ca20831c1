#!/usr/bin/python
"""Start a container of this collection and verify it from inside."""

from __future__ import annotations

DOCUMENTATION = r"""
module: swift_launch
short_description: Start a container of this collection and verify it from inside
author: gpufleet.metax maintainers
description:
  - Starts the container called O(name) or, where there is none, the candidate, which takes that name once it passes.
  - The test on the GPUs runs only on an idle node. Beside a job the container is started and returned as unverified.
extends_documentation_fragment: [gpufleet.metax._common, gpufleet.metax._common.gate]
options:
  name: {description: The container's name., type: str, required: true}
  candidate: {description: The name under which it was created., type: str, required: true}
  verify:
    description: What must hold inside.
    type: dict
    required: true
    suboptions:
      command: {description: The test on the GPUs., type: list, elements: str, required: true}
      timeout: {description: Seconds that the test may take., type: int, required: true}
      gpus: {description: How many GPUs must have device nodes., type: int, required: true}
      visible_gpus: {description: How many the test must find., type: int, required: true}
      shm_bytes: {description: The least size of /dev/shm., type: int, required: true}
"""

EXAMPLES = r"""
- name: Start and verify
  gpufleet.metax.swift_launch:
    name: swift
    candidate: swift-0123456789ab
    gate: {container: swift}
    verify: {command: [mx-smi], timeout: 60, gpus: 8, visible_gpus: 8, shm_bytes: 107374182400}
"""

RETURN = r"""
verified: {description: Whether the test on the GPUs ran., type: bool, returned: success}
gate: {description: The gate's answer and its reason., type: str, returned: success}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import _gate, _verify
from ..module_utils._errors import finish
from ..module_utils._launch import launch


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "name": {"type": "str", "required": True},
            "candidate": {"type": "str", "required": True},
            "verify": _verify.ARGUMENT,
            "gate": _gate.ARGUMENT,
        }
    )
    finish(module, lambda: launch(module.params))


if __name__ == "__main__":
    main()
