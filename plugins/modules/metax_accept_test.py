#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Start one test of acceptance on a node, or follow it."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_accept_test
short_description: Start one test of acceptance on a node, or follow it
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - M(gpufleet.metax.metax_accept_visit) calls it. The test takes the node's lock and asks the gate, which no force
    opens for it.
  - It ends when other work begins on the node, and when this module is no longer called for it.
extends_documentation_fragment:
  - gpufleet.metax._common
  - gpufleet.metax._common.gate
  - gpufleet.metax._common.lease
options:
  id: {description: "The test's own name, of letters and digits.", type: str, required: true}
  start:
    description:
      - Starts the test, with its C(program), that program's C(order) and C(env), and a C(limit) and a C(patience) in
        seconds.
    type: dict
  job: {description: "The job that it is for. Without one, the whole node must be idle.", type: str}
  secret_env: {description: "More variables for the test, as JSON.", type: str}
  seconds: {description: How long the module waits for the test's end., type: int, default: 0}
"""

EXAMPLES = r"""
- name: Follow a test
  gpufleet.metax.metax_accept_test:
    id: 0123456789ab
    seconds: 10
    gate: {container: swift}
    lease: {owner: ops}
"""

RETURN = r"""
outcome:
  description: V(passed) if it has measured, else V(deferred), V(failed) or V(rebooting). C(msg) has the reason.
  type: str
  returned: once the test has ended
details: {description: "The program's result, as JSON.", type: list, elements: str, returned: when it has measured}
"""

import json

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._accept import _load
from ..module_utils._base._errors import finish
from ..module_utils._base._values import matching
from ..module_utils._safety import _gate, _lease


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "id": {"type": "str", "required": True},
            "start": {"type": "dict"},
            "job": {"type": "str"},
            "secret_env": {"type": "str", "no_log": True},
            "seconds": {"type": "int", "default": 0},
            "gate": _gate.ARGUMENT,
            "lease": _lease.ARGUMENT,
        }
    )
    params = module.params

    def work() -> dict[str, object]:
        token = matching("id", params["id"], r"\w+", "0123456789ab")
        if params["start"]:
            env = {**params["start"]["env"], **json.loads(params["secret_env"] or "{}")}
            gate = _gate.Policy.parse(params["gate"])._replace(job=params["job"], forced=False)
            given = {**params["start"], "env": env, "gate": gate, "lease": _lease.Lease(**params["lease"])}
            _load.start(_load.Test(token, **given))
        return {"changed": False, **_load.follow(token, params["seconds"])}

    finish(module, work)


if __name__ == "__main__":
    main()
