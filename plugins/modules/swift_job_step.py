#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Take one step of train.yml."""

from __future__ import annotations

DOCUMENTATION = r"""
module: swift_job_step
short_description: Take one step of train.yml
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - V(decide), V(admit) and V(judge) work on the controller, once for all hosts, from what each has registered.
  - The others call M(gpufleet.metax.swift_job) on each host.
extends_documentation_fragment:
  - gpufleet.metax._common
options:
  step:
    description: The step.
    type: str
    choices: [decide, admit, start, save, watch, fetch, judge, stop]
    required: true
"""

EXAMPLES = r"""
- name: Watch the job
  gpufleet.metax.swift_job_step:
    step: watch
  register: _swift_train_seen
"""

RETURN = r"""
rows: {description: For each host the table's entries., type: dict, returned: when deciding or judging}
"""
