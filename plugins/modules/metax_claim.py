#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Claim a node for a rollout."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_claim
short_description: Claim a node for a rollout
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - It fails where another run has claimed a node for another goal, and no node of this run then gets a turn.
extends_documentation_fragment: [gpufleet.metax._common]
options:
  turn: {description: A turn from M(gpufleet.metax.metax_plan)., type: dict, required: true}
  step:
    description: V(lead) claims one node ahead of the others and never fails. V(lift) takes the claim back.
    type: str
    choices: [lead, claim, lift]
    required: true
"""

EXAMPLES = r"""
- name: Claim the node
  gpufleet.metax.metax_claim:
    turn: "{{ plan.turn }}"
    step: claim
"""

RETURN = r"""
"""
