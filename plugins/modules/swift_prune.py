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

from ..module_utils._base._errors import finish
from ..module_utils._container import _leftovers, _prune
from ..module_utils._safety import _gate, _lease, _operation


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **{name: {"type": "list", "elements": "str", "default": []} for name in ("wanted", "named")},
            "cache_days": {"type": "float", "default": 0},
            "everything": {"type": "bool", "default": False},
            "gate": _gate.ARGUMENT,
            "lease": _lease.ARGUMENT,
        },
        supports_check_mode=True,
    )
    params = module.params

    def preview() -> _operation.Result:
        items = _leftovers.survey(params)
        going = sum(not item.kept for item in items)
        said = f"would remove {going} of {len(items)} items"
        return _operation.result("planned", said, going > 0, details=[_prune.describe(item) for item in items])

    if module.check_mode:
        finish(module, preview)
    purpose = "decommission" if params["everything"] else "prune"
    module.exit_json(**_operation.perform(params["lease"], purpose, lambda: _prune.prune(params)))


if __name__ == "__main__":
    main()
