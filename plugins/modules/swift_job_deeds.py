#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Do what a job's supervisor asks of a node, and say how the job stands there."""

from __future__ import annotations

DOCUMENTATION = r"""
module: swift_job_deeds
short_description: Do what a job's supervisor asks of a node, and say how the job stands there
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - M(gpufleet.metax.swift_job_errand) calls it. Each deed is about one attempt, and leaves any later one alone.
  - Without deeds, it changes nothing but the time of a file in the job's folder.
extends_documentation_fragment:
  - gpufleet.metax._common
  - gpufleet.metax._common.gate
  - gpufleet.metax._common.lease
options:
  name: {description: The job's name., type: str, required: true}
  id: {description: The job's identity., type: str, default: ""}
  attempt: {description: The attempt's number., type: int, default: 0}
  output: {description: "The job's folder in the container. By default, the one on the node's record.", type: str}
  deeds: {description: Each has the key C(deed) and its own options., type: list, elements: dict, default: []}
  tool: {description: The program that runs the job in the container., type: str, default: ""}
  secret_env: {description: "More variables for a rank that is started, as JSON.", type: str}
  health: {description: "How health is judged, as for M(gpufleet.metax.swift_switch).", type: dict}
  cap: {description: "How many C(nodes), and what C(share), a scheduler may have drained for a quarantine.", type: dict}
  grace: {description: Seconds between SIGTERM and SIGKILL., type: int, default: 30}
  stall_timeout: {description: Seconds without progress after which the sign changes., type: int, default: 3600}
  sign: {description: The sign of an earlier view. The module waits until the view has another., type: str}
  seconds: {description: How long it waits for that., type: int, default: 0}
"""

EXAMPLES = r"""
- name: Look at a job
  gpufleet.metax.swift_job_deeds:
    name: qwen-sft
    gate: {container: swift}
    lease: {owner: ops}
"""

RETURN = r"""
view:
  description: The node's record of the job, its rank and its folder. C(did) says why a deed was not done.
  type: dict
  returned: success
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._agent import _job_deeds, _job_view
from ..module_utils._base._errors import finish
from ..module_utils._gpu._health import Standard
from ..module_utils._safety import _gate, _lease
from ..module_utils._service._quarantine import Cap


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "name": {"type": "str", "required": True},
            **{name: {"type": "str", "default": ""} for name in ("id", "tool")},
            **{name: {"type": "int", "default": 0} for name in ("attempt", "seconds")},
            **{name: {"type": "str"} for name in ("output", "sign")},
            "deeds": {"type": "list", "elements": "dict", "default": []},
            "secret_env": {"type": "str", "no_log": True},
            **{name: {"type": "dict"} for name in ("health", "cap")},
            "grace": {"type": "int", "default": 30},
            "stall_timeout": {"type": "int", "default": 3600},
            "gate": _gate.ARGUMENT,
            "lease": _lease.ARGUMENT,
        },
        supports_check_mode=True,
    )
    params = module.params
    deeds = _job_deeds.Deeds(
        **{key: params[key] for key in ("name", "id", "attempt", "output", "tool", "grace", "secret_env")},
        gate=_gate.Policy.parse(params["gate"]),
        lease=_lease.Lease(**params["lease"]),
        health=Standard(**params["health"]) if params["health"] else None,
        cap=Cap(**params["cap"] or {}),
    )

    def work() -> dict[str, object]:
        did = _job_deeds.carry_out(deeds, [] if module.check_mode else params["deeds"])
        waiting = (params[key] for key in ("output", "stall_timeout", "sign", "seconds"))
        view = _job_view.watch(deeds.name, deeds.gate.scope.container, *waiting)
        return {"changed": did.get("start") == "" or did.get("pause") == "", "view": {**view, "did": did}}

    finish(module, work)


if __name__ == "__main__":
    main()
