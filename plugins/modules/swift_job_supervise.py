#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Decide the next round of a job's supervision."""

from __future__ import annotations

DOCUMENTATION = r"""
module: swift_job_supervise
short_description: Decide the next round of a job's supervision
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - It works on the controller, once for all hosts, from what M(gpufleet.metax.swift_job_errand) has brought.
extends_documentation_fragment:
  - gpufleet.metax._common
options:
  so_far: {description: The result of the last round. Without it the supervision begins., type: dict}
"""

EXAMPLES = r"""
- name: Decide the next round of a job's supervision
  gpufleet.metax.swift_job_supervise:
    so_far: "{{ _swift_train_round }}"
  run_once: true
  register: _swift_train_round
"""

RETURN = r"""
more: {description: Whether another round follows., type: bool, returned: success}
visits: {description: The nodes whose errands each host runs., type: dict, returned: success}
"""
