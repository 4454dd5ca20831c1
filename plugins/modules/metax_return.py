#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Decide how a rolling playbook returns to deferred nodes."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_return
short_description: Decide how a rolling playbook returns to deferred nodes
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - It works on the controller, once for all hosts. It also leads the interruption of the named jobs.
extends_documentation_fragment:
  - gpufleet.metax._common
options:
  purpose: {description: "V(switch), V(driver) or V(maintenance).", type: str, required: true}
  so_far: {description: The result of the last round. Without it the returning begins., type: dict}
"""

EXAMPLES = r"""
- name: Decide how a rolling playbook returns to deferred nodes
  gpufleet.metax.metax_return:
    purpose: switch
  run_once: true
  register: _metax_return
"""

RETURN = r"""
more: {description: Whether another round follows., type: bool, returned: success}
visits: {description: The nodes whose errands each host runs., type: dict, returned: success}
"""
