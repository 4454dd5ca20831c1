#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Stage models and datasets on a node."""

from __future__ import annotations

DOCUMENTATION = r"""
module: swift_assets_stage
short_description: Stage models and datasets on a node
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Downloads each asset once on the controller, or finds it in the offline bundle, and brings it to the node with
    M(gpufleet.metax.metax_bring).
extends_documentation_fragment: [gpufleet.metax._common]
options:
  names: {description: Entries of the host's C(swift_assets)., type: list, elements: str, required: true}
"""

EXAMPLES = r"""
- name: Stage one model
  gpufleet.metax.swift_assets_stage:
    names: [qwen3-8b]
"""

RETURN = r"""
fetched: {description: The bytes that the node has fetched., type: int, returned: success}
"""
