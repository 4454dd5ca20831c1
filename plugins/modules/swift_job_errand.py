#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Run one node's errand for a job."""

from __future__ import annotations

DOCUMENTATION = r"""
module: swift_job_errand
short_description: Run one node's errand for a job
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - It calls M(gpufleet.metax.swift_job_deeds), and keeps the answer on the controller for the next decision.
extends_documentation_fragment:
  - gpufleet.metax._common
options:
  node: {description: The node that the task is delegated to., type: str, required: true}
"""

EXAMPLES = r"""
- name: Run one node's errand for a job
  gpufleet.metax.swift_job_errand:
    node: "{{ item }}"
  delegate_to: "{{ item }}"
  loop: "{{ visits }}"
"""

RETURN = r""""""
