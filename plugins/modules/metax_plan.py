#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Decide what a role has to do on a node."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_plan
short_description: Decide what a role has to do on a node
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Reads and checks the role's variables, probes the node in one call, and decides on the controller.
  - After the planner V(survey), the plans of the same play use its answers until one of them has work for the node.
  - The result also holds the arguments of the role's tasks.
  - In check mode it reports the work as a change, with a diff.
extends_documentation_fragment: [gpufleet.metax._common]
options:
  role:
    description: The role to plan for, or a playbook's step such as V(status).
      Without it the variables are only checked.
    type: str
  order: {description: Variables to use in place of the host's own., type: dict, default: {}}
  turn: {description: What the host wants a place in a rollout for., type: dict, default: {}}
  peer: {description: The host that the task is delegated to. Its variables are used., type: str}
  expect_done: {description: Fail if work remains., type: bool, default: false}
  may_ask_fleet:
    description: Give no plan but RV(unasked) if the host adopts its revision of the recipes from hosts yet to be asked.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Probe the driver and decide
  gpufleet.metax.metax_plan:
    role: metax_driver
  register: plan
"""

RETURN = r"""
work: {description: What is to be done., type: list, elements: str, returned: success}
subject: {description: What the plan is about., type: str, returned: success}
unasked: {description: The hosts to ask first., type: list, elements: str, returned: in place of a plan}
notices: {description: What the final table should say., type: list, elements: dict, returned: success}
"""
