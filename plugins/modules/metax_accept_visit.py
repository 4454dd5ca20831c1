#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Carry out one node's order of an acceptance."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_accept_visit
short_description: Carry out one node's order of an acceptance
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - It looks at the node or calls M(gpufleet.metax.metax_accept_test), and keeps the answer on the controller.
extends_documentation_fragment:
  - gpufleet.metax._common
options:
  node: {description: The node that the task is delegated to., type: str, required: true}
"""

EXAMPLES = r"""
- name: Carry out one node's order of an acceptance
  gpufleet.metax.metax_accept_visit:
    node: "{{ item }}"
  delegate_to: "{{ item }}"
  loop: "{{ visits }}"
"""

RETURN = r""""""
