#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Say how the run went on each node."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_report
short_description: Say how the run went on each node
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Works on the controller from the run's ledger, so it covers unreachable nodes too.
  - With O(hosts) it also writes the files that the C(metax_report_*) variables name, and closes the ledger, so that
    a later table shows only what came after. AWX and ansible-runner get RV(table) and RV(rows) as the artifact
    C(gpufleet_report).
extends_documentation_fragment: [gpufleet.metax._common]
options:
  hosts:
    description: Print the table of these hosts. Without it the task fails if its own host did badly.
    type: list
    elements: str
  grouped: {description: Give equal nodes one row., type: bool, default: false}
  together: {description: The hosts act as one. A next command is then for all of them., type: bool, default: false}
  subject: {description: Without O(hosts) only what the run has said of this subject counts., type: str}
  rescue: {description: Only record the failure that is being rescued., type: bool, default: false}
"""

EXAMPLES = r"""
- name: Print the table
  gpufleet.metax.metax_report:
    hosts: "{{ ansible_play_hosts_all }}"
  run_once: true
"""

RETURN = r"""
table: {description: The table as it is printed., type: str, returned: with O(hosts)}
rows: {description: The table's rows., type: list, elements: dict, returned: with O(hosts)}
state: {description: The state of the task's own host., type: str, returned: without O(hosts)}
reason: {description: Why it has that state., type: str, returned: without O(hosts)}
deferred: {description: Whether the state is V(deferred)., type: bool, returned: without O(hosts)}
"""
