#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Learn which revision of the recipes a fleet has."""

from __future__ import annotations

DOCUMENTATION = r"""
module: swift_revisions
short_description: Learn which revision of the recipes a fleet has
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Reads the labels of a host's images and containers, and keeps the answer for the later plans of the play.
  - The fleet is every host that the play's pattern names, also one that C(--limit) leaves out, and the builder.
extends_documentation_fragment: [gpufleet.metax._common]
options:
  peer:
    description: The host that the task is delegated to. It is asked only if its answer can still matter.
    type: str
"""

EXAMPLES = r"""
- name: See what is known of the fleet's revisions
  gpufleet.metax.swift_revisions:
  register: known
"""

RETURN = r"""
unasked: {description: The hosts whose answer can still matter., type: list, elements: str, returned: without peer}
revisions: {description: The revision that each host adopts., type: dict, returned: without peer}
"""
