#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Read the folder of one ms-swift run."""

from __future__ import annotations

DOCUMENTATION = r"""
module: swift_run_info
short_description: Read the folder of one ms-swift run
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Says how a run of C(swift) or C(megatron) has ended and where it can be resumed, whoever started it.
  - It reads C(logging.jsonl), C(args.json) and the checkpoints, and changes nothing. The log may have any size.
extends_documentation_fragment: [gpufleet.metax._common]
options:
  path:
    description:
      - The run's folder, as the host knows it.
      - Where it holds versions such as C(v0-20260101-120000), the newest one is read.
    type: path
    required: true
  exit_code:
    description: The run's exit code. Without it, a run that was killed cannot be told from one that still runs.
    type: int
  console_log:
    description: A file with the run's output. Megatron says only there that it has diverged.
    type: path
  timeout: {description: Seconds after which storage that does not answer is given up., type: int, default: 60}
"""

EXAMPLES = r"""
- name: See how a run has ended
  gpufleet.metax.swift_run_info:
    path: /srv/swift/output/qwen-sft
  register: run
"""

RETURN = r"""
path: {description: The folder that was read., type: str, returned: success}
verdict:
  description: V(succeeded), V(unfinished), V(diverged), V(failed) or V(unknown).
  type: str
  returned: success
ending:
  description:
    - For a run that succeeded, V(finished) or V(on_purpose). For one that failed, V(crashed), V(unasked) or
      V(nothing_learnt). Otherwise the verdict.
  type: str
  returned: success
reason: {description: The verdict in words., type: str, returned: success}
step: {description: The last step that the log shows. Null before the first., type: int, returned: success}
max_steps: {description: The steps that were planned., type: int, returned: success}
loss: {description: The last loss. Null where it is not a number., type: float, returned: success}
reward: {description: The last reward of GRPO or PPO., type: float, returned: success}
seconds_left: {description: ms-swift's last estimate for a run that is unfinished., type: int, returned: success}
curve:
  description: Up to 61 logged steps, each with C(step), C(total), C(loss), C(grad_norm), C(reward) and C(left).
  type: list
  elements: dict
  returned: success
checkpoint: {description: The folder of the newest checkpoint to resume from or null., type: str, returned: success}
checkpoint_step: {description: Its step., type: int, returned: success}
checkpoint_time: {description: When it was written in seconds since 1970., type: float, returned: success}
weights_only: {description: Whether it lacks the optimizer's state., type: bool, returned: success}
resume_args:
  description: The options that resume from it. One that is null must be left out of the command.
  type: dict
  returned: success
incomplete:
  description: What is wrong with each later checkpoint.
  type: list
  elements: str
  returned: success
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import _apart
from ..module_utils._base._errors import Refusal, finish
from ..module_utils._base._files import read_end
from ..module_utils._run import _console, _reading


def read(path: Path, exit_code: int | None, console_log: str | None) -> dict[str, object]:
    for name in filter(None, (str(path), console_log)):
        if not Path(name).exists():
            raise Refusal(f"{name} does not exist", "Name it as the host knows it, not as a container does.")
    console = read_end(Path(console_log), _console.READ_BYTES) if console_log else ""
    return {"changed": False, **_reading.read(_reading.run_folder(path), exit_code, console=console)._asdict()}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "path": {"type": "path", "required": True},
            "exit_code": {"type": "int"},
            "console_log": {"type": "path"},
            "timeout": {"type": "int", "default": 60},
        },
        supports_check_mode=True,
    )
    path, code, console_log, timeout = (module.params[key] for key in ("path", "exit_code", "console_log", "timeout"))
    finish(module, lambda: _apart.read(path, lambda: read(Path(path).absolute(), code, console_log), timeout))


if __name__ == "__main__":
    main()
