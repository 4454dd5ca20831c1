#!/usr/bin/python
"""Judge the health of a host's MetaX GPUs."""

from __future__ import annotations

DOCUMENTATION = r"""
module: mx_smi_health
short_description: Judge the health of a host's MetaX GPUs
author: gpufleet.metax maintainers
description:
  - Checks the number of GPUs, their state and their temperature, and reports every finding.
  - Changes nothing and is safe beside a running job.
extends_documentation_fragment: [gpufleet.metax._common.smi]
options:
  expected_gpus:
    description: How many GPUs the host should have. Without it the PCI count is used, and a lost card goes unseen.
    type: int
  fail_on:
    description: The best status that fails the task; worse ones fail it too.
    type: str
    choices: [degraded, unknown, unhealthy, never]
    default: unknown
  temperature_warning:
    description: Degrees Celsius over which a GPU gives a warning.
    type: float
    default: 100
  temperature_fault:
    description: Degrees Celsius over which a GPU is at fault.
    type: float
    default: 110
"""

EXAMPLES = r"""
- name: Stop unless all eight GPUs are well
  gpufleet.metax.mx_smi_health:
    expected_gpus: 8
"""

RETURN = r"""
status:
  description: One of V(healthy), V(degraded), V(unknown) and V(unhealthy).
  type: str
  returned: always
findings:
  description:
    - Worst first, each with C(code), C(severity) (V(fault), V(unknown) or V(warning)), C(bus_id) (null for the host),
      C(message) and C(action).
  type: list
  elements: dict
  returned: always
skipped_checks:
  description: The checks for which this mx-smi gave no reading.
  type: list
  elements: str
  returned: always
counts:
  description: The number of GPUs C(expected), on C(pci), and shown by C(mx_smi).
  type: dict
  returned: always
gpus:
  description: As from M(gpufleet.metax.mx_smi_info), whose other results are returned too.
  type: list
  elements: dict
  returned: always
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import _hardware, _health, _smi
from ..module_utils._findings import STATUSES, describe


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **_smi.ARGUMENTS,
            "expected_gpus": {"type": "int"},
            "fail_on": {"type": "str", "choices": [*STATUSES[1:], "never"], "default": "unknown"},
            "temperature_warning": {"type": "float", "default": 100},
            "temperature_fault": {"type": "float", "default": 110},
        },
        supports_check_mode=True,
    )
    params = module.params
    reading = _smi.read(params["executable"], params["timeout"])
    result = {**reading.facts, **_health.assess(reading, [gpu["bus_id"] for gpu in _hardware.pci_gpus()], params)}
    status, findings = result["status"], result["findings"]
    if params["fail_on"] != "never" and STATUSES.index(status) >= STATUSES.index(params["fail_on"]):
        module.fail_json(msg=f"{status}: {'; '.join(map(describe, findings))}. {findings[0]['action']}", **result)
    module.exit_json(changed=False, **result)


if __name__ == "__main__":
    main()
