#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Look at a node without changing it."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_node_info
short_description: Look at a node without changing it
author: gpufleet.metax maintainers (!UNKNOWN)
description: Runs several probes in one call, for M(gpufleet.metax.metax_plan) to decide on.
extends_documentation_fragment: [gpufleet.metax._common]
options:
  probes:
    description: The names of the probes to run, each with its options.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Look at the platform and the PCI bus
  gpufleet.metax.metax_node_info:
    probes: {system: {}, gpus: {}}
"""

RETURN = r"""
node: {description: Each probe's answer under its name., type: dict, returned: success}
refusals: {description: Why a probe has no answer., type: dict, returned: success}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base._errors import finish
from ..module_utils._survey import _probes


def main() -> None:
    module = AnsibleModule(argument_spec={"probes": {"type": "dict", "required": True}}, supports_check_mode=True)
    finish(module, lambda: {"changed": False, **_probes.run(module.params["probes"])})


if __name__ == "__main__":
    main()
