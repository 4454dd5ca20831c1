#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Take a node's step in making an offline bundle."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_offline_node
short_description: Take a node's step in making an offline bundle
author: gpufleet.metax maintainers (!UNKNOWN)
description: It runs on the controller, and asks the node only for its system.
extends_documentation_fragment: [gpufleet.metax._common]
options:
  step:
    description:
      - V(describe) writes the node's system into C(metax_offline_systems), and V(learn) reads it there or asks.
      - V(need) works out its parts, V(fetch) adds its assets and installers, and V(judge) says whether all are there.
    type: str
    choices: [describe, learn, need, fetch, judge]
    required: true
"""

EXAMPLES = r"""
- name: Describe the node
  gpufleet.metax.metax_offline_node:
    step: describe
"""

RETURN = r"""
{}
"""
