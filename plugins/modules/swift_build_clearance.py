#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Ask the gate whether an image may be built now."""

from __future__ import annotations

DOCUMENTATION = r"""
module: swift_build_clearance
short_description: Ask the gate whether an image may be built now
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - A build competes with a job for cores, memory and disk, so it waits for an idle node.
  - When it clears a build, it also moves the last attempt's log aside.
extends_documentation_fragment: [gpufleet.metax._common, gpufleet.metax._common.gate]
options:
  folder: {description: The build's folder on the node., type: path, required: true}
  lease:
    description: The node's lock, which the module holds while it asks. Under another's lock no build is cleared.
    type: dict
    suboptions:
      owner: {description: The name that a second operator gets., type: str, required: true}
      seconds: {description: After this time the lock is free., type: int, default: 7200}
"""

EXAMPLES = r"""
- name: Ask the gate
  gpufleet.metax.swift_build_clearance:
    folder: /var/lib/metax-fleet/builds/4.4-fast-0123456789ab
    gate: {container: swift}
"""

RETURN = r"""
cleared: {description: Whether a new build may start., type: bool, returned: success}
running: {description: Whether this build is already under way., type: bool, returned: success}
gate: {description: The gate's answer and its reason., type: str, returned: success}
outcome: {description: "V(deferred), with the reason in C(msg).", type: str, returned: when the build has to wait}
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base._errors import finish
from ..module_utils._image import _clearance
from ..module_utils._safety import _gate, _lease


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "folder": {"type": "path", "required": True},
            "gate": _gate.ARGUMENT,
            "lease": {**_lease.ARGUMENT, "required": False},
        }
    )
    params = module.params
    gate, lease = _gate.Policy.parse(params["gate"]), _lease.Lease(**params["lease"] or {})
    finish(module, lambda: _clearance.ask(Path(params["folder"]), gate, lease).as_dict())


if __name__ == "__main__":
    main()
