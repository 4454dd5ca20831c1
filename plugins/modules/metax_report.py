#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Say how the run went on each node."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_report
short_description: Say how the run went on each node
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Works on the controller from what the roles registered, so it covers unreachable nodes too.
  - With O(hosts) it also writes the files that the C(metax_report_*) variables name.
extends_documentation_fragment: [gpufleet.metax._common]
options:
  hosts:
    description: Print the table of these hosts. Without it the task fails if its own host did badly.
    type: list
    elements: str
  grouped: {description: Give equal nodes one row., type: bool, default: false}
"""

EXAMPLES = r"""
- name: Print the table
  gpufleet.metax.metax_report:
    hosts: "{{ ansible_play_hosts_all }}"
  run_once: true
"""

RETURN = r"""
rows: {description: The table's rows., type: list, elements: dict, returned: success}
"""
