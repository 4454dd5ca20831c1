#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Decide the next round of an acceptance."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_accept
short_description: Decide the next round of an acceptance
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - It runs once for all hosts, on the controller. After the last round it writes each node's row.
extends_documentation_fragment:
  - gpufleet.metax._common
options:
  so_far: {description: "Its own result of the round before. Without that, an acceptance begins.", type: dict}
"""

EXAMPLES = r"""
- name: Decide the next round of an acceptance
  gpufleet.metax.metax_accept:
    so_far: "{{ round }}"
  run_once: true
  register: round
"""

RETURN = r""""""
