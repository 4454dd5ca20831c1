#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Read a host's MetaX GPUs with mx-smi."""

from __future__ import annotations

DOCUMENTATION = r"""
module: mx_smi_info
short_description: Read a host's MetaX GPUs with mx-smi
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Returns what C(mx-smi) says about the GPUs and their processes. What it cannot learn is null.
  - Fails when mx-smi is missing, hangs or is not MetaX's. Its exit code alone never fails the module.
extends_documentation_fragment: [gpufleet.metax._common.smi]
"""

EXAMPLES = r"""
- name: Read the GPUs
  gpufleet.metax.mx_smi_info:
  register: smi
"""

RETURN = r"""
smi_version: {description: The version of mx-smi., type: str, returned: always}
driver_version: {description: The kernel module's version. It is not the package's., type: str, returned: always}
maca_version: {description: The version of the MACA SDK on the host., type: str, returned: always}
bios_version: {description: The firmware version in the table's header., type: str, returned: always}
attached: {description: The number of GPUs that mx-smi counts., type: int, returned: always}
gpus:
  description:
    - The GPUs in index order, each with C(index), C(name), C(bus_id), C(temperature_c), C(power_w), C(power_cap_w),
      C(utilization_pct), C(memory_used_mib), C(memory_total_mib) and C(state).
    - Also C(uuid), C(serial), C(bios_version), C(unavailable_reason), C(unavailable_suggestion), C(hotspot_c),
      C(board_core_c), C(retired_pages) and C(throttle_reasons).
    - A board whose dies mx-smi shows apart has an entry for each, with one C(bus_id) and C(die) from 0. Otherwise
      C(die) is null.
    - C(ecc) has C(sram_correctable), C(sram_uncorrectable), C(dram_correctable) and C(dram_uncorrectable).
    - C(pcie) has C(width), C(max_width), C(speed_gts) and C(max_speed_gts).
    - C(links) lists the MetaXLink ports with C(port), C(state), C(width), C(speed_gts), C(correctable),
      C(uncorrectable) and C(peer).
  type: list
  elements: dict
  returned: always
other_gpus:
  description: GPUs that only C(mx-smi -L) lists, such as those hidden from a container.
  type: list
  elements: dict
  returned: always
processes:
  description: The processes on the GPUs, each with C(gpu), C(pid), C(name) and C(memory_mib).
  type: list
  elements: dict
  returned: always
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._gpu import _smi


def main() -> None:
    module = AnsibleModule(argument_spec=_smi.ARGUMENTS, supports_check_mode=True)
    reading = _smi.read(module.params["executable"], module.params["timeout"])
    problems = ["{message}. {action}".format(**problem) for problem in reading.problems]
    if not reading.answered:
        module.fail_json(msg=problems[0], **reading.facts)
    for problem in problems:
        module.warn(problem)
    module.exit_json(changed=False, **reading.facts)


if __name__ == "__main__":
    main()
