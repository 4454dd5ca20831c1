#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Start, look at, save or stop one rank of a training job."""

from __future__ import annotations

DOCUMENTATION = r"""
module: swift_job
short_description: Start, look at, save or stop one rank of a training job
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - The job runs detached in the container. Starting asks the gate; stopping ends all the job's processes.
  - Only starting takes the node's lock.
extends_documentation_fragment:
  - gpufleet.metax._common
  - gpufleet.metax._common.gate
  - gpufleet.metax._common.lease
options:
  action: {description: What to do., type: str, choices: [start, look, log, save, stop], required: true}
  name: {description: The job's name., type: str, required: true}
  tool: {description: "For V(start): the program that runs the job in the container.", type: str, required: true}
  launch: {description: "For V(start): the rank, its command and its variables.", type: dict}
  secret_env: {description: "For V(start): more variables, as JSON.", type: str}
  grace: {description: Seconds between SIGTERM and SIGKILL., type: int, default: 30}
  seconds: {description: "For V(save): how long the checkpoint may take.", type: int, default: 900}
  then_stop: {description: "For V(save): the job takes no step for five minutes after it.", type: bool, default: false}
  lines: {description: "For V(look): how many of the log's last lines to return.", type: int, default: 15}
  offset: {description: "For V(log): the byte from which to read the rank's log.", type: int, default: 0}
"""

EXAMPLES = r"""
- name: Stop the job
  gpufleet.metax.swift_job:
    action: stop
    name: qwen-sft
    tool: ""
    gate: {container: swift}
    lease: {owner: ops}
"""

RETURN = r"""
outcome: {description: "V(passed), V(deferred) or V(failed).", type: str, returned: unless looking}
rank: {description: The rank's state and its logged steps., type: dict, returned: when looking}
part:
  description: C(packed) has a part of the log without secrets, in zlib and Base64. C(next) is the next offset or null.
  type: dict
  returned: for V(log)
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base._errors import finish
from ..module_utils._job import _job_control, _job_look, _job_save
from ..module_utils._safety import _gate, _lease, _operation


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "action": {"type": "str", "choices": ["start", "look", "log", "save", "stop"], "required": True},
            **{name: {"type": "str", "required": True} for name in ("name", "tool")},
            "launch": {"type": "dict"},
            # One text, since Ansible would blank each single value, "1" too, wherever it occurs in the result.
            "secret_env": {"type": "str", "no_log": True},
            "grace": {"type": "int", "default": 30},
            "seconds": {"type": "int", "default": 900},
            "then_stop": {"type": "bool", "default": False},
            "lines": {"type": "int", "default": 15},
            "offset": {"type": "int", "default": 0},
            "gate": _gate.ARGUMENT,
            "lease": _lease.ARGUMENT,
        },
        required_if=[("action", "start", ("launch",))],
    )
    params = module.params
    name, tool, lease = params["name"], params["tool"], _lease.Lease(**params["lease"])
    if params["action"] == "look":
        finish(module, lambda: {"changed": False, "rank": _job_look.look(name, params["lines"])})
    elif params["action"] == "log":
        finish(module, lambda: {"changed": False, "part": _job_look.log_part(name, params["offset"])})
    elif params["action"] == "save":
        finish(module, lambda: _job_save.save(name, params["seconds"], params["then_stop"]).as_dict())
    elif params["action"] == "stop":
        container = params["gate"]["container"]
        done = _operation.perform_beside_the_lock(
            lease.owner, f"stop job {name}", lambda: _job_control.stop(name, container, lease.owner, params["grace"])
        )
        module.exit_json(**done.as_dict())
    else:
        rank, gate = _job_control.Rank.parse(params["launch"], params["secret_env"]), _gate.Policy.parse(params["gate"])
        with _lease.preparing_a_job():
            done = _operation.perform(
                lease, f"start job {name}", lambda: _job_control.start(name, tool, rank, gate, lease)
            )
        module.exit_json(**done.as_dict())


if __name__ == "__main__":
    main()
