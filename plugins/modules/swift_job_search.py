#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Find training jobs in the fleet."""

from __future__ import annotations

DOCUMENTATION = r"""
module: swift_job_search
short_description: Find training jobs in the fleet
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - A step of the role C(swift_train). V(ask) asks a host for its record of the named job.
  - V(locate) and V(list) work on the controller, once for all hosts, from what each has registered.
extends_documentation_fragment:
  - gpufleet.metax._common
options:
  step: {description: The step., type: str, choices: [ask, locate, list], required: true}
"""

EXAMPLES = r"""
- name: Ask for the job
  gpufleet.metax.swift_job_search:
    step: ask
  register: _swift_train_found
"""

RETURN = r"""
nodes: {description: The job's nodes in the order of their ranks., type: list, elements: str, returned: when locating}
"""
