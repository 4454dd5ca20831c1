#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Bring one part of the offline bundle to a node."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_offline_take
short_description: Bring one part of the offline bundle to a node
author: gpufleet.metax maintainers (!UNKNOWN)
description: Uses M(gpufleet.metax.metax_bring), once M(gpufleet.metax.metax_offline_open) has found the bundle.
extends_documentation_fragment: [gpufleet.metax._common]
options:
  part: {description: Its name in the manifest., type: str, required: true}
  to: {description: The folder to fill on the node., type: str, required: true}
  in_place: {description: Whether to copy nothing if the node sees the bundle., type: bool, default: false}
"""

EXAMPLES = r"""
- name: Bring an image's archive
  gpufleet.metax.metax_offline_take:
    part: images/swift_4.4-fast-0123456789ab
    to: /var/lib/metax-fleet/downloads/swift
"""

RETURN = r"""
folder: {description: Where the node has the files., type: str, returned: success}
"""
