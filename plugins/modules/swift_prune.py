#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Remove this collection's old containers, images and build cache."""

from __future__ import annotations

DOCUMENTATION = r"""
module: swift_prune
short_description: Remove this collection's old containers, images and build cache
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - In check mode it only lists them with their sizes. It never removes a volume or a folder of the host's.
extends_documentation_fragment: [gpufleet.metax._common, gpufleet.metax._common.gate, gpufleet.metax._common.lease]
options:
  wanted: {description: Images to keep., type: list, elements: str, default: []}
  named: {description: Containers that may go although they hold files., type: list, elements: str, default: []}
  cache_days: {description: Build cache that was used within this time stays., type: float, default: 0}
  everything: {description: "Also remove what is current, previous or staged.", type: bool, default: false}
"""

EXAMPLES = r"""
- name: Prune
  gpufleet.metax.swift_prune:
    gate: {container: swift}
    lease: {owner: ops}
"""

RETURN = r"""
outcome:
  description: One of V(passed), V(deferred), V(unverified), V(reverted) and V(failed). C(msg) has the reason.
  type: str
  returned: always
details: {description: A line for each item., type: list, elements: str, returned: unless deferred}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._agent._operations import OPERATIONS, run


def main() -> None:
    module = AnsibleModule(argument_spec=OPERATIONS["prune"].options, supports_check_mode=True)
    module.exit_json(**run("prune", module.params, module.check_mode))


if __name__ == "__main__":
    main()
