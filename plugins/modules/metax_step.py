#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Take one step of a plan."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_step
short_description: Take one step of a plan
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Calls the step's module with the step's arguments, adds the secrets that a plan may not carry, and waits for a node
    that reboots.
  - It returns the module's result, and records an outcome for the final table.
extends_documentation_fragment: [gpufleet.metax._common]
options:
  step: {description: A step from M(gpufleet.metax.metax_plan)., type: dict, required: true}
  stamp: {description: The time at which the rollout or the rollback began., type: str, default: ""}
"""

EXAMPLES = r"""
- name: Launch the container
  gpufleet.metax.metax_step:
    step: "{{ plan.launch }}"
"""

RETURN = r"""
outcome: {description: How the step ended. C(msg) has the reason., type: str, returned: for an operation}
"""
