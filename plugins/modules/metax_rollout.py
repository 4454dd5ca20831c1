#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Choose the next batch of a rollout."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_rollout
short_description: Choose the next batch of a rollout
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Works on the controller, once for all hosts, from the place that each has asked for. Its result is its state.
extends_documentation_fragment: [gpufleet.metax._common]
options:
  subject: {description: What is rolled out. Only hosts with a place for it take part., type: str, required: true}
  so_far: {description: The last result. Without it the rollout is only laid out., type: dict}
"""

EXAMPLES = r"""
- name: Choose the next batch
  gpufleet.metax.metax_rollout:
    subject: driver
    so_far: "{{ _metax_rollout }}"
  run_once: true
  register: _metax_rollout
"""

RETURN = r"""
batch: {description: The hosts whose turn it is., type: list, elements: str, returned: success}
left: {description: For each host without a turn the table's entry., type: dict, returned: success}
rounds: {description: How often to ask at most., type: int, returned: success}
"""
