#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Judge the health of a host's MetaX GPUs."""

from __future__ import annotations

DOCUMENTATION = r"""
module: mx_smi_health
short_description: Judge the health of a host's MetaX GPUs
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Checks counts, state, temperature, ECC, PCIe, MetaXLink, throttling, firmware, device nodes, the driver and its
    kernel log, and the RDMA ports, and reports every finding. docs/health.md explains each.
  - Changes nothing and is safe beside a running job.
extends_documentation_fragment: [gpufleet.metax._common.smi]
options:
  expected_gpus:
    description:
      - How many boards the host should have. Without it the PCI count is used, and a lost card goes unseen.
      - Where the boards have two dies, a number above 8 is read as dies.
    type: int
  fail_on:
    description: The best status that fails the task; worse ones fail it too.
    type: str
    choices: [degraded, unknown, unhealthy, never]
    default: unknown
  ignore: {description: Codes of findings that do not count., type: list, elements: str, default: []}
  adapters:
    description:
      - The RDMA adapters that must be there and up, such as V(mlx5_0) or V(mlx5_0:1). V(^mlx5_4) excludes one.
      - Where none is named, those on a GPU's PCIe switch are looked at, or else all, and give only warnings.
    type: list
    elements: str
    default: []
  temperature_warning: {description: Degrees Celsius of the chip over which to warn., type: float, default: 100}
  temperature_fault: {description: Degrees Celsius of the chip over which it is at fault., type: float, default: 110}
  board_temperature_warning: {description: The same for the board's core regulator., type: float, default: 100}
  board_temperature_fault: {description: The same for a fault., type: float, default: 115}
  correctable_errors: {description: Correctable ECC or link errors over which to warn., type: float, default: 0}
  retired_pages_warning: {description: Retired pages over which to warn., type: float, default: 0}
  retired_pages_fault: {description: Retired pages over which a GPU is at fault., type: float, default: 64}
  pcie_speed_gts: {description: The least PCIe speed under load., type: float, default: 32}
  link_speed_gts: {description: The least MetaXLink speed under load., type: float, default: 32}
  link_width: {description: The least MetaXLink width., type: float, default: 16}
  kernel_log_minutes: {description: How far back the kernel log counts., type: float, default: 60}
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
ignored_findings:
  description: The findings that O(ignore) took out.
  type: list
  elements: dict
  returned: always
skipped_checks:
  description: The checks for which this host or its mx-smi gives no reading. They did not pass.
  type: list
  elements: str
  returned: always
counts:
  description: The number of boards C(expected), on C(pci), and shown by C(mx_smi).
  type: dict
  returned: always
rdma:
  description:
    - The RDMA ports that count, each with C(adapter), C(port), C(state), C(physical_state), C(rate_gbps),
      C(link_layer), C(mtu), C(firmware), C(beside_gpu), the error C(counters), and by how much these have C(grown).
  type: list
  elements: dict
  returned: always
gpus:
  description: As from M(gpufleet.metax.mx_smi_info), whose other results are returned too.
  type: list
  elements: dict
  returned: always
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base._errors import finish
from ..module_utils._gpu import _findings, _health, _smi
from ..module_utils._gpu._gpu_checks import THRESHOLDS


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **_smi.ARGUMENTS,
            **{name: {"type": "float", "default": value} for name, value in THRESHOLDS.items()},
            "expected_gpus": {"type": "int"},
            "fail_on": {"type": "str", "choices": _findings.FAIL_ON, "default": "unknown"},
            **{name: {"type": "list", "elements": "str", "default": []} for name in ("ignore", "adapters")},
        },
        supports_check_mode=True,
    )
    params = module.params

    def examine() -> dict[str, object]:
        _findings.check_codes("ignore", params["ignore"])
        standard = _health.Standard(
            params["timeout"], params, params["expected_gpus"], params["ignore"], params["adapters"]
        )
        result = _health.examine(standard, params["executable"])
        if _findings.fails(result["status"], params["fail_on"]):
            module.fail_json(msg=_findings.summary(result), **result)
        return {"changed": False, **result}

    finish(module, examine)


if __name__ == "__main__":
    main()
